package status

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

var examples = map[transfer.Kind]runtime.Object{transfer.Import: &v1alpha1.Import{}, transfer.Dataset: &v1alpha1.Dataset{}, transfer.Sync: &v1alpha1.Sync{}}

// list returns what is in scope, in order.
func (s scope) list(ctx context.Context, c *cluster.Client) ([]*transfer.Status, error) {
	found := []*transfer.Status{}
	for _, kind := range s.kinds() {
		err := c.EachLike(ctx, examples[kind], s.namespace, metav1.ListOptions{LabelSelector: s.selector}, func(item runtime.Object) {
			if t := transfer.StatusOf(item); s.has(t) {
				found = append(found, t)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, transfer.Compare)
	addAverageRates(ctx, c, s.namespace, found)
	return found, nil
}

// addAverageRates gives a rate where one look is enough for it. Without the right to list pods there is none.
func addAverageRates(ctx context.Context, c *cluster.Client, namespace string, transfers []*transfer.Status) {
	if !slices.ContainsFunc(transfers, startedFromNothing) {
		return
	}
	started := map[types.UID]time.Time{}
	err := cluster.Each(ctx, c, namespace, metav1.ListOptions{LabelSelector: moverpod.LabelKind}, func(pod *corev1.Pod) {
		owner := metav1.GetControllerOfNoCopy(pod)
		for _, container := range pod.Status.ContainerStatuses {
			if run := container.State.Running; owner != nil && run != nil && (started[owner.UID].IsZero() || run.StartedAt.Time.Before(started[owner.UID])) {
				started[owner.UID] = run.StartedAt.Time
			}
		}
	})
	for _, t := range transfers {
		if err == nil && startedFromNothing(t) {
			if t.Rate = rateOf(t.BytesDone, started[t.UID], t.Measured); t.Rate != nil {
				t.Rate.Average = true
			}
		}
	}
}
