package diskheadroom

import (
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// A waiter is a pod that needs room and has no node yet.
type waiter struct {
	pod  *corev1.Pod
	need []podintent.PoolBytes
	// images are those whose size is known. For most pods they are in fewImages, which spares an allocation.
	images       []headroom.Image
	fewImages    [2]headroom.Image
	staleAfter   time.Duration
	allowUnknown bool
	// trust is that of the pod's latest cycle.
	trust headroom.Trust
	// crowded is set if that cycle had to leave room for nominated pods.
	crowded atomic.Bool
	// freeable has, by node, what that cycle's preemption could take off: a []podintent.PoolBytes.
	freeable sync.Map
}

func (w *waiter) fit(budget *headroom.Budget, others []podintent.PoolBytes, trust headroom.Trust) headroom.Verdict {
	return budget.FitWithImages(w.need, others, w.images, trust)
}

func (w *waiter) trustAt(now time.Time) headroom.Trust {
	return headroom.Trust{ReceivedSince: now.Add(-w.staleAfter), AllowUnknown: w.allowUnknown}
}

// helpedBy reports whether a node's new budget is worth another attempt.
func (w *waiter) helpedBy(node string, before, after *headroom.Budget, now time.Time) bool {
	trust := w.trustAt(now)
	was, is := w.fit(before, nil, trust), w.fit(after, nil, trust)
	if is.Reason == headroom.Fits {
		return was.Reason != headroom.Fits || w.crowded.Load() && is.LeftBytes > was.LeftBytes
	}
	// Its victims were not enough, and now they would be.
	if stored, weighed := w.freeable.Load(node); weighed {
		victims := stored.([]podintent.PoolBytes)
		if w.fit(before, victims, trust).Reason != headroom.Fits && w.fit(after, victims, trust).Reason == headroom.Fits {
			return true
		}
	}
	// Once a disk is known the pod can preempt, and its message gets figures.
	return was.Reason.Unknown() && !is.Reason.Unknown()
}

// A tracker guards the ledger, and wakes waiting pods when a change helps them.
type tracker struct {
	// filled is closed once the ledger has what existed at start-up.
	filled   chan struct{}
	activate func(map[string]*corev1.Pod)
	// nominees gives a node's nominated pods by UID. It asks the queue, since a pod's
	// own status shows a nomination only some time after the cycle that made it.
	nominees func(node string) map[string]*corev1.Pod
	// nodeExists is false for a node whose deletion has been seen.
	nodeExists func(node string) bool
	// budgets has the ledger's by node, for the filters. They ask for hundreds at once
	// from all cores, and would otherwise fight over the lock.
	budgets sync.Map

	mu             sync.RWMutex
	ledger         *headroom.Ledger
	policy         headroom.Policy
	schedulerNames map[string]bool
	// annotated are the pods on nodes whose promise depends on the policy.
	annotated map[types.UID]*corev1.Pod
	waiting   map[types.UID]*waiter
	// woken collects the pods to activate. While it is nil, nobody is woken.
	woken map[string]*corev1.Pod
	// unpublished are the nodes whose budgets the current edit has replaced.
	unpublished []string
	// victims stay until victimCleanup after their end.
	victims map[types.UID]victim
}

func newTracker(
	profileOf func(string) string,
	profile func(string) *v1alpha1.Profile,
	activate func(map[string]*corev1.Pod),
	nominees func(string) map[string]*corev1.Pod,
) *tracker {
	t := &tracker{
		filled:         make(chan struct{}),
		activate:       activate,
		nominees:       nominees,
		nodeExists:     func(string) bool { return true },
		schedulerNames: map[string]bool{},
		annotated:      map[types.UID]*corev1.Pod{},
		waiting:        map[types.UID]*waiter{},
		victims:        map[types.UID]victim{},
	}
	t.ledger = headroom.NewLedger(t.budgetChanged)
	t.policy = headroom.Policy{ProfileOf: profileOf, Profile: profile, Ours: func(name string) bool { return t.schedulerNames[name] }}
	return t
}

func (t *tracker) addSchedulerName(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.schedulerNames[name] = true
}

// change edits the ledger, then wakes the pods that may fit now.
func (t *tracker) change(edit func(*headroom.Ledger)) {
	woken := map[string]*corev1.Pod{}
	t.mu.Lock()
	t.woken = woken
	edit(t.ledger)
	t.publish()
	t.woken = nil
	t.mu.Unlock()
	// The queue calls hints with its own lock held, so ours must be free by now.
	if len(woken) > 0 {
		t.activate(woken)
	}
}

// publish runs at the end of an edit, with the lock held, so that no filter sees
// a promise between its old and new entry.
func (t *tracker) publish() {
	for _, node := range t.unpublished {
		if budget := t.ledger.Budget(node); budget != nil {
			t.budgets.Store(node, budget)
		} else {
			t.budgets.Delete(node)
		}
	}
	t.unpublished = t.unpublished[:0]
}

// budget returns the node's as of the last finished edit, or nil.
func (t *tracker) budget(node string) *headroom.Budget {
	stored, _ := t.budgets.Load(node)
	budget, _ := stored.(*headroom.Budget)
	return budget
}

func (t *tracker) budgetChanged(node string, before, after *headroom.Budget) {
	t.unpublished = append(t.unpublished, node)
	if t.woken == nil || len(t.waiting) == 0 {
		return
	}
	now := time.Now()
	for uid, w := range t.waiting {
		if w.helpedBy(node, before, after, now) {
			t.woken[string(uid)] = w.pod
		}
	}
}

// wait must precede the cycle's first look at the ledger, or a change between
// that look and the pod's return to the queue would wake nobody.
func (t *tracker) wait(w *waiter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w.images = t.ledger.AppendImages(w.fewImages[:0], &w.pod.Spec)
	t.waiting[w.pod.UID] = w
}

func (t *tracker) stopWaiting(pod types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.waiting, pod)
}

