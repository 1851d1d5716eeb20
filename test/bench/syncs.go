package main

import (
	"context"
	"errors"
	"time"

	"kubestow.io/kubestow/internal/moverapi"
	"kubestow.io/kubestow/test/bench/replica"
)

const (
	syncFiles = 100_000
	lagLimit  = 2 * time.Second
)

var syncWatch = replica.Watch{Idle: 15 * time.Second, Changes: 1000}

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
	reports, err := follow(ctx, r, rig, syncWatch, replica.Mover, replica.Lsyncd, replica.Loop)
	if err != nil {
		return nil, err
	}
	mover, lsyncd, loop := reports[0], reports[1], reports[2]
	p99 := func(report replica.Report) float64 { return 1000 * report.Lags.Percentile(99).Seconds() }
	// The idle spell is too short to hold one of the mover's periodic full passes.
	idle := mover.IdleCores + mover.FirstPassCPU.Seconds()/moverapi.DefaultFullPassEvery.Seconds()
	atMost := func(ratio float64) *target { return &target{ratio: ratio, ceiling: true} }
	return []figure{
		{name: "lag", ours: p99(mover), peer: p99(lsyncd), unit: "ms", target: atMost(1)},
		{name: "lag-limit", ours: p99(mover), peer: 1000 * lagLimit.Seconds(), unit: "ms", target: atMost(1)},
		{name: "lag-loop", ours: p99(mover), peer: p99(loop), unit: "ms"},
		{name: "first-copy", ours: rates[1], peer: rates[0], unit: "files/s", target: &target{ratio: 0.8}},
		{name: "idle-cpu", ours: 1000 * idle, peer: 1000 * loop.IdleCores, unit: "millicores", target: atMost(0.1)},
		syncMemory(max(peak, mover.PeakBytes), lsyncd),
	}, nil
}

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
	reports, err := follow(ctx, r, rig, replica.Watch{}, replica.Mover, replica.Lsyncd)
	if err != nil {
		return nil, err
	}
	return []figure{syncMemory(max(first.PeakBytes, reports[0].PeakBytes), reports[1])}, nil
}

// follow has each tool in turn take over the latest copy.
func follow(ctx context.Context, r *run, rig *replica.Rig, watch replica.Watch, tools ...replica.Tool) (reports []replica.Report, err error) {
	for _, tool := range tools {
		report, err := rig.Follow(ctx, tool, watch)
		if err != nil {
			return nil, err
		}
		r.logf("%s, on a complete copy: %s", tool.Name, report)
		reports = append(reports, report)
	}
	return reports, nil
}

func syncMemory(peak int64, peer replica.Report) figure {
	return figure{name: "memory", ours: float64(peak) / mebibyte, peer: float64(peer.PeakBytes) / mebibyte, unit: "MiB"}
}
