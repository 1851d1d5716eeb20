package admission

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
)

const (
	warmUpPods = 20
	timedPods  = 500
)

// Latencies returns, in rising order, how long the API server took to admit each pod.
// They go one after another, so that none queues behind the benchmark's own load. They
// are dry runs, which pass every webhook but leave no work for a scheduler.
func (n Namespace) Latencies(ctx context.Context) (_ []time.Duration, err error) {
	times := make([]time.Duration, warmUpPods+timedPods)
	for i := range times {
		if times[i], err = n.createPod(ctx); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(slices.Values(times[warmUpPods:])), nil
}

func (n Namespace) createPod(ctx context.Context) (time.Duration, error) {
	pod := n.pod.DeepCopy()
	start := time.Now()
	if err := n.client.Create(ctx, pod, client.DryRunAll); err != nil {
		return 0, err
	}
	took := time.Since(start)
	if applied, verdict := pod.Annotations[v1alpha1.AnnotationApplied], pod.Annotations[v1alpha1.AnnotationFencing]; applied != n.applied || verdict != n.verdict {
		return 0, fmt.Errorf("the pod got the changes %q and the verdict %q, want %q and %q", applied, verdict, n.applied, n.verdict)
	}
	return took, nil
}
