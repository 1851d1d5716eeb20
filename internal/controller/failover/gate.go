package failover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/nodeloss"
)

const (
	// maxGets is how many pods of a namespace are read one by one. For more, it is listed.
	maxGets = 32
	// lookAcross is how often a wait for another namespace is looked at, as changes there wake no one here.
	lookAcross = 2 * time.Second
)

// tendGate lets through those gated pods of a namespace whose turn it is. Namespaces
// may share storage, so the whole cluster has one pass at a time, and no two releases cross.
func (c *controllers) tendGate(ctx context.Context, namespace string) (time.Duration, error) {
	if err := c.inFlight.inherit(c.podIndex, c.clock.Now()); err != nil {
		return 0, err
	}
	unit := "gate/" + namespace
	waiting, err := c.podIndex.Waiting(namespace)
	if err != nil {
		return 0, err
	}
	if len(waiting) == 0 {
		c.events.post(unit, nil)
		delete(c.foreign, namespace)
		return 0, nil
	}
	gate, err := c.gate(ctx, c.cache, namespace, c.nodes.state)
	if err != nil {
		return 0, err
	}
	reach, err := reachOf(gate, waiting)
	if err != nil {
		return 0, err
	}
	users, err := c.podIndex.Users(reach)
	if err != nil {
		return 0, err
	}
	// One that has passed between the two readings counts as it was last seen.
	known := slices.Concat(users, slices.DeleteFunc(slices.Clone(waiting), among(users)))
	waits := among(waiting)
	turns, err := gate.Turns(slices.DeleteFunc(slices.Clone(known), func(pod *corev1.Pod) bool { return fencing.IsGated(pod) && !waits(pod) }))
	if err != nil {
		return 0, err
	}
	var notices []notice
	var passing []*corev1.Pod
	for _, turn := range turns {
		if turn.Passes() {
			passing = append(passing, turn.Pod)
		} else {
			notices = append(notices, notice{Decision: nodeloss.AtGate(turn), about: turn.Pod})
		}
	}
	c.events.post(unit, notices)
	again := lookAgain
	if c.foreign.note(ctx, namespace, turns) {
		again = lookAcross
	}
	if len(passing) == 0 {
		return again, nil
	}
	needed, err := reachOf(gate, passing)
	if err != nil {
		return 0, err
	}
	return again, c.letThrough(ctx, namespace, passing, known, needed.Intersection(reach))
}

// gate reads through reader, but only the cache can be searched.
func (c *controllers) gate(ctx context.Context, reader client.Reader, namespace string, node func(string) (fencing.NodeState, error)) (fencing.Gate, error) {
	g, err := governing(ctx, reader, namespace)
	return fencing.Gate{
		Namespace: namespace, Settings: g.Fencing(), MissingProfile: g.Lost(), Storage: storage.Through(ctx, reader), Catalog: storage.Catalog(ctx, c.cache), Node: node,
	}, err
}

func reachOf(gate fencing.Gate, pods []*corev1.Pod) (sets.Set[fencing.Ref], error) {
	reach := sets.New[fencing.Ref]()
	for _, pod := range pods {
		refs, err := gate.Reach(pod)
		if err != nil {
			return nil, fmt.Errorf("pod %s: %w", pod.Name, err)
		}
		reach.Insert(refs...)
	}
	return reach, nil
}

func among(pods []*corev1.Pod) func(*corev1.Pod) bool {
	uids := sets.New[types.UID]()
	for _, pod := range pods {
		uids.Insert(pod.UID)
	}
	return func(pod *corev1.Pod) bool { return uids.Has(pod.UID) }
}

// letThrough gives the API server the last word, as a gate cannot be put back. known has all the users of reach.
//
// The index may be late to see a pod pass, but it knows of every pod that has:
// this leader lets through none that it does not know, and listed after the last one left.
// Likewise it lets through none whose storage the cache does not know by all its names.
func (c *controllers) letThrough(ctx context.Context, namespace string, passing, known []*corev1.Pod, reach sets.Set[fencing.Ref]) error {
	gate, err := c.gate(ctx, c.live, namespace, c.liveNodes(ctx))
	if err != nil {
		return err
	}
	if live, err := reachOf(gate, passing); err != nil || !reach.IsSuperset(live) {
		return cmp.Or(err, reconcile.ErrStale)
	}
	chosen, heeded := among(passing), gate.Heeds(passing)
	concerned := func(pod *corev1.Pod) bool { return chosen(pod) || heeded(pod) && reach.HasAny(fencing.Refs(pod)...) }
	byNamespace := map[string][]*corev1.Pod{}
	for _, pod := range known {
		if concerned(pod) {
			byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], pod)
		}
	}
	c.inFlight.expire(c.clock.Now())
	var pods []*corev1.Pod
	for _, theirs := range slices.Sorted(maps.Keys(byNamespace)) {
		err := c.reread(ctx, theirs, byNamespace[theirs], func(pod *corev1.Pod) error {
			if !chosen(pod) {
				c.inFlight.land(pod)
			}
			// Another that is still gated takes no volume, and its own rivals have not been read.
			if concerned(pod) && (chosen(pod) || !fencing.IsGated(pod)) {
				pod.ManagedFields = nil
				pods = append(pods, pod)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("reading the pods of namespace %s: %w", theirs, err)
		}
	}
	turns, err := gate.Turns(pods)
	errs := []error{err}
	for _, turn := range turns {
		if turn.Passes() {
			errs = append(errs, c.removeGate(ctx, turn))
		} else {
			errs = append(errs, reconcile.ErrStale)
		}
	}
	return errors.Join(errs...)
}

// liveNodes reads the state of each node once.
func (c *controllers) liveNodes(ctx context.Context) func(name string) (fencing.NodeState, error) {
	states := map[string]fencing.NodeState{}
	return func(name string) (fencing.NodeState, error) {
		if state, known := states[name]; known {
			return state, nil
		}
		node := &corev1.Node{}
		err := c.live.Get(ctx, client.ObjectKey{Name: name}, node)
		if err != nil {
			return fencing.StateOfNode(nil), client.IgnoreNotFound(err)
		}
		states[name] = fencing.StateOfNode(node)
		return states[name], nil
	}
}

// reread visits at least the pods that have these pods' names.
func (c *controllers) reread(ctx context.Context, namespace string, pods []*corev1.Pod, visit func(*corev1.Pod) error) error {
	if len(pods) > maxGets {
		return c.eachPod(ctx, namespace, "", visit)
	}
	for _, pod := range pods {
		live, err := ask(ctx, c, c.api.CoreV1().Pods(namespace).Get, pod.Name)
		if err == nil {
			err = visit(live)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// removeGate changes only the version that was judged.
func (c *controllers) removeGate(ctx context.Context, turn fencing.Turn) error {
	pod := turn.Pod
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"schedulingGates":[{"$patch":"delete","name":%q}]}}`, pod.ResourceVersion, v1alpha1.GateFencing)
	err := c.persist(ctx, func() error {
		_, err := c.api.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		return err
	})
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
		return reconcile.ErrStale
	case err != nil:
		c.inFlight.add(pod, c.clock.Now())
		return fmt.Errorf("removing the gate of pod %s: %w", pod.Name, err)
	}
	c.events.announce(ctx, notice{Decision: nodeloss.AtGate(turn), about: turn.Pod})
	return nil
}
