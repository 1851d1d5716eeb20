package dataset

import (
	"cmp"
	"maps"
	"slices"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// pin prefers what consumers can already read to the record, which a tenant can lose or edit.
func pin(f *facts) content {
	var earliest content
	for i := range f.nodes {
		switch n := &f.nodes[i]; {
		case !n.is(v1alpha1.NodeCopyPublished):
		case n.order.State == datasetdir.Ready:
			return n.content()
		case earliest == content{} && n.order.State != datasetdir.Removing && n.copy.Source == f.source:
			earliest = n.content()
		}
	}
	return cmp.Or(f.pinned, earliest)
}

// pinTree returns the agents' own digest of the pinned content, or nothing while that is in doubt.
// Where the files cannot prove themselves, and no copy was read when it was made, most copies decide.
func pinTree(f *facts, pinned content) string {
	proven, all, unread := map[string]int{}, map[string]int{}, false
	for i := range f.nodes {
		switch n := &f.nodes[i]; {
		case !n.is(v1alpha1.NodeCopyPublished) || n.content() != pinned || n.order.State == datasetdir.Removing:
		case n.copy.Tree == "":
			unread = unread || n.up()
		case n.copy.Verified:
			proven[n.copy.Tree]++
		default:
			all[n.copy.Tree]++
		}
	}
	switch {
	case len(proven) > 0 && proven[f.tree] == 0:
		tree, _ := commonest(proven)
		return tree
	case f.tree != "" && pinned == f.pinned:
		return f.tree
	}
	if tree, alone := commonest(all); f.unpacked && alone && !unread {
		return tree
	}
	return ""
}

// commonest returns the first key with the highest count, and whether no other has as many.
func commonest(counts map[string]int) (best string, alone bool) {
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if counts[key] > counts[best] {
			best, alone = key, true
		} else if counts[key] == counts[best] {
			alone = false
		}
	}
	return best, alone
}

// provable reports whether the files must give the content digest. A spec that is gone, or is not the pinned one, cannot tell.
func (p *planner) provable() bool {
	return !p.unpacked && cmp.Or(p.plan.pinned.Source, p.source) == p.source
}

// expect is what the agents are to check each copy against.
func (p *planner) expect() string {
	if p.plan.tree == "" && p.provable() {
		return datasetdir.ExpectContent
	}
	return p.plan.tree
}

// flaw says why a copy that was published must be repaired, if so. It does not wait for the agent to hear what is expected.
func (p *planner) flaw(n *node) string {
	switch {
	case n.damage() != "":
		return n.damage()
	case !n.is(v1alpha1.NodeCopyPublished) || n.copy.Tree == "":
	case p.plan.tree != "" && n.copy.Tree != p.plan.tree, p.provable() && !n.copy.Verified:
		return "its files differ from the pinned content"
	}
	return ""
}
