package demand

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// MaxListed is how many of those who ask are named. The schema has the same bound.
const MaxListed = 100

// Group is the objects that gave one answer.
type Group struct {
	Count int
	// First is the least of them by namespace and name, and Detail is its verdict's.
	First  types.NamespacedName
	Detail string
}

// Tally sums up the verdicts on all objects of a kind.
type Tally struct {
	Asking, Lacking, Failing Group
	// Listed are the first of those who ask, in order.
	Listed []types.NamespacedName
}

// Count gives the same tally whatever the order of the verdicts.
func Count(verdicts iter.Seq2[types.NamespacedName, Verdict]) Tally {
	var t Tally
	for name, verdict := range verdicts {
		switch verdict.Answer {
		case Asks:
			t.Asking.add(name, verdict)
			if i, _ := slices.BinarySearchFunc(t.Listed, name, compareNames); i < MaxListed {
				t.Listed = slices.Insert(t.Listed[:min(len(t.Listed), MaxListed-1)], i, name)
			}
		case Lacks:
			t.Lacking.add(name, verdict)
		case Fails:
			t.Failing.add(name, verdict)
		case Declines:
		}
	}
	return t
}

// Level says what the tally proves.
func (t Tally) Level() Level {
	switch {
	case t.Asking.Count > 0:
		return Some
	case t.Failing.Count > 0:
		return Unknown
	}
	return None
}

func (g *Group) add(name types.NamespacedName, verdict Verdict) {
	if g.Count++; g.Count == 1 || compareNames(name, g.First) < 0 {
		g.First, g.Detail = name, verdict.Detail
	}
}

func compareNames(a, b types.NamespacedName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
