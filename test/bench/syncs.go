package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/bench/replica"
)

const (
	syncFiles = 100_000

	// The targets are what a user would notice. A lost source takes at most its last
	// second of changes with it, and one that is written all the time needs at most half a core.
	usualLag   = time.Second
	longestLag = 2 * time.Second
	busyCores  = 0.5
)

var (
	syncWatch    = replica.Watch{Idle: 15 * time.Second, Changes: 1000}
	rollingWatch = replica.Watch{Changes: 1000, AmidRepair: true}
)

func syncTree(ctx context.Context, r *run) (_ []figure, err error) {
	rig, err := replica.New(ctx, r.dir, syncFiles, 4<<10, 2*r.repeats)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rig.Close()) }()

	var peak int64
	firstCopy := func(tool replica.Tool) contender {
		return contender{tool.Name, func(ctx context.Context) (float64, error) {
			report, err := rig.Copy(ctx, tool)
			if err != nil {
				return 0, err
			}
			r.logf("%s: %s", tool.Name, report)
			if tool == replica.Mover {
				peak = max(peak, report.PeakBytes)
			}
			return syncFiles / report.FirstPass.Seconds(), nil
		}}
	}
	// The mover goes last, so that it follows a copy of its own.
	rates, err := r.medians(ctx, "files/s", firstCopy(replica.Rsync), firstCopy(replica.Mover))
	if err != nil {
		return nil, err
	}
	reports := map[replica.Tool][]replica.Report{}
	lag := func(tool replica.Tool, watch replica.Watch) contender {
		return contender{tool.Name, func(ctx context.Context) (float64, error) {
			report, err := follow(ctx, r, rig, watch, tool)
			if err != nil {
				return 0, err
			}
			reports[tool] = append(reports[tool], report)
			return p99(report), nil
		}}
	}
	lags, err := r.medians(ctx, "ms", lag(replica.Mover, syncWatch), lag(replica.Lsyncd, syncWatch), lag(replica.Rolling, rollingWatch))
	if err != nil {
		return nil, err
	}
	loop, err := follow(ctx, r, rig, syncWatch, replica.Loop)
	if err != nil {
		return nil, err
	}
	var idle, busy float64
	var longest time.Duration
	for _, mover := range reports[replica.Mover] {
		// The idle spell is too short to contain one of the mover's periodic full passes.
		idle = max(idle, mover.IdleCores+mover.FirstPassCPU.Seconds()/moverapi.DefaultFullPassEvery.Seconds())
		busy = max(busy, mover.BusyCores)
	}
	for _, mover := range slices.Concat(reports[replica.Mover], reports[replica.Rolling]) {
		peak, longest = max(peak, mover.PeakBytes), max(longest, mover.Lags.Percentile(100))
	}
	var peerPeak int64
	for _, lsyncd := range reports[replica.Lsyncd] {
		peerPeak = max(peerPeak, lsyncd.PeakBytes)
	}
	return []figure{
		{name: "lag", ours: lags[0], peer: 1000 * usualLag.Seconds(), unit: "ms", target: atMost(1)},
		{name: "lag-rolling", ours: lags[2], peer: 1000 * usualLag.Seconds(), unit: "ms", target: atMost(1)},
		{name: "lag-longest", ours: 1000 * longest.Seconds(), peer: 1000 * longestLag.Seconds(), unit: "ms", target: atMost(1)},
		{name: "lag-lsyncd", ours: lags[0], peer: lags[1], unit: "ms"},
		{name: "lag-loop", ours: lags[0], peer: p99(loop), unit: "ms"},
		{name: "first-copy", ours: rates[1], peer: rates[0], unit: "files/s", target: &target{ratio: 0.8}},
		{name: "idle-cpu", ours: 1000 * idle, peer: 1000 * loop.IdleCores, unit: "millicores", target: atMost(0.1)},
		{name: "busy-cpu", ours: 1000 * busy, peer: 1000 * busyCores, unit: "millicores", target: atMost(1)},
		syncMemory(peak, peerPeak, atMost(2)),
	}, nil
}

func atMost(ratio float64) *target { return &target{ratio: ratio, ceiling: true} }

func p99(report replica.Report) float64 { return 1000 * report.Lags.Percentile(99).Seconds() }

// syncTenfold runs once, however many repeats were asked for.
func syncTenfold(ctx context.Context, r *run) (_ []figure, err error) {
	rig, err := replica.New(ctx, r.dir, 10*syncFiles, 64, 1)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rig.Close()) }()
	first, err := rig.Copy(ctx, replica.Mover)
	if err != nil {
		return nil, err
	}
	r.logf("%s: %s", replica.Mover.Name, first)
	mover, err := follow(ctx, r, rig, replica.Watch{}, replica.Mover)
	if err != nil {
		return nil, err
	}
	lsyncd, err := follow(ctx, r, rig, replica.Watch{}, replica.Lsyncd)
	if err != nil {
		return nil, err
	}
	return []figure{syncMemory(max(first.PeakBytes, mover.PeakBytes), lsyncd.PeakBytes, nil)}, nil
}

// follow has the tool take over the latest copy.
func follow(ctx context.Context, r *run, rig *replica.Rig, watch replica.Watch, tool replica.Tool) (replica.Report, error) {
	report, err := rig.Follow(ctx, tool, watch)
	if err == nil {
		r.logf("%s, on a complete copy: %s", tool.Name, report)
	}
	return report, err
}

func syncMemory(ours, peer int64, goal *target) figure {
	return figure{name: "memory", ours: float64(ours) / mebibyte, peer: float64(peer) / mebibyte, unit: "MiB", target: goal}
}
