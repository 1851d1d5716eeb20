package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
)

// staleAfter is three missed heartbeats.
const staleAfter = 3 * time.Minute

type reportState string

const (
	reportCurrent reportState = "Current"
	reportStale   reportState = "Stale"
	reportMissing reportState = "Missing"
)

// nodeView is one node as the table shows it, and as -o json prints it.
type nodeView struct {
	Name       string      `json:"name"`
	Report     reportState `json:"report"`
	ReportedAt metav1.Time `json:"reportedAt,omitzero"`
	Pools      []poolView  `json:"pools"`
}

// poolView has either a problem or figures.
type poolView struct {
	Name    string        `json:"name"`
	Problem string        `json:"problem,omitempty"`
	Space   *spaceFigures `json:"space,omitempty"`
}

// spaceFigures are those of the limit that leaves the pool least room.
type spaceFigures struct {
	Limit limitKind `json:"limit"`
	// SharedWith lists the other pools that draw on the same bytes.
	SharedWith    []string `json:"sharedWith,omitempty"`
	CapacityBytes int64    `json:"capacityBytes"`
	UsedBytes     int64    `json:"usedBytes"`
	PromisedBytes int64    `json:"promisedBytes"`
	MarginBytes   int64    `json:"marginBytes"`
	HeadroomBytes int64    `json:"headroomBytes"`
	OutOfInodes   bool     `json:"outOfInodes,omitempty"`

	capped bool
}

type limitKind string

const (
	limitCap        limitKind = "Cap"
	limitFilesystem limitKind = "Filesystem"
)

func viewNodes(cluster headroom.Cluster, now time.Time) []nodeView {
	ledger := headroom.Tally(cluster)
	disks := map[string]*v1alpha1.NodeDisk{}
	for i := range cluster.NodeDisks {
		disks[cluster.NodeDisks[i].Name] = &cluster.NodeDisks[i]
	}
	nodes := make([]nodeView, 0, len(cluster.Nodes))
	for _, node := range cluster.Nodes {
		view := nodeView{Name: node.Name, Report: reportMissing, Pools: []poolView{}}
		if budget := ledger.Budget(node.Name); budget != nil {
			view.Report, view.ReportedAt = reportCurrent, reportedAt(disks[node.Name])
			if now.Sub(view.ReportedAt.Time) > staleAfter {
				view.Report = reportStale
			}
			view.Pools = viewPools(budget)
		}
		nodes = append(nodes, view)
	}
	slices.SortFunc(nodes, func(a, b nodeView) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

// reportedAt prefers the API server's clock to the node's.
func reportedAt(disk *v1alpha1.NodeDisk) metav1.Time {
	return metav1.NewTime(writtenAt(disk, "sequence", disk.Status.MeasuredAt.Time))
}

func viewPools(budget *headroom.Budget) []poolView {
	pools := []poolView{}
	for _, name := range budget.Pools() {
		pools = append(pools, poolView{Name: name, Space: viewSpace(budget, name)})
	}
	for _, problem := range budget.Problems {
		pools = append(pools, poolView{Name: problem.Pool, Problem: problem.Message})
	}
	slices.SortFunc(pools, func(a, b poolView) int { return cmp.Compare(a.Name, b.Name) })
	return pools
}

func viewSpace(budget *headroom.Budget, pool string) *spaceFigures {
	tightest := budget.Tightest(pool)
	space := &spaceFigures{
		Limit:         limitFilesystem,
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
	if space.capped = len(limits) > 1; space.capped && tightest == limits[0] {
		space.Limit = limitCap
	}
	return space
}

// keepPool leaves one pool, and the nodes that have it or whose pools are unknown.
func keepPool(nodes []nodeView, pool string) ([]nodeView, error) {
	if pool == "" {
		return nodes, nil
	}
	kept := []nodeView{}
	var known []string
	for _, node := range nodes {
		for _, p := range node.Pools {
			known = append(known, p.Name)
		}
		node.Pools = slices.DeleteFunc(slices.Clone(node.Pools), func(p poolView) bool { return p.Name != pool })
		if len(node.Pools) > 0 || node.Report == reportMissing {
			kept = append(kept, node)
		}
	}
	if len(known) > 0 && !slices.Contains(known, pool) {
		slices.Sort(known)
		return nil, fmt.Errorf("no node here has a pool %q; the pools are %s", pool, printable(strings.Join(slices.Compact(known), ", ")))
	}
	return kept, nil
}
