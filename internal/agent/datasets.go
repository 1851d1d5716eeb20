package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/agent/copies"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// maxWriters is as many as a NodeDisk holds for one copy.
const maxWriters = 8

func (a *Agent) pool(name string) (config.Pool, bool) {
	i := slices.IndexFunc(a.options.Pools, func(p config.Pool) bool { return p.Name == name })
	if i < 0 {
		return config.Pool{}, false
	}
	return a.options.Pools[i], true
}

func (a *Agent) setUpCopies() {
	data, ok := a.pool(v1alpha1.DataPool)
	if !ok {
		return
	}
	a.node = &nodeStore{}
	view := &nodeView{name: a.options.NodeName, api: a.client, node: a.node, pods: a.pods}
	if kubelet, ok := a.pool(v1alpha1.NodePool); ok {
		view.podsDir = filepath.Join(a.options.HostRoot, kubelet.Path, podsDir)
	}
	a.keeper = copies.NewKeeper(filepath.Join(a.options.HostRoot, data.Path), view, func() {
		select {
		case a.wake <- struct{}{}:
		default:
		}
	})
	a.node.changed = a.keeper.Wake
}

// nodeStore holds the orders on the agent's own Node.
type nodeStore struct {
	changed func()
	orders  atomic.Pointer[map[string]datasetdir.Order]
}

func (s *nodeStore) set(orders map[string]datasetdir.Order) error {
	if old := s.orders.Swap(&orders); old == nil || !maps.Equal(*old, orders) {
		s.changed()
	}
	return nil
}

func (s *nodeStore) Add(obj any) error { return s.Update(obj) }
func (s *nodeStore) Delete(any) error  { return s.set(nil) }
func (*nodeStore) Resync() error       { return nil }

func (s *nodeStore) Update(obj any) error {
	node, ok := obj.(*corev1.Node)
	if !ok {
		return fmt.Errorf("expected a node, got %T", obj)
	}
	return s.set(datasetdir.Orders(node.Labels, node.Annotations))
}

func (s *nodeStore) Replace(objs []any, _ string) error {
	if len(objs) == 0 {
		return s.set(nil)
	}
	return s.Update(objs[0])
}

type removalAPI interface {
	currentNode(ctx context.Context, name string) (*corev1.Node, error)
	currentPods(ctx context.Context, node string) (*corev1.PodList, error)
	claim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error)
}

// nodeView answers the keeper's questions.
type nodeView struct {
	name string
	api  removalAPI
	node *nodeStore
	pods *podStore
	// podsDir is where kubelet mounts pods' volumes.
	podsDir string
}

func (v *nodeView) Orders() (map[string]datasetdir.Order, bool) {
	orders := v.node.orders.Load()
	if seen, _ := v.pods.versions(); orders == nil || seen == "" {
		return nil, false
	}
	return *orders, true
}

func (v *nodeView) Writing(uid string) (bool, string) {
	writing := len(writersOf(uid, v.pods.list())) > 0
	_, endedBy := v.pods.versions()
	return writing, endedBy
}

// ConfirmRemoval reads the label before the pods: while it says removing,
// kubelet mounts the copy for no pod that the list could miss.
func (v *nodeView) ConfirmRemoval(ctx context.Context, uid string) error {
	node, err := v.api.currentNode(ctx, v.name)
	if err != nil {
		return fmt.Errorf("read the Node: %w", err)
	}
	if datasetdir.OrderOf(uid, node.Labels, nil).State != datasetdir.Removing {
		return errors.New("its removal has been called off")
	}
	pods, err := v.api.currentPods(ctx, v.name)
	if err != nil {
		return fmt.Errorf("list the node's pods: %w", err)
	}
	volumes := []string{datasetdir.ReaderVolume(uid), datasetdir.StagingName(uid)}
	for i := range pods.Items {
		for _, name := range newLivePod(&pods.Items[i]).claims {
			switch claim, err := v.api.claim(ctx, pods.Items[i].Namespace, name); {
			case apierrors.IsNotFound(err):
			case err != nil:
				return fmt.Errorf("read a pod's claim: %w", err)
			case slices.Contains(volumes, claim.Spec.VolumeName):
				return copies.ErrInUse
			}
		}
	}
	return v.checkUnmounted(volumes)
}

// checkUnmounted asks kubelet's directory, which also knows of a pod or a claim
// that was deleted by force while its containers ran.
func (v *nodeView) checkUnmounted(volumes []string) error {
	pods, err := os.ReadDir(v.podsDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, pod := range slices.DeleteFunc(pods, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		for _, volume := range volumes {
			_, err := os.Lstat(filepath.Join(v.podsDir, pod.Name(), "volumes", "kubernetes.io~local-volume", volume))
			if err == nil {
				return copies.ErrInUse
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func writersOf(uid string, pods []livePod) []string {
	var writers []string
	for _, pod := range pods {
		if slices.Contains(pod.claims, datasetdir.StagingName(uid)) {
			writers = append(writers, string(pod.uid))
		}
	}
	slices.Sort(writers)
	return writers[:min(len(writers), maxWriters)]
}

// heldCopies is the keeper's latest look at the pool.
type heldCopies struct {
	poolPath string
	copies   []copies.Copy
}

// heldCopies returns nil while nothing is known.
func (a *Agent) heldCopies() *heldCopies {
	if a.keeper == nil {
		return nil
	}
	held, known := a.keeper.Copies()
	if !known {
		return nil
	}
	data, _ := a.pool(v1alpha1.DataPool)
	return &heldCopies{data.Path, held}
}

func copyOwner(uid string) owner { return owner{pool: v1alpha1.DataPool, dataset: uid} }

// copyTargets are the copies whose bytes so far are worth a walk.
func copyTargets(held *heldCopies) []target {
	if held == nil {
		return nil
	}
	var targets []target
	for _, c := range held.copies {
		if c.ReservedBytes > 0 {
			targets = append(targets, target{copyOwner(c.UID), datasetdir.Dir(c.UID)})
		}
	}
	return targets
}

// describeCopies completes what the keeper saw before the report was measured.
func describeCopies(held *heldCopies, r report, pods []livePod, mounted map[string]bool) *v1alpha1.NodeDatasets {
	if held == nil {
		return nil
	}
	described := &v1alpha1.NodeDatasets{PoolPath: held.poolPath}
	for _, h := range held.copies {
		c := h.NodeCopy
		// A copy keeps its promise until a measurement includes all its bytes.
		if c.State == v1alpha1.NodeCopyPublished && c.ReservedBytes > 0 && versionBefore(r.status.After.Pods, h.WrittenBy) {
			c.State, c.Source, c.Digest = v1alpha1.NodeCopyFilled, "", ""
		}
		if c.State == v1alpha1.NodeCopyPartial || c.State == v1alpha1.NodeCopyFilled {
			c.Bytes, c.Writers = r.written[copyOwner(c.UID)], writersOf(c.UID, pods)
		} else {
			c.ReservedBytes = 0
		}
		c.InUse = c.InUse || mounted[datasetdir.ReaderVolume(c.UID)]
		described.Copies = append(described.Copies, c)
	}
	return described
}

// sameCopies ignores growth, which is weighed like any other written bytes.
func sameCopies(a, b *v1alpha1.NodeDatasets) bool {
	if a == nil || b == nil {
		return a == b
	}
	return slices.EqualFunc(a.Copies, b.Copies, func(a, b v1alpha1.NodeCopy) bool {
		a.Bytes = b.Bytes
		return equality.Semantic.DeepEqual(a, b)
	})
}
