package measure

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/config"
	"kubestow.io/kubestow/internal/agent/disk"
)

// fakeDisks calls before ahead of each operation, and gives every part 10Gi.
func fakeDisks(free *atomic.Int64, before func(op, dir string)) disks {
	return disks{
		stat: func(dir string) (disk.Filesystem, error) {
			before("stat", dir)
			return disk.Filesystem{Device: dir, Capacity: 100 * gi, Free: free.Load()}, nil
		},
		names: func(string, int) ([]string, error) { return nil, nil },
		walk: func(_ context.Context, r disk.Request) (disk.Usage, error) {
			before("walk", r.Root)
			var usage disk.Usage
			for range r.Parts {
				usage.Parts = append(usage.Parts, 10*gi)
			}
			return usage, nil
		},
	}
}

func testMeter(d disks, pools ...config.Pool) meter {
	return newMeter("/host", pools, d, newMetrics(prometheus.NewRegistry()))
}

func measureAt(t *testing.T, m meter, seen, awaited string, targets ...target) Report {
	progress := Progress{Seen: mark(seen, seen), Awaited: mark(awaited, awaited)}
	return compose(progress.Seen, m.measure(t.Context(), progress, map[string][]target{"data": targets}))
}

var cappedData = config.Pool{Name: "data", Path: "/data", Capacity: 50 * gi}

func TestHungPoolLeavesOthersAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hung atomic.Int64
		release := make(chan struct{})
		m := testMeter(fakeDisks(new(atomic.Int64), func(_, dir string) {
			if dir == "/host/data" {
				hung.Add(1)
				<-release
			}
		}), cappedData, config.Pool{Name: "node", Path: "/kubelet"})

		measureAt(t, m, "1", "1")
		start := time.Now()
		got := measureAt(t, m, "2", "2").Status
		check(t, "time of a later round", 0, time.Since(start))
		check(t, "calls that hang", 2, hung.Load())
		check(t, "summary", "node: 0 free, data: unknown", got.Summary)
		check(t, "problems", []v1alpha1.PoolProblem{{Pool: "data", Message: "the filesystem has not answered for 5s"}}, got.Problems)
		check(t, "watermark", mark("2", "2"), got.After)

		close(release)
		synctest.Wait()
		check(t, "problems after recovery", 0, len(measureAt(t, m, "3", "2").Status.Problems))
	})
}

func TestWatermarkIsThatOfTheOldestWalk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var walks atomic.Int64
		m := testMeter(fakeDisks(new(atomic.Int64), func(op, _ string) {
			if op == "walk" {
				walks.Add(1)
				time.Sleep(10 * time.Second)
			}
		}), cappedData)
		check(t, "during the first walk", "data: unknown", measureAt(t, m, "1", "1").Status.Summary)
		time.Sleep(time.Minute)
		check(t, "while resting", mark("1", "1"), measureAt(t, m, "2", "1").Status.After)
		check(t, "walks when nobody waits", 1, walks.Load())
		check(t, "while walking again", mark("1", "1"), measureAt(t, m, "3", "3").Status.After)
		time.Sleep(11 * time.Second)
		check(t, "after that walk", mark("3", "3"), measureAt(t, m, "4", "4").Status.After)
		check(t, "walks, with a rest even when awaited", 2, walks.Load())
	})
}

func TestStuckWalkStopsDelayingTheWatermark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck atomic.Bool
		m := testMeter(fakeDisks(new(atomic.Int64), func(op, _ string) {
			if op == "walk" && stuck.Load() {
				<-t.Context().Done()
			}
		}), cappedData)
		measureAt(t, m, "1", "1")
		stuck.Store(true)
		measureAt(t, m, "2", "2")
		time.Sleep(walkTimeout)
		got := measureAt(t, m, "3", "2").Status
		check(t, "summary", "data: unknown", got.Summary)
		check(t, "watermark", mark("3", "3"), got.After)
	})
}

func TestWrittenBytesAreNeverAlsoFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var free atomic.Int64
		free.Store(50 * gi)
		m := testMeter(fakeDisks(&free, func(op, _ string) {
			if op == "walk" {
				time.Sleep(walkPatience / 2)
				free.Add(-10 * gi) // The pod writes during the walk.
			}
		}), config.Pool{Name: "data", Path: "/data"})
		pod := target{owner{pool: "data", pod: "p"}, "dir"}
		got := measureAt(t, m, "1", "1", pod)
		check(t, "written", 10*gi, got.written[pod.owner])
		check(t, "free", 40*gi, got.Status.Filesystems[0].FreeBytes)

		free.Add(4 * gi)
		check(t, "written, with space freed since the walk", 6*gi, measureAt(t, m, "1", "1", pod).written[pod.owner])
		check(t, "owners, once the directory is not the pod's alone", 0, len(measureAt(t, m, "1", "1").written))
	})
}

func TestAFillingDiskIsWalkedSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var free, walks atomic.Int64
		free.Store(50 * gi)
		m := testMeter(fakeDisks(&free, func(op, _ string) {
			if op == "walk" {
				walks.Add(1)
				time.Sleep(walkPatience / 2)
			}
		}), config.Pool{Name: "data", Path: "/data"})
		rounds := func() int64 {
			for range 2 {
				measureAt(t, m, "1", "1")
				time.Sleep(time.Second)
			}
			return walks.Load()
		}
		check(t, "walks of a quiet disk", 1, rounds())
		free.Add(-2 * gi)
		check(t, "walks once it fills", 2, rounds())
	})
}
