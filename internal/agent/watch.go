package agent

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"kubestow.io/kubestow/internal/agent/copies"
	"kubestow.io/kubestow/internal/agent/heartbeat"
	"kubestow.io/kubestow/internal/agent/measure"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// The stores of this file sit directly under a Reflector, with no queue between, so a
// version is noted only together with its event. A watch.Cache would not do: it lists
// again after each outage, and an agent runs on every node.

// progress follows how far one watch has got.
type progress struct {
	wake wakeUp

	mu            sync.Mutex
	seen, awaited string
}

// note records a version. The caller holds the lock.
func (p *progress) note(version string, awaited bool) {
	if _, malformed := resourceversion.CompareResourceVersion(version, version); malformed != nil {
		return
	}
	if measure.VersionBefore(p.seen, version) {
		p.seen = version
	}
	if awaited {
		p.awaited = p.seen
		p.wake.signal()
	}
}

// restart records a fresh list. Anything may have happened in the gap before
// it, even a restore of etcd that turned versions back. The caller holds the lock.
func (p *progress) restart(version string) {
	p.seen = ""
	p.note(version, true)
}

func (p *progress) versions() (seen, awaited string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen, p.awaited
}

// UpdateResourceVersion hears of bookmarks too.
func (p *progress) UpdateResourceVersion(version string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.note(version, false)
}

func (*progress) Resync() error { return nil }

// surveyStore watches the survey Lease, of which only the version matters.
type surveyStore struct{ progress }

var _ cache.ResourceVersionUpdater = (*progress)(nil)

func (s *surveyStore) Add(obj any) error    { return s.Update(obj) }
func (s *surveyStore) Delete(obj any) error { return s.Update(obj) }

func (s *surveyStore) Update(obj any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(obj.(*coordinationv1.Lease).ResourceVersion, true)
	return nil
}

func (s *surveyStore) Replace(_ []any, version string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restart(version)
	return nil
}

// podStore has the little that the agent needs of each live pod of its node.
type podStore struct {
	progress
	pods map[types.UID]measure.Pod
}

func (s *podStore) Add(obj any) error { return s.Update(obj) }

func (s *podStore) Update(obj any) error {
	pod := obj.(*corev1.Pod)
	live := measure.PodOf(pod)
	s.mu.Lock()
	defer s.mu.Unlock()
	// A scheduler may still have the promise of an annotation that was removed.
	live.HasNeed = live.HasNeed || s.pods[pod.UID].HasNeed
	s.pods[pod.UID] = live
	s.note(pod.ResourceVersion, false)
	return nil
}

func (s *podStore) Delete(obj any) error {
	pod := obj.(*corev1.Pod)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(pod.ResourceVersion, s.pods[pod.UID].HasNeed || measure.PodOf(pod).HasNeed)
	delete(s.pods, pod.UID)
	return nil
}

func (s *podStore) Replace(objs []any, version string) error {
	pods := make(map[types.UID]measure.Pod, len(objs))
	for _, obj := range objs {
		pod := obj.(*corev1.Pod)
		pods[pod.UID] = measure.PodOf(pod)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pods = pods
	s.restart(version)
	return nil
}

func (s *podStore) list() []measure.Pod {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.pods))
}

// safePodStore is a podStore that also tells whether any pod needs a heartbeat.
type safePodStore struct {
	*podStore
	want func(bool)
	// Only the Reflector touches safe.
	safe sets.Set[types.UID]
}

func (s *safePodStore) Add(obj any) error { return s.Update(obj) }

func (s *safePodStore) Update(obj any) error {
	if pod := obj.(*corev1.Pod); heartbeat.Needs(pod) {
		s.safe.Insert(pod.UID)
		s.want(true)
	}
	return s.podStore.Update(obj)
}

func (s *safePodStore) Delete(obj any) error {
	s.want(s.safe.Delete(obj.(*corev1.Pod).UID).Len() > 0)
	return s.podStore.Delete(obj)
}

func (s *safePodStore) Replace(objs []any, version string) error {
	s.safe = sets.New[types.UID]()
	for _, obj := range objs {
		if pod := obj.(*corev1.Pod); heartbeat.Needs(pod) {
			s.safe.Insert(pod.UID)
		}
	}
	s.want(s.safe.Len() > 0)
	return s.podStore.Replace(objs, version)
}

// nodeStore has the images and the orders of the agent's own Node. With the pods, it is the keeper's copies.Node.
type nodeStore struct {
	copies.RemovalCheck
	pods    *podStore
	changed func()
	orders  atomic.Pointer[map[string]datasetdir.Order]
	images  atomic.Pointer[[]corev1.ContainerImage]
}

func (s *nodeStore) listImages() []corev1.ContainerImage {
	if images := s.images.Load(); images != nil {
		return *images
	}
	return nil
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
	node := obj.(*corev1.Node)
	s.images.Store(new(node.Status.Images))
	return s.set(datasetdir.Orders(node.Labels, node.Annotations))
}

func (s *nodeStore) Replace(objs []any, _ string) error {
	if len(objs) == 0 {
		return s.set(nil)
	}
	return s.Update(objs[0])
}

func (s *nodeStore) Orders() (map[string]datasetdir.Order, bool) {
	orders := s.orders.Load()
	if seen, _ := s.pods.versions(); orders == nil || seen == "" {
		return nil, false
	}
	return *orders, true
}

func (s *nodeStore) Writing(uid string) (bool, string) {
	writing := len(measure.WritersOf(uid, s.pods.list())) > 0
	_, endedBy := s.pods.versions()
	return writing, endedBy
}
