package placeholder

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/policy/scaleup"
)

// A waiter is a pod to look at. With only a name, it reads a Dataset or has marks of ours to remove.
type waiter struct {
	name     types.NamespacedName
	sighting *scaleup.Sighting
	// standing is the answer for a pod whose sighting is not kept.
	standing scaleup.Answer
	// since is when it began to wait for a slot or room.
	since time.Time
}

// waiters is how the scheduling cycle and the informer tell the controller of pods. Nothing here blocks.
type waiters struct {
	changed chan struct{}

	mu     sync.Mutex
	byUID  map[types.UID]waiter
	budget scaleup.Budget
}

func newWaiters() *waiters {
	return &waiters{changed: make(chan struct{}, 1), byUID: map[types.UID]waiter{}}
}

func (w *waiters) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// note takes the outcome of an attempt. sighting is nil if the pod does not wait for KubeStow.
func (w *waiters) note(pod *corev1.Pod, sighting *scaleup.Sighting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	old, known := w.byUID[pod.UID]
	if !known && sighting == nil {
		return
	}
	w.release(old)
	next := waiter{name: types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}}
	if sighting != nil {
		if next.since = old.since; next.since.IsZero() {
			next.since = time.Now()
		}
		if w.budget.Take(pod.Namespace, len(sighting.Refusers)) {
			next.sighting = sighting
		} else {
			next.standing = scaleup.OverBudget()
		}
	}
	w.byUID[pod.UID] = next
	w.wake()
}

// touch says that a pod has changed. One that is not known is taken up only if it is wanted.
func (w *waiters) touch(pod *corev1.Pod, wanted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, known := w.byUID[pod.UID]
	if wanted && !known {
		w.byUID[pod.UID] = waiter{name: types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}}
	}
	if wanted || known {
		w.wake()
	}
}

// settle gives a hopeless pod's share of the budget to others, unless it has been tried again.
func (w *waiters) settle(uid types.UID, sighting *scaleup.Sighting, answer scaleup.Answer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if old := w.byUID[uid]; sighting != nil && old.sighting == sighting {
		w.release(old)
		w.byUID[uid] = waiter{name: old.name, standing: answer, since: old.since}
	}
}

func (w *waiters) forget(uid types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.release(w.byUID[uid])
	delete(w.byUID, uid)
}

func (w *waiters) release(old waiter) {
	if old.sighting != nil {
		w.budget.Return(old.name.Namespace, len(old.sighting.Refusers))
	}
}

func (w *waiters) all() map[types.UID]waiter {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.byUID)
}
