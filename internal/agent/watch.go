package agent

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// progress follows how far one watch has got. The stores below sit directly
// under a reflector, with no queue between, so a version is noted only together
// with its event.
type progress struct {
	wake chan<- struct{}

	mu            sync.Mutex
	seen, awaited string
}

// note records a version. The caller holds the lock.
func (p *progress) note(version string, awaited bool) {
	if !wellFormed(version) {
		return
	}
	if versionBefore(p.seen, version) {
		p.seen = version
	}
	if awaited {
		p.awaited = p.seen
		select {
		case p.wake <- struct{}{}:
		default:
		}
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

var (
	_ cache.ReflectorStore         = (*surveyStore)(nil)
	_ cache.ResourceVersionUpdater = (*surveyStore)(nil)
	_ cache.ReflectorStore         = (*podStore)(nil)
	_ cache.ResourceVersionUpdater = (*podStore)(nil)
)

func (s *surveyStore) Add(obj any) error    { return s.Update(obj) }
func (s *surveyStore) Delete(obj any) error { return s.Update(obj) }

func (s *surveyStore) Update(obj any) error {
	lease, err := meta.Accessor(obj)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(lease.GetResourceVersion(), true)
	return nil
}

func (s *surveyStore) Replace(_ []any, version string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restart(version)
	return nil
}

// podStore holds the little that the agent needs of each live pod of its node.
type podStore struct {
	progress
	pods map[types.UID]livePod
}

func asPod(obj any) (*corev1.Pod, error) {
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return nil, fmt.Errorf("expected a pod, got %T", obj)
	}
	return pod, nil
}

func (s *podStore) Add(obj any) error { return s.Update(obj) }

func (s *podStore) Update(obj any) error {
	pod, err := asPod(obj)
	if err != nil {
		return err
	}
	live := newLivePod(pod)
	s.mu.Lock()
	defer s.mu.Unlock()
	// A scheduler may still hold the promise of an annotation that was removed.
	live.hasNeed = live.hasNeed || s.pods[pod.UID].hasNeed
	s.pods[pod.UID] = live
	s.note(pod.ResourceVersion, false)
	return nil
}

func (s *podStore) Delete(obj any) error {
	pod, err := asPod(obj)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(pod.ResourceVersion, s.pods[pod.UID].hasNeed || newLivePod(pod).hasNeed)
	delete(s.pods, pod.UID)
	return nil
}

func (s *podStore) Replace(objs []any, version string) error {
	pods := make(map[types.UID]livePod, len(objs))
	for _, obj := range objs {
		pod, err := asPod(obj)
		if err != nil {
			return err
		}
		pods[pod.UID] = newLivePod(pod)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pods = pods
	s.restart(version)
	return nil
}

func (s *podStore) list() []livePod {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.pods))
}
