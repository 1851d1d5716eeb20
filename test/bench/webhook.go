package main

import (
	"context"
	"errors"
	"time"

	"kubestow.io/kubestow/test/bench/admission"
	"kubestow.io/kubestow/test/cluster"
)

// writeObjective is Kubernetes' own objective for the 99th percentile of a write, in milliseconds.
const writeObjective = 1000

func webhookLatency(ctx context.Context, r *run) (_ []figure, err error) {
	const unit = "ms p99"
	r.logf("starting a cluster")
	c, err := cluster.Start(ctx, cluster.Options{Dir: r.dir})
	if err != nil {
		return nil, err
	}
	defer func() {
		c.Stop()
		err = errors.Join(err, cluster.RemoveData(c.Dir))
	}()
	optedIn, plain, err := admission.Prepare(ctx, c)
	if err != nil {
		return nil, err
	}
	p99 := func(name string, namespace admission.Namespace) contender {
		return contender{name, func(ctx context.Context) (float64, error) {
			times, err := namespace.Latencies(ctx)
			if err != nil {
				return 0, err
			}
			r.logf("%s: the median is %s", name, times[len(times)/2])
			return float64(times[len(times)*99/100]) / float64(time.Millisecond), nil
		}}
	}
	times, err := r.medians(ctx, unit, p99("opted in", optedIn), p99("not opted in", plain))
	if err != nil {
		return nil, err
	}
	return []figure{
		// KubeStow should leave nine tenths of the objective to the cluster's other webhooks and its load.
		{name: "create-pod", ours: times[0], peer: writeObjective, unit: unit, target: &target{ratio: 0.1, ceiling: true}},
		{name: "beside-no-webhook", ours: times[0], peer: times[1], unit: unit},
	}, nil
}
