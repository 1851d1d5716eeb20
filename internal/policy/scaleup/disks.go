package scaleup

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// A need is in bytes, by pool.
type need map[string]int64

func needOf(w *Wait) (need, error) {
	own, err := headroom.Need(w.Pod)
	n := need{}
	for _, part := range own {
		n[part.Pool] = part.Bytes
	}
	for _, v := range w.Volumes {
		if bytes := headroom.ClaimOf(v.Claim).Bytes; v.Volume == nil && v.Pool != "" && bytes > 0 {
			n[v.Pool] = min(n[v.Pool]+bytes, podintent.MaxBytes)
		}
	}
	return n, err
}

func describe(n need) string {
	var parts []string
	for _, pool := range sets.List(sets.KeySet(n)) {
		parts = append(parts, podintent.FormatBytes(n[pool])+" in pool "+pool)
	}
	return strings.Join(parts, " and ")
}

// A forecast is what today's nodes tell of the disks of a new one.
type forecast struct {
	// ephemeral is the part of the need that falls on kubelet's disk. An autoscaler
	// knows that disk's size, so it is left to judge and to pack this part.
	ephemeral int64
	// allSmall and smallTypes are about the rest.
	allSmall   bool
	smallTypes []string
}

func (p *planner) survey(n need, alike func(*corev1.Node) bool) forecast {
	f := forecast{ephemeral: n[v1alpha1.NodePool]}
	small, large := sets.New[string](), sets.New[string]()
	for _, node := range p.Nodes {
		report := p.Reports[node.Name]
		if report == nil || len(n) == 0 || !alike(node) {
			continue
		}
		kind := node.Labels[corev1.LabelInstanceTypeStable]
		switch ephemeral, fits := n.onEmpty(report); {
		case !fits:
			small.Insert(kind)
		case len(large) == 0 || ephemeral < f.ephemeral:
			f.ephemeral = max(ephemeral, n[v1alpha1.NodePool])
			fallthrough
		default:
			large.Insert(kind)
		}
	}
	f.allSmall, f.smallTypes = len(small) > 0 && len(large) == 0, sets.List(small.Difference(large).Delete(""))
	return f
}

// onEmpty returns the part of the need that falls on kubelet's disk, and whether the
// node's caps and other disks would hold theirs if they had nothing else.
func (n need) onEmpty(report *v1alpha1.NodeDiskStatus) (ephemeral int64, fits bool) {
	holds := func(s *v1alpha1.Space, bytes int64) bool {
		return s == nil || bytes == 0 || bytes <= s.CapacityBytes-s.MarginBytes
	}
	found, fits := 0, true
	for _, fs := range report.Filesystems {
		var bytes int64
		for _, pool := range fs.Pools {
			if n[pool.Name] > 0 {
				found, bytes, fits = found+1, bytes+n[pool.Name], fits && holds(pool.Cap, n[pool.Name])
			}
		}
		if slices.ContainsFunc(fs.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == v1alpha1.NodePool }) {
			ephemeral = bytes
		} else {
			fits = fits && holds(&fs.Space, bytes)
		}
	}
	// A pool that cannot be measured just now may be of any size.
	for _, problem := range report.Problems {
		if n[problem.Pool] > 0 {
			found++
		}
	}
	return ephemeral, fits && found >= len(n)
}
