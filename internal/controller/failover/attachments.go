package failover

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/internal/kube/watch"
)

const (
	// annotationRelease holds a mark. The chart's admission policy names it too.
	annotationRelease = "failover.kubestow.io/release"
	markVersion       = 1
)

// A mark on a VolumeAttachment says that a pod which used it is being failed over.
// It is written before the pod is deleted, as nothing else then leads to the attachment.
type mark struct {
	Version   int       `json:"version"`
	Namespace string    `json:"namespace"`
	Pod       string    `json:"pod"`
	PodUID    types.UID `json:"podUID"`
	Claim     string    `json:"claim"`
	// NodeUID and LostAt name the loss, so that a mark ends when its node returns, also unseen.
	NodeUID types.UID `json:"nodeUID"`
	LostAt  int64     `json:"lostAt"`
}

func (m mark) String() string {
	m.Version = markVersion
	// Strings and numbers always marshal.
	text, _ := json.Marshal(m)
	return string(text)
}

// parseMark gives a mark of no loss for a text that it does not understand.
func parseMark(text string) mark {
	var m mark
	if json.Unmarshal([]byte(text), &m) != nil || m.Version != markVersion {
		return mark{}
	}
	return m
}

func (m mark) isOf(node nodeRecord) bool {
	return node.sameLoss(nodeRecord{uid: m.NodeUID, lostAt: m.LostAt})
}

// attachment is what is kept of a VolumeAttachment. It never changes.
type attachment struct {
	name, node, driver, volume string
	marked                     bool
}

// attachmentOf returns nil for one that is already being deleted.
func attachmentOf(va *storagev1.VolumeAttachment) *attachment {
	if va.DeletionTimestamp != nil {
		return nil
	}
	_, marked := va.Annotations[annotationRelease]
	return &attachment{va.Name, va.Spec.NodeName, va.Spec.Attacher, ptr.Deref(va.Spec.Source.PersistentVolumeName, ""), marked}
}

// attachments finds those of a node, which no field selector can. It is a watch.Observer.
type attachments struct {
	mu     sync.Mutex
	byNode map[string]map[string]*attachment
	err    error
	// marked hears of each node that has a marked attachment.
	marked func(node string)
}

func (a *attachments) subscribe(marked func(node string)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.marked = marked
	for _, onNode := range a.byNode {
		for _, one := range onNode {
			a.put(one)
		}
	}
}

func (a *attachments) on(node string) ([]*attachment, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.SortedFunc(maps.Values(a.byNode[node]), func(a, b *attachment) int { return cmp.Compare(a.name, b.name) }), a.err
}

func (a *attachments) Replace(records watch.Items[*attachment], err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.byNode, a.err = map[string]map[string]*attachment{}, err
	for _, one := range records {
		a.put(one)
	}
}

func (a *attachments) Update(_ types.NamespacedName, before, after *attachment) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if before != nil {
		if delete(a.byNode[before.node], before.name); len(a.byNode[before.node]) == 0 {
			delete(a.byNode, before.node)
		}
	}
	a.put(after)
}

func (a *attachments) put(one *attachment) {
	if one == nil {
		return
	}
	if a.byNode[one.node] == nil {
		a.byNode[one.node] = map[string]*attachment{}
	}
	if a.byNode[one.node][one.name] = one; one.marked && a.marked != nil {
		a.marked(one.node)
	}
}
