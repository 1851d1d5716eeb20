package scaledown

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// leavingTaints are on a node that an autoscaler has begun to remove.
var leavingTaints = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}

// A Node may have copies of Datasets.
type Node struct {
	Name string
	// Copies has the UIDs of the Datasets that are ready there.
	Copies []string
	// Finishing is set while its agent checks a new copy, which no mover guards any more.
	Finishing bool
	// Marks is from NodeMarks.
	Marks          map[string]string
	Taints         []corev1.Taint
	Down, Cordoned bool
}

// rank is lowest for the node that is best to keep.
func (n *Node) rank() (rank int) {
	optedOut := func(key string) bool { return cmp.Or(n.Marks[key], "true") != "true" }
	for _, worse := range []bool{
		n.Down,
		slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return slices.Contains(leavingTaints, t.Key) }),
		n.Cordoned,
		optedOut(scaleDownDisabled) || optedOut(doNotDisrupt),
		// The choice stays where it is, and Datasets share it where they can.
		n.Marks[scaleDownDisabled] == "" && n.Marks[doNotDisrupt] == "",
	} {
		if rank *= 2; worse {
			rank++
		}
	}
	return rank
}

// KeepCopies returns, by node, what to change so that each Dataset has one copy that scale-down leaves.
// Waiting until a copy is the last would be too late, as autoscalers remove many nodes at once.
// No node may be released until all the others are kept.
func KeepCopies(nodes []Node) (keep, release map[string]Changes) {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return len(n.Copies) == 0 && len(n.Marks) == 0 && !n.Finishing })
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Name, b.Name)) })
	keep, release = map[string]Changes{}, map[string]Changes{}
	safe := map[string]bool{}
	for _, n := range nodes {
		needed := n.Finishing
		for _, uid := range n.Copies {
			needed, safe[uid] = needed || !safe[uid], true
		}
		switch c := nodeChanges(n.Marks, needed); {
		case len(c) == 0:
		case needed:
			keep[n.Name] = c
		default:
			release[n.Name] = c
		}
	}
	return keep, release
}
