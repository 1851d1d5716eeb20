//go:debug randseednop=0

// Package simulation runs the real failover controllers and the real webhooks in a model
// of a cluster, under faults that a seed chooses, and in the virtual time of testing/synctest.
//
// schedules_test.go has the sorts of schedule, faults_test.go what can go wrong, and
// checks_test.go what must hold. safeguards_test.go shows that the checks can fail.
// regressions_test.go has what seeds have found. The rest is the model.
//
// The product must not hold a mutex across a request, as virtual time stands still while
// a goroutine waits for one. Nor may the order of its requests be that of a map.
package simulation

import (
	"flag"
	"fmt"
	"math/rand"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

var (
	firstSeed = flag.Uint64("seed", 0, "The first seed.")
	schedules = flag.Uint64("schedules", 300, "How many seeds to run. With 1, the history is printed even if it passes.")
	stride    = flag.Uint64("stride", 1, "The step from one seed to the next. With 10, all are schedules of one sort.")
	failures  = flag.Int("failures", 1, "Stop after so many seeds have failed.")
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	// One of these paces itself by the real time.
	utilruntime.ErrorHandlers = nil
	// Only one goroutine has work at a time, and waking another thread for it costs more than the work.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	os.Exit(m.Run())
}

func simulate(t *testing.T, seed uint64, replay bool) *world {
	return script(t, seed, replay, func(p *plot) { p.play(seed) })
}

func script(t *testing.T, seed uint64, replay bool, play func(*plot)) (w *world) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the simulation runs one step at a time, which leaves the race detector little to find")
	}
	// The jitter of client-go's pauses comes from here.
	rand.Seed(int64(seed)) //nolint:staticcheck // It has no other source.
	synctest.Test(t, func(*testing.T) {
		w = newWorld(seed, replay)
		defer w.shutDown()
		play(&plot{world: w})
	})
	return w
}

func TestSchedules(t *testing.T) {
	var failed, failovers int
	for i := uint64(0); i < *schedules && failed < *failures; i++ {
		seed := *firstSeed + i**stride
		w := simulate(t, seed, false)
		if failovers += w.failovers; w.failure != "" {
			failed++
			t.Errorf("seed %d: %s\nReplay it with: make test-simulation SEED=%d SCHEDULES=1", seed, w.failure, seed)
		}
		if *schedules == 1 || w.failure != "" && failed == 1 {
			t.Logf("the history of seed %d:\n%s", seed, strings.Join(simulate(t, seed, true).history, "\n"))
		}
	}
	t.Logf("%d pods were failed over", failovers)
}

func TestASeedReplays(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*schedules/30; seed++ {
		quiet, first, second := simulate(t, seed, false), simulate(t, seed, true), simulate(t, seed, true)
		if diff := cmp.Diff(first.history, second.history); diff != "" {
			t.Fatalf("seed %d has two histories:\n%s", seed, diff)
		}
		// Any step more or less would have moved the source of chance.
		if ends := fmt.Sprint(quiet.version, quiet.Uint64()); ends != fmt.Sprint(first.version, first.Uint64()) {
			t.Fatalf("seed %d runs differently when its history is kept", seed)
		}
	}
}