func (t *tracker) reserve(pod *corev1.Pod, node string, claims []headroom.Claim) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.waiting, pod.UID)
	t.ledger.Reserve(pod.UID, node, t.policy.Promise(pod), claims)
	t.ledger.SetPulls(pod, node)
	t.publish()
}

func (t *tracker) placed(claim types.UID) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.ledger.Placed(claim)
}

func (t *tracker) freed(pod types.UID) (amounts []podintent.PoolBytes, promised bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.ledger.Freed(pod), t.ledger.HasPromise(pod)
}

// setPod records a pod that is on a node.
func (t *tracker) setPod(pod *corev1.Pod) {
	t.change(func(l *headroom.Ledger) {
		delete(t.waiting, pod.UID)
		if _, ok := pod.Annotations[v1alpha1.AnnotationDisk]; ok {
			t.annotated[pod.UID] = pod
		} else {
			delete(t.annotated, pod.UID)
		}
		l.SetPod(pod.UID, pod.Spec.NodeName, t.policy.Promise(pod))
		l.SetPulls(pod, pod.Spec.NodeName)
		if preempted(pod) {
			t.noteVictim(pod)
		}
	})
}

// endPod records that a pod had stopped, or was gone, by the given moment.
func (t *tracker) endPod(pod *corev1.Pod, moment v1alpha1.Watermark) {
	t.change(func(l *headroom.Ledger) {
		delete(t.waiting, pod.UID)
		delete(t.annotated, pod.UID)
		if preempted(pod) {
			t.noteVictim(pod)
		}
		l.EndPod(pod.UID, moment)
		// A deleted node's pods are collected after it, and no report of it will come.
		if l.HasPromise(pod.UID) && !t.nodeExists(pod.Spec.NodeName) {
			l.ForgetNode(pod.Spec.NodeName)
		}
	})
	t.endVictim(pod.UID)
}

// reapplyPolicy follows a change to a namespace's label or to a Profile.
func (t *tracker) reapplyPolicy() {
	t.change(func(l *headroom.Ledger) {
		for uid, pod := range t.annotated {
			l.SetPod(uid, pod.Spec.NodeName, t.policy.Promise(pod))
		}
	})
}
