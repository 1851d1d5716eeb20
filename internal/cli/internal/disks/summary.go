// Package disks reads and sums up how much of each node's pools is used, promised and free.
package disks

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/policy/headroom"
)

// StaleAfter is three missed heartbeats.
const StaleAfter = 3 * time.Minute

type ReportState string

const (
	ReportCurrent ReportState = "Current"
	ReportStale   ReportState = "Stale"
	ReportMissing ReportState = "Missing"
)

// Node is one node as the table shows it, and as -o json prints it.
type Node struct {
	Name       string      `json:"name"`
	Report     ReportState `json:"report"`
	ReportedAt metav1.Time `json:"reportedAt,omitzero"`
	Pools      []Pool      `json:"pools"`
}

// Pool has either a problem or figures.
type Pool struct {
	Name    string `json:"name"`
	Problem string `json:"problem,omitempty"`
	Space   *Space `json:"space,omitempty"`
}

// Space has the figures of the limit that leaves the pool least room.
type Space struct {
	Limit LimitKind `json:"limit"`
	// SharedWith lists the other pools that draw on the same bytes.
	SharedWith    []string `json:"sharedWith,omitempty"`
	CapacityBytes int64    `json:"capacityBytes"`
	UsedBytes     int64    `json:"usedBytes"`
	PromisedBytes int64    `json:"promisedBytes"`
	MarginBytes   int64    `json:"marginBytes"`
	HeadroomBytes int64    `json:"headroomBytes"`
	OutOfInodes   bool     `json:"outOfInodes,omitempty"`

	// Capped is set if the pool has a cap, whether or not that is the limit.
	Capped bool `json:"-"`
}

type LimitKind string

const (
	LimitCap        LimitKind = "Cap"
	LimitFilesystem LimitKind = "Filesystem"
)

// Summarize gives each node's pools by the scheduler's own arithmetic, in the order of their names.
func Summarize(state headroom.Cluster, now time.Time) []Node {
	ledger := headroom.Tally(state)
	disks := map[string]*v1alpha1.NodeDisk{}
	for i := range state.NodeDisks {
		disks[state.NodeDisks[i].Name] = &state.NodeDisks[i]
	}
	nodes := make([]Node, 0, len(state.Nodes))
	for _, node := range state.Nodes {
		view := Node{Name: node.Name, Report: ReportMissing, Pools: []Pool{}}
		if budget := ledger.Budget(node.Name); budget != nil {
			view.Report, view.ReportedAt = ReportCurrent, ReportedAt(disks[node.Name])
			if now.Sub(view.ReportedAt.Time) > StaleAfter {
				view.Report = ReportStale
			}
			view.Pools = poolsOf(budget)
		}
		nodes = append(nodes, view)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

// ReportedAt prefers the API server's clock to the node's.
func ReportedAt(disk *v1alpha1.NodeDisk) metav1.Time {
	return metav1.NewTime(cluster.WrittenAt(disk, "sequence", disk.Status.MeasuredAt.Time))
}

func poolsOf(budget *headroom.Budget) []Pool {
	pools := []Pool{}
	for _, name := range budget.Pools() {
		pools = append(pools, Pool{Name: name, Space: spaceOf(budget, name)})
	}
	for _, problem := range budget.Problems {
		pools = append(pools, Pool{Name: problem.Pool, Problem: problem.Message})
	}
	slices.SortFunc(pools, func(a, b Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools
}

func spaceOf(budget *headroom.Budget, pool string) *Space {
	tightest := budget.Tightest(pool)
	space := &Space{
		Limit:         LimitFilesystem,
		CapacityBytes: tightest.CapacityBytes,
		UsedBytes:     max(0, tightest.CapacityBytes-tightest.FreeBytes),
		PromisedBytes: tightest.PromisedBytes,
		MarginBytes:   tightest.MarginBytes,
		HeadroomBytes: tightest.Headroom(),
	}
	for _, other := range tightest.Pools {
		if other != pool {
			space.SharedWith = append(space.SharedWith, other)
		}
	}
	var limits []*headroom.Limit // the pool's cap if it has one, then its filesystem
	for i := range budget.Limits {
		if l := &budget.Limits[i]; slices.Contains(l.Pools, pool) {
			limits = append(limits, l)
			space.OutOfInodes = space.OutOfInodes || l.Inodes != nil && l.Inodes.Free <= l.Inodes.Margin
		}
	}
	if space.Capped = len(limits) > 1; space.Capped && tightest == limits[0] {
		space.Limit = LimitCap
	}
	return space
}
