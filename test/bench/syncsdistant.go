package main

import (
	"context"
	"errors"
	"path/filepath"

	"kubestow.io/kubestow/test/bench/replica"
	"kubestow.io/kubestow/test/cluster"
)

// These have the slow link between the two sides. Each tool has a copy of its own to begin with.

const (
	databasePages = 2 << 30 / replica.PageBytes
	renamedFiles  = 1024
)

func seed(ctx context.Context, rig *replica.Rig, tools ...replica.Tool) error {
	for _, tool := range tools {
		if err := rig.Seed(ctx, tool); err != nil {
			return err
		}
	}
	return nil
}

func across(ctx context.Context, r *run, rig *replica.Rig, tool replica.Tool, watch replica.Watch) (replica.Report, error) {
	report, err := rig.Across(ctx, tool, watch)
	if err == nil {
		r.logf("%s: %s", tool.Name, report)
	}
	return report, err
}

func syncPages(ctx context.Context, r *run) (_ []figure, err error) {
	// The peer goes first, and the others then get the same changes.
	tools := []replica.Tool{replica.VolSync, replica.Snapshot, replica.Device}
	rig, err := replica.NewDatabase(ctx, r.dir, databasePages, len(tools)+1)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rig.Close()) }()
	if err := seed(ctx, rig, tools...); err != nil {
		return nil, err
	}
	var contenders []contender
	sent := make([]float64, len(tools))
	for i, tool := range tools {
		contenders = append(contenders, contender{tool.Name, func(ctx context.Context) (float64, error) {
			if i == 0 {
				if err := rig.ChangePages(databasePages / 100); err != nil {
					return 0, err
				}
			}
			report, err := across(ctx, r, rig, tool, replica.Watch{})
			sent[i] += float64(report.LinkBytes) / mebibyte / float64(r.repeats)
			return report.FirstPass.Seconds(), err
		}})
	}
	times, err := r.medians(ctx, "s", contenders...)
	if err != nil {
		return nil, err
	}
	return []figure{
		{name: "bytes", ours: sent[1], peer: sent[0], unit: "MiB", target: atMost(0.5)},
		{name: "time", ours: times[1], peer: times[0], unit: "s", target: atMost(1)},
		{name: "device-bytes", ours: sent[2], peer: sent[0], unit: "MiB"},
		{name: "device-time", ours: times[2], peer: times[0], unit: "s"},
	}, nil
}

func syncRename(ctx context.Context, r *run) (_ []figure, err error) {
	rig, err := replica.New(ctx, r.dir, renamedFiles, mebibyte, 2)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rig.Close()) }()
	if err := seed(ctx, rig, replica.Snapshot); err != nil {
		return nil, err
	}
	sent, err := r.medians(ctx, "MiB", contender{replica.Snapshot.Name, func(ctx context.Context) (float64, error) {
		if err := rig.RenameTree(); err != nil {
			return 0, err
		}
		report, err := across(ctx, r, rig, replica.Snapshot, replica.Watch{})
		return float64(report.LinkBytes) / mebibyte, err
	}})
	if err != nil {
		return nil, err
	}
	return []figure{{name: "bytes", ours: sent[0], peer: renamedFiles, unit: "MiB", target: atMost(0.01)}}, nil
}

func syncPromote(ctx context.Context, r *run) (_ []figure, err error) {
	rig, err := replica.New(ctx, r.dir, syncFiles, 4<<10, 1)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rig.Close()) }()
	if err := seed(ctx, rig, replica.Archive); err != nil {
		return nil, err
	}
	c, err := cluster.Start(ctx, cluster.Options{
		Dir: filepath.Join(r.dir, "cluster"), Nodes: cluster.DefaultNodes()[:1], Values: "pools: {data: {capacity: 100Gi, minFree: 0%}}",
	})
	if err != nil {
		return nil, err
	}
	defer func() {
		err = errors.Join(err, c.Err())
		c.Stop()
		err = errors.Join(err, cluster.RemoveData(c.Dir))
	}()
	times, err := r.medians(ctx, "s", contender{"promote", func(ctx context.Context) (float64, error) {
		took, err := rig.Promote(ctx, c, replica.Archive)
		return took.Seconds(), err
	}}, contender{replica.Archive.Name, func(ctx context.Context) (float64, error) {
		report, err := across(ctx, r, rig, replica.Archive, replica.Watch{})
		return report.FirstPass.Seconds(), err
	}})
	if err != nil {
		return nil, err
	}
	return []figure{{name: "time", ours: times[0], peer: times[1], unit: "s", target: atMost(1)}}, nil
}

func syncDistantMemory(ctx context.Context, r *run) (_ []figure, err error) {
	rig, err := replica.New(ctx, r.dir, syncFiles, 4<<10, 2)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rig.Close()) }()
	if err := seed(ctx, rig, replica.Mover, replica.Lsyncd); err != nil {
		return nil, err
	}
	peak := func(tool replica.Tool) contender {
		return contender{tool.Name, func(ctx context.Context) (float64, error) {
			report, err := across(ctx, r, rig, tool, replica.Watch{Changes: 200})
			return float64(report.PeakBytes) / mebibyte, err
		}}
	}
	peaks, err := r.medians(ctx, "MiB", peak(replica.Mover), peak(replica.Lsyncd))
	if err != nil {
		return nil, err
	}
	return []figure{{name: "peak", ours: peaks[0], peer: peaks[1], unit: "MiB", target: atMost(2)}}, nil
}
