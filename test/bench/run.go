package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
)

// A run is what one benchmark is given.
type run struct {
	name string
	// dir starts empty and is kept, for logs and profiles.
	dir       string
	repeats   int
	profiling bool
	profiles  int
	progress  io.Writer
}

// A contender is ours or a peer.
type contender struct {
	name string
	// sample measures it once, from a fresh start.
	sample func(context.Context) (float64, error)
}

func (r *run) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(r.progress, "%s: %s\n", r.name, fmt.Sprintf(format, args...))
}

// medians returns each contender's median. They take turns, so that a busy
// spell on the machine does not fall on one of them alone.
func (r *run) medians(ctx context.Context, unit string, contenders ...contender) ([]float64, error) {
	samples := make([][]float64, len(contenders))
	for repeat := range r.repeats {
		for i, c := range contenders {
			value, err := c.sample(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			r.logf("%d of %d: %s: %s %s", repeat+1, r.repeats, c.name, formatNumber(value), unit)
			samples[i] = append(samples[i], value)
		}
	}
	medians := make([]float64, len(samples))
	for i, s := range samples {
		slices.Sort(s)
		medians[i] = (s[(len(s)-1)/2] + s[len(s)/2]) / 2
	}
	return medians, nil
}

// profile calls work, under this process's CPU profiler if that was asked for.
// Benchmarks put it around the timed part of our side.
func (r *run) profile(work func() error) error {
	if !r.profiling {
		return work()
	}
	r.profiles++
	file, err := os.Create(filepath.Join(r.dir, fmt.Sprintf("cpu-%d.prof", r.profiles)))
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
		r.logf("wrote %s", file.Name())
	}
	return errors.Join(err, file.Close())
}
