package shortlist

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// A candidate is a node that fits, with a merit from each plugin. More is better.
type candidate struct {
	name   string
	merits []int64
}

// unbeaten are the candidates of which none is as good as another by every merit.
type unbeaten []candidate

func asGood(a, b []int64) bool {
	for i := range a {
		if a[i] < b[i] {
			return false
		}
	}
	return true
}

// beat reports whether a node with these merits could not win.
func (u unbeaten) beat(merits []int64) bool {
	return slices.ContainsFunc(u, func(c candidate) bool { return asGood(c.merits, merits) })
}

// with adds a node that they do not beat, and drops those that it does.
func (u unbeaten) with(name string, merits []int64) unbeaten {
	u = slices.DeleteFunc(u, func(c candidate) bool { return asGood(merits, c.merits) })
	return append(u, candidate{name, merits})
}

func (u unbeaten) names() sets.Set[string] {
	names := make(sets.Set[string], len(u))
	for _, c := range u {
		names.Insert(c.name)
	}
	return names
}
