package failover

import (
	"context"
	"errors"
	"fmt"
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

// maxGets is how many pods are read one by one. For more, the namespace is listed.
const maxGets = 32

// tendGate lets through those gated pods of a namespace whose turn it is. As one
// namespace has one pass at a time, no two releases cross.
func (c *controllers) tendGate(ctx context.Context, namespace string) (time.Duration, error) {
	unit := "gate/" + namespace
	pods, err := c.podIndex.Contenders(namespace)
	if err != nil {
		return 0, err
	}
	if len(pods) == 0 {
		c.events.post(unit, nil)
		return 0, nil
	}
	turns, err := takeTurns(ctx, c.cache, namespace, pods, c.nodes.state)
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
	if len(passing) == 0 {
		return lookAgain, nil
	}
	return lookAgain, c.letThrough(ctx, namespace, passing, pods)
}

func takeTurns(ctx context.Context, reader client.Reader, namespace string, pods []*corev1.Pod, node func(string) (fencing.NodeState, error)) ([]fencing.Turn, error) {
	g, err := governing(ctx, reader, namespace)
	if err != nil {
		return nil, err
	}
	return fencing.Gate{Settings: g.Fencing(), MissingProfile: g.Lost(), Storage: storage.Through(ctx, reader), Node: node}.Turns(pods)
}

// letThrough gives the API server the last word, as a gate cannot be put back.
//
// The index may be late to see a pod pass, but it knows of every pod that has:
// this leader lets through none that it does not know, and listed after the last one left.
func (c *controllers) letThrough(ctx context.Context, namespace string, passing, known []*corev1.Pod) error {
	chosen, identities := sets.New[types.UID](), sets.New[string]()
	for _, pod := range passing {
		chosen.Insert(pod.UID)
		identities.Insert(fencing.Identities(pod)...)
	}
	concerned := func(pod *corev1.Pod) bool {
		return chosen.Has(pod.UID) || identities.HasAny(fencing.Identities(pod)...)
	}
	var pods []*corev1.Pod
	err := c.reread(ctx, namespace, slices.DeleteFunc(slices.Clone(known), func(pod *corev1.Pod) bool { return !concerned(pod) }), func(pod *corev1.Pod) error {
		// Another that is still gated takes no volume, and its own rivals have not been read.
		if concerned(pod) && (chosen.Has(pod.UID) || !fencing.IsGated(pod)) {
			pod.ManagedFields = nil
			pods = append(pods, pod)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("reading the pods of namespace %s: %w", namespace, err)
	}
	turns, err := takeTurns(ctx, c.live, namespace, pods, c.liveNodes(ctx))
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
		return fmt.Errorf("removing the gate of pod %s: %w", pod.Name, err)
	}
	c.events.announce(ctx, notice{Decision: nodeloss.AtGate(turn), about: turn.Pod})
	return nil
}
