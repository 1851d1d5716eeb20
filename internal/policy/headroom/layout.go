package headroom

import (
	"fmt"
	"slices"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Placing one pod reads the budgets of hundreds of nodes, and mostly waits for
// memory. So a budget lies in one piece, and nodes share their lists of pools.

// maxPoolLists bounds what is kept of names that agents choose.
const maxPoolLists = 256

// poolLists holds one copy of each list of pool names.
type poolLists map[string][]string

func (p poolLists) shared(names ...string) []string {
	key := fmt.Sprintf("%q", names)
	if list, ok := p[key]; ok {
		return list
	}
	if len(p) >= maxPoolLists {
		clear(p)
	}
	p[key] = slices.Clip(names)
	return p[key]
}

// limitsOf lists a report's caps and filesystems, with nothing promised.
func limitsOf(report *v1alpha1.NodeDiskStatus, lists poolLists) []Limit {
	var limits []Limit
	for _, fs := range report.Filesystems {
		var names []string
		for _, pool := range fs.Pools {
			names = append(names, pool.Name)
			if pool.Cap != nil {
				limits = append(limits, Limit{Space: boundedSpace(*pool.Cap), Pools: lists.shared(pool.Name)})
			}
		}
		limits = append(limits, Limit{Space: boundedSpace(fs.Space), Pools: lists.shared(names...), Inodes: fs.Inodes})
	}
	return limits
}

// newBudget copies the limits. Those of a usual node fit in the budget's own allocation.
func newBudget(limits []Limit) *Budget {
	const usual = 2
	block := &struct {
		Budget
		limits [usual]Limit
		inodes [usual]v1alpha1.Inodes
	}{}
	block.Limits = append(block.limits[:0], limits...)
	for i := range min(usual, len(limits)) {
		if inodes := limits[i].Inodes; inodes != nil {
			block.inodes[i] = *inodes
			block.Limits[i].Inodes = &block.inodes[i]
		}
	}
	return &block.Budget
}
