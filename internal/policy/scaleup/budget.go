package scaleup

// MaxPods is how many pods are asked for at a time in a small cluster.
const MaxPods = 200

// A placeholder lists nodes, so a pod weighs as much as the nodes that refuse it.
const (
	leastWeight     = 500
	clusterWeight   = MaxPods * leastWeight
	namespaceWeight = clusterWeight / 4
)

// A Budget bounds the memory and the writes that waiting pods cost, and keeps
// one namespace from taking it all. The zero value has all of it left.
type Budget struct {
	total       int
	byNamespace map[string]int
}

// Take reports whether there is room for a pod that so many nodes refuse.
func (b *Budget) Take(namespace string, nodes int) bool {
	weight := weightOf(nodes)
	if b.total+weight > clusterWeight || b.byNamespace[namespace]+weight > namespaceWeight {
		return false
	}
	if b.byNamespace == nil {
		b.byNamespace = map[string]int{}
	}
	b.total += weight
	b.byNamespace[namespace] += weight
	return true
}

// Return undoes a Take.
func (b *Budget) Return(namespace string, nodes int) {
	b.total -= weightOf(nodes)
	if b.byNamespace[namespace] -= weightOf(nodes); b.byNamespace[namespace] == 0 {
		delete(b.byNamespace, namespace)
	}
}

func weightOf(nodes int) int { return min(max(nodes, leastWeight), namespaceWeight) }

// OverBudget is the answer for a pod that the Budget has no room for.
func OverBudget() Answer {
	return Answer{Reason: Queued, Message: "nodes are being asked for other pods first"}
}
