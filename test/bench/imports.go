package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kubestow.io/kubestow/test/bench/download"
	"kubestow.io/kubestow/test/origin"
)

const (
	mebibyte     = 1 << 20
	largeObject  = 2 << 30
	modelBytes   = 4 << 30
	modelShards  = 8
	smallObjects = 20_000
	memoryLimit  = 128 * mebibyte
)

// withRig gives a benchmark a server of its own.
func withRig(network origin.Options, measure func(context.Context, *run, *download.Rig) ([]figure, error)) func(context.Context, *run) ([]figure, error) {
	return func(ctx context.Context, r *run) ([]figure, error) {
		rig, err := download.Start(r.dir, network)
		if err != nil {
			return nil, err
		}
		defer rig.Stop()
		return measure(ctx, r, rig)
	}
}

func importObject(ctx context.Context, r *run, rig *download.Rig) ([]figure, error) {
	return race(ctx, r, rig, rig.Object(largeObject), 0.9, download.Curl, download.CurlPiped, download.Aria2, download.RcloneHTTP)
}

func importThrottled(ctx context.Context, r *run, rig *download.Rig) ([]figure, error) {
	rig.Throttle(16 * mebibyte)
	return race(ctx, r, rig, rig.Object(512*mebibyte), 1, download.Aria2)
}

func importModel(ctx context.Context, r *run, rig *download.Rig) ([]figure, error) {
	w, err := rig.Model(modelShards, modelBytes)
	if err != nil {
		return nil, err
	}
	figures, err := race(ctx, r, rig, w, 1.2, download.HubClient, download.Oras)
	if err != nil {
		return nil, err
	}
	registry, err := memoryOnce(ctx, r, rig, "registry-memory", w.FromRegistry())
	return append(figures, registry), err
}

func importSmallObjects(ctx context.Context, r *run, rig *download.Rig) ([]figure, error) {
	return race(ctx, r, rig, rig.Prefix(smallObjects), 0.8, download.RcloneS3)
}

// importDisk takes qemu-img's name and options for a compressed image.
func importDisk(format, options string) func(context.Context, *run, *download.Rig) ([]figure, error) {
	return func(ctx context.Context, r *run, rig *download.Rig) ([]figure, error) {
		w, remove, err := rig.Disk(ctx, 4<<30, format, options)
		if err != nil {
			return nil, err
		}
		figures, err := race(ctx, r, rig, w, 1, download.QemuImg)
		return figures, errors.Join(err, remove())
	}
}

// race returns the mover's speed beside that of the fastest peer, and the most memory it ever took.
func race(ctx context.Context, r *run, rig *download.Rig, w download.Workload, least float64, peers ...download.Tool) ([]figure, error) {
	const unit = "MiB/s"
	var peak int64
	var contenders []contender
	for _, tool := range append([]download.Tool{download.Mover}, peers...) {
		contenders = append(contenders, contender{tool.Name, func(ctx context.Context) (float64, error) {
			usage, err := rig.Measure(ctx, tool, w)
			if err != nil {
				return 0, err
			}
			r.logf("%s: %s", tool.Name, usage)
			if tool.Name == download.Mover.Name {
				peak = max(peak, usage.PeakBytes)
			}
			return float64(w.Bytes) / mebibyte / usage.Elapsed.Seconds(), nil
		}})
	}
	rates, err := r.medians(ctx, unit, contenders...)
	if err != nil {
		return nil, err
	}
	fastest := slices.Max(rates[1:])
	r.logf("the fastest peer is %s", peers[slices.Index(rates[1:], fastest)].Name)
	return []figure{{name: "speed", ours: rates[0], peer: fastest, unit: unit, target: &target{ratio: least}}, memoryFigure("memory", peak)}, nil
}

// memoryFigure has the limit in the place of a peer.
func memoryFigure(name string, peak int64) figure {
	return figure{name: name, ours: float64(peak) / mebibyte, peer: memoryLimit / mebibyte, unit: "MiB", target: &target{ratio: 1, ceiling: true}}
}

// memoryOnce measures the mover alone and once, however many repeats were asked for.
func memoryOnce(ctx context.Context, r *run, rig *download.Rig, name string, w download.Workload) (figure, error) {
	usage, err := rig.Measure(ctx, download.Mover, w)
	if err != nil {
		return figure{}, fmt.Errorf("%s: %w", name, err)
	}
	r.logf("%s: %s", name, usage)
	return memoryFigure(name, usage.PeakBytes), nil
}

func importTenfold(ctx context.Context, r *run, rig *download.Rig) ([]figure, error) {
	object, err := memoryOnce(ctx, r, rig, "object-memory", rig.Object(10*largeObject))
	if err != nil {
		return nil, err
	}
	prefix, err := memoryOnce(ctx, r, rig, "small-objects-memory", rig.Prefix(10*smallObjects))
	return []figure{object, prefix}, err
}

// importUnpack fills a window of 64 MiB, which is that of xz -9.
func importUnpack(ctx context.Context, r *run, rig *download.Rig) (figures []figure, err error) {
	for _, compressor := range [][]string{
		{"xz", "--threads=1", "--lzma2=preset=0,dict=64MiB", "--block-size=100MiB"},
		{"zstd", "-1", "--long=26"},
	} {
		w, err := rig.Archive(ctx, smallObjects, compressor...)
		if err != nil {
			return nil, err
		}
		f, err := memoryOnce(ctx, r, rig, compressor[0]+"-memory", w)
		if err != nil {
			return nil, err
		}
		figures = append(figures, f)
	}
	return figures, nil
}
