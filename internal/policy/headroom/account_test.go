package headroom

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/api/v1alpha1"
)

// randomReport also returns the limits that a budget must make of it, given one promise to the pool data.
func randomReport(random *rand.Rand, promised int64) (*v1alpha1.NodeDiskStatus, []Limit) {
	report, limits := &v1alpha1.NodeDiskStatus{}, []Limit{}
	names := []string{"node", "data", "a b", "a", "b", fmt.Sprint("odd-", random.IntN(1000))}
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for pools := range slices.Chunk(names[:1+random.IntN(len(names))], 1+random.IntN(3)) {
		fs := v1alpha1.Filesystem{Space: v1alpha1.Space{FreeBytes: random.Int64N(100)}}
		if random.IntN(2) == 0 {
			fs.Inodes = &v1alpha1.Inodes{Free: random.Int64N(100)}
		}
		for _, name := range pools {
			pool := v1alpha1.Pool{Name: name}
			if random.IntN(4) == 0 {
				pool.Cap = &v1alpha1.Space{FreeBytes: random.Int64N(100)}
				limits = append(limits, Limit{Space: *pool.Cap, Pools: []string{name}})
			}
			fs.Pools = append(fs.Pools, pool)
		}
		report.Filesystems = append(report.Filesystems, fs)
		limits = append(limits, Limit{Space: fs.Space, Pools: pools, Inodes: fs.Inodes})
	}
	for i := range limits {
		if slices.Contains(limits[i].Pools, "data") {
			limits[i].PromisedBytes = promised
		}
	}
	return report, limits
}

func TestBudgetsShareNothingThatChanges(t *testing.T) {
	random, l := rand.New(rand.NewPCG(1, 0)), NewLedger(nil)
	want := map[*Budget][]Limit{}
	for range 2000 {
		node, promised := fmt.Sprint("n", random.IntN(5)), 1+random.Int64N(50)
		report, limits := randomReport(random, promised)
		l.SetReport(node, report, noon)
		l.SetPod("pod", node, in("data", promised))
		want[l.Budget(node)] = limits
		l.SetPod("pod", node, in("data", promised+1))
	}
	for budget, limits := range want {
		if diff := cmp.Diff(limits, budget.Limits); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	}
}
