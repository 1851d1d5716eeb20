package main

import (
	"context"
	"path/filepath"
	"strconv"
	"time"

	"kubestow.io/kubestow/test/bench/cycle"
)

const podsPerSecond = "pods/s"

var schedulingBenchmarks = []benchmark{
	{name: "scheduling-cycle", measure: schedulingCycle},
	{name: "scheduling-growth", measure: schedulingGrowth},
	{name: "scheduling-quality", measure: schedulingQuality},
	{name: "scheduling-api", measure: schedulingAPI},
}

var largeCluster = cycle.Shape{Nodes: 5000, RunningPerNode: 10}

func schedulingCycle(ctx context.Context, r *run) ([]figure, error) {
	r.logf("starting an API server for the nodes' disk reports")
	rig, err := cycle.Start(ctx, r.dir)
	if err != nil {
		return nil, err
	}
	defer rig.Stop()

	ours := func(name string, shape cycle.Shape) contender {
		return r.paced("KubeStow"+name, func(ctx context.Context) (cycle.Pace, error) { return rig.Ours(ctx, shape, r.profile) })
	}
	stock := func(name string, shape cycle.Shape, constrain cycle.Constraint) contender {
		return r.paced("stock"+name, func(ctx context.Context) (cycle.Pace, error) { return cycle.Stock(ctx, shape, constrain) })
	}
	claims, zones := largeCluster, largeCluster
	claims.Claims, zones.ByZone = true, true
	rates, err := r.medians(ctx, podsPerSecond,
		ours("", largeCluster), stock("", largeCluster, nil), once(stock(" with anti-affinity", largeCluster, cycle.AntiAffinity)),
		ours(" by zone", zones), ours(" with claims", claims), once(stock(" with claims", claims, nil)))
	if err != nil {
		return nil, err
	}
	return []figure{
		{name: "anti-affinity", ours: rates[0], peer: rates[2], unit: podsPerSecond, target: &target{ratio: 25}},
		{name: "no-constraint", ours: rates[0], peer: rates[1], unit: podsPerSecond, target: &target{ratio: 2}},
		{name: "zones", ours: rates[3], peer: rates[1], unit: podsPerSecond, target: &target{ratio: 1.5}},
		{name: "claims", ours: rates[4], peer: rates[5], unit: podsPerSecond, target: &target{ratio: 1.5}},
	}, nil
}

// schedulingGrowth has for its peer our own cycle, on a tenth of the nodes.
func schedulingGrowth(ctx context.Context, r *run) ([]figure, error) {
	r.logf("starting two API servers for the nodes' disk reports")
	var contenders []contender
	for _, nodes := range []int{largeCluster.Nodes, largeCluster.Nodes / 10} {
		name, shape := strconv.Itoa(nodes)+"-nodes", cycle.Shape{Nodes: nodes, RunningPerNode: 10, Roomy: true}
		rig, err := cycle.Start(ctx, filepath.Join(r.dir, name))
		if err != nil {
			return nil, err
		}
		defer rig.Stop()
		contenders = append(contenders, r.paced(name, func(ctx context.Context) (cycle.Pace, error) { return rig.Ours(ctx, shape, r.profile) }))
	}
	rates, err := r.medians(ctx, podsPerSecond, contenders...)
	if err != nil {
		return nil, err
	}
	return []figure{{name: "cost", ours: 1e6 / rates[0], peer: 1e6 / rates[1], unit: "µs/pod", target: &target{ratio: 1.5, ceiling: true}}}, nil
}

// schedulingQuality has for its peer our own plugins with no shortlist. It times nothing, so it needs no repeats.
func schedulingQuality(ctx context.Context, r *run) ([]figure, error) {
	r.logf("starting an API server for the nodes' disk reports")
	rig, err := cycle.Start(ctx, r.dir)
	if err != nil {
		return nil, err
	}
	defer rig.Stop()
	shape := largeCluster
	shape.Preferences = true
	ours, err := rig.Quality(ctx, shape, true)
	if err != nil {
		return nil, err
	}
	full, err := rig.Quality(ctx, shape, false)
	return []figure{
		{name: "free-disk", ours: ours.HeadroomDeviationGiB, peer: full.HeadroomDeviationGiB, unit: "GiB", target: &target{ratio: 1.05, ceiling: true}},
		{name: "preferences", ours: ours.PreferencesMet, peer: full.PreferencesMet, unit: "%", target: &target{ratio: 0.95}},
	}, err
}

// paced makes a contender of a scheduler's rate, and logs its CPU time.
func (r *run) paced(name string, measure func(context.Context) (cycle.Pace, error)) contender {
	return contender{name, func(ctx context.Context) (float64, error) {
		pace, err := measure(ctx)
		if err == nil {
			r.logf("%s: %s of CPU for each pod", name, pace.CPUPerPod.Round(time.Microsecond))
		}
		return pace.PodsPerSecond, err
	}}
}

// once makes a contender give its first measurement at every turn.
func once(c contender) contender {
	var first *float64
	return contender{c.name + " (measured once)", func(ctx context.Context) (float64, error) {
		if first == nil {
			value, err := c.sample(ctx)
			if err != nil {
				return 0, err
			}
			first = &value
		}
		return *first, nil
	}}
}
