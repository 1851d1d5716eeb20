package main

import (
	"context"
	"fmt"

	"kubestow.io/kubestow/test/bench/cycle"
)

var memoryNearStock = &target{ratio: 1.2, ceiling: true}

func schedulingAPI(ctx context.Context, r *run) ([]figure, error) {
	shape := cycle.Shape{Nodes: 2500, RunningPerNode: 10}
	r.logf("starting an API server, and storing %d nodes and %d running pods", shape.Nodes, shape.Nodes*shape.RunningPerNode)
	rig, err := cycle.Start(ctx, r.dir)
	if err != nil {
		return nil, err
	}
	defer rig.Stop()
	cluster, err := rig.Store(ctx, shape)
	if err != nil {
		return nil, fmt.Errorf("storing the cluster: %w", err)
	}

	side := func(name string, measure func(context.Context) (cycle.Usage, error), highest *cycle.Usage) contender {
		return r.paced(name, func(ctx context.Context) (cycle.Pace, error) {
			usage, err := measure(ctx)
			if err == nil {
				r.logf("%s: %s MiB once loaded, %s MiB at most; %d reports arrived", name, formatNumber(usage.LoadedMiB), formatNumber(usage.PeakMiB), usage.Reports)
				highest.PeakMiB = max(highest.PeakMiB, usage.PeakMiB)
			}
			return usage.Pace, err
		})
	}
	var ours, stock cycle.Usage
	rates, err := r.medians(ctx, podsPerSecond, side("KubeStow", cluster.OurBinary, &ours), once(side("stock anti-affinity", cluster.StockBinary, &stock)),
		contender{"a bare client", cluster.BareClient})
	if err != nil {
		return nil, err
	}
	return []figure{
		{name: "anti-affinity", ours: rates[0], peer: rates[1], unit: podsPerSecond, target: &target{ratio: 1}},
		{name: "bare-client", ours: rates[0], peer: rates[2], unit: podsPerSecond, target: &target{ratio: 0.9}},
		{name: "memory", ours: ours.PeakMiB, peer: stock.PeakMiB, unit: "MiB", target: memoryNearStock},
	}, nil
}
