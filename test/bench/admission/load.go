package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
)

const (
	// podsPerSecond is as many as kube-controller-manager lets one controller create.
	podsPerSecond = 20
	warmUpPods    = 20
	timedPods     = 500
)

// Latencies returns, in rising order, how long the API server took to admit each pod.
// Requests leave on schedule, whether or not earlier ones have been answered. They are
// dry runs, which pass every webhook but leave nothing for a scheduler to compete over.
func (n Namespace) Latencies(ctx context.Context) ([]time.Duration, error) {
	times, errs := make([]time.Duration, warmUpPods+timedPods), make([]error, warmUpPods+timedPods)
	ticker := time.NewTicker(time.Second / podsPerSecond)
	defer ticker.Stop()
	var pending sync.WaitGroup
	for i := 0; i < len(times) && ctx.Err() == nil; i++ {
		<-ticker.C
		pending.Go(func() { times[i], errs[i] = n.createPod(ctx) })
	}
	pending.Wait()
	return slices.Sorted(slices.Values(times[warmUpPods:])), cmp.Or(ctx.Err(), cmp.Or(errs...))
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
