package cli

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/policy/moverpod"
)

// rateLasts is how long a rate is shown with no new bytes. Controllers report at least twice as often.
const rateLasts = 90 * time.Second

func rateOf(bytes int64, from, to time.Time) *transferRate {
	if from.IsZero() || bytes <= 0 || to.Sub(from) < time.Second {
		return nil
	}
	return &transferRate{BytesPerSecond: int64(float64(bytes) / to.Sub(from).Seconds())}
}

// follow takes the rate from the difference to an earlier view of the same object. now is when t arrived.
func (t *transfer) follow(earlier *transfer, now time.Time) {
	// Between two attempts lies a pause, which is no part of either one's rate.
	if t.measured = now; !t.moving() || earlier.Attempts != t.Attempts {
		return
	}
	if t.BytesDone == earlier.BytesDone {
		t.measured, t.Rate = earlier.measured, earlier.Rate
	} else if earlier.moving() {
		t.Rate = rateOf(t.BytesDone-earlier.BytesDone, earlier.measured, now)
	}
}

// startedFromNothing reports whether the movers that run now have moved all of BytesDone.
func (t *transfer) startedFromNothing() bool {
	return t.moving() && t.BytesDone > 0 && t.Attempts <= 1 && t.Passes == 0 && (t.Copies == nil || t.Copies.Ready == 0)
}

// addAverageRates gives a rate where one look is enough for it. Without the right to list pods there is none.
func addAverageRates(ctx context.Context, c *clients, namespace string, transfers []*transfer) {
	if !slices.ContainsFunc(transfers, (*transfer).startedFromNothing) {
		return
	}
	started := map[types.UID]time.Time{}
	err := eachItem[corev1.PodList](ctx, c.core, namespace, "pods", metav1.ListOptions{LabelSelector: moverpod.LabelKind}, func(pod *corev1.Pod) {
		owner := metav1.GetControllerOfNoCopy(pod)
		for _, container := range pod.Status.ContainerStatuses {
			if run := container.State.Running; owner != nil && run != nil && (started[owner.UID].IsZero() || run.StartedAt.Time.Before(started[owner.UID])) {
				started[owner.UID] = run.StartedAt.Time
			}
		}
	})
	for _, t := range transfers {
		if err == nil && t.startedFromNothing() {
			if t.Rate = rateOf(t.BytesDone, started[t.uid], t.measured); t.Rate != nil {
				t.Rate.Average = true
			}
		}
	}
}
