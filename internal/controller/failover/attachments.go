package failover

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/nodeloss"
)

// attachmentIndex finds those of a node, which no field selector can. It is a watch.Observer.
type attachmentIndex struct {
	// marked hears of each node that has a marked attachment.
	marked func(nodes ...string)

	mu     sync.Mutex
	byNode map[string]map[string]*nodeloss.Attachment
	err    error
}

func (x *attachmentIndex) on(node string) ([]*nodeloss.Attachment, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.SortedFunc(maps.Values(x.byNode[node]), func(a, b *nodeloss.Attachment) int { return cmp.Compare(a.Name, b.Name) }), x.err
}

func (x *attachmentIndex) Replace(listed watch.Items[*nodeloss.Attachment], err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.byNode, x.err = map[string]map[string]*nodeloss.Attachment{}, err
	for _, one := range listed {
		x.put(one)
	}
}

func (x *attachmentIndex) Update(_ types.NamespacedName, before, after *nodeloss.Attachment) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if before != nil {
		if delete(x.byNode[before.Node], before.Name); len(x.byNode[before.Node]) == 0 {
			delete(x.byNode, before.Node)
		}
	}
	x.put(after)
}

func (x *attachmentIndex) put(one *nodeloss.Attachment) {
	if one == nil {
		return
	}
	if x.byNode[one.Node] == nil {
		x.byNode[one.Node] = map[string]*nodeloss.Attachment{}
	}
	if x.byNode[one.Node][one.Name] = one; one.Marked {
		x.marked(one.Node)
	}
}
