package overrun

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
)

const (
	// maxReportAge is how long after its arrival a report may evict. An agent that lives sends another.
	maxReportAge = 30 * time.Second
	// maxLeaving is how long one pod's shutdown holds up the next eviction.
	maxLeaving = time.Minute
)

// A Node is one report, and what the API server says of that node.
type Node struct {
	Disk v1alpha1.NodeDisk
	// ReceivedAt is zero for a report of unknown age.
	ReceivedAt time.Time
	// Pods has all of the node's, with their managed fields.
	Pods []corev1.Pod
	// Claims has those of the pods' claims that are in pools.
	Claims     []corev1.PersistentVolumeClaim
	Namespaces []corev1.Namespace
	Profiles   []v1alpha1.Profile
}

// Rules are the installation's.
type Rules struct {
	// Evict is false if pods are only to be warned.
	Evict bool
	// Namespace is KubeStow's own.
	Namespace string
}

// A Key identifies an overrun.
type Key struct {
	Pod  types.UID
	Pool string
}

// Key returns the overrun's.
func (o *Overrun) Key() Key { return Key{o.Pod.UID, o.Pool} }

// Memory is what one look at a node leaves for the next. Losing it delays an eviction by a report.
type Memory struct {
	// Evicted is for the caller to set.
	Evicted types.UID

	sequence int64
	// warned has the greatest excess so far of each overrun.
	warned map[Key]int64
}

// A Finding is an overrun on a disk that is near its margin.
type Finding struct {
	*Overrun
	// Spared says why the pod is never evicted, if it is not.
	Spared string
	limit  *headroom.Limit
}

// A Judgement is the outcome of one look.
type Judgement struct {
	// Findings are all to be warned. The worst comes first.
	Findings []Finding
	// Evict lists whom to try, in order, until one eviction is accepted.
	Evict  []Finding
	Memory Memory
}

// Judge evicts a pod only on a later report than the one that had it warned.
func (r Rules) Judge(n Node, last Memory, now time.Time) Judgement {
	// Whatever an agent reports, it is about the pods of its own node.
	n.Pods = slices.DeleteFunc(slices.Clone(n.Pods), func(pod corev1.Pod) bool { return pod.Spec.NodeName != n.Disk.Name })
	j := Judgement{Findings: r.find(&n), Memory: Memory{sequence: n.Disk.Status.Sequence, warned: map[Key]int64{}}}

	// While an evicted pod is leaving nobody is remembered, so the report that
	// evicts the next was written after a look that found that pod gone.
	for i := range n.Pods {
		pod := &n.Pods[i]
		overran := slices.ContainsFunc(j.Findings, func(f Finding) bool { return f.Pod.UID == pod.UID })
		if (overran || pod.UID == last.Evicted) && justDeleted(pod, now) {
			j.Memory.Evicted = pod.UID
			return j
		}
	}

	confirms := last.sequence != j.Memory.sequence && now.Sub(n.ReceivedAt) <= maxReportAge
	var due []Finding
	for _, f := range j.Findings {
		most, warned := last.warned[f.Key()]
		j.Memory.warned[f.Key()] = max(most, f.excess)
		// Bytes that outlive a pod are a reason to stop it only while they grow.
		helps := f.frees() || f.excess > most
		if confirms && warned && helps && f.Spared == "" && f.Pod.DeletionTimestamp == nil && f.limit.Headroom() < 0 {
			due = append(due, f)
		}
	}
	for i, f := range due {
		if matter(due[i:], f.limit) {
			j.Evict = append(j.Evict, f)
		}
	}
	return j
}

// matter reports whether the overruns take a hundredth of the limit. Less is not why it is full.
func matter(findings []Finding, limit *headroom.Limit) bool {
	var total int64
	for _, f := range findings {
		if slices.Contains(limit.Pools, f.Pool) {
			total = bounded(total + f.excess)
		}
	}
	return total >= limit.CapacityBytes/100
}

func justDeleted(pod *corev1.Pod, now time.Time) bool {
	if pod.DeletionTimestamp == nil {
		return false
	}
	asked := pod.DeletionTimestamp.Time
	if grace := pod.DeletionGracePeriodSeconds; grace != nil {
		asked = asked.Add(-time.Duration(*grace) * time.Second)
	}
	return now.Sub(asked) < maxLeaving
}

func (r Rules) find(n *Node) []Finding {
	cluster := headroom.Cluster{NodeDisks: []v1alpha1.NodeDisk{n.Disk}, Profiles: n.Profiles, Namespaces: n.Namespaces, Pods: n.Pods}
	ledger, policy := headroom.Tally(cluster), cluster.Policy()
	for i := range n.Claims {
		claim := headroom.ClaimOf(&n.Claims[i])
		ledger.SetVolume(headroom.Volume{Name: n.Claims[i].Spec.VolumeName, Claim: claim.UID, Class: claim.Class, Node: n.Disk.Name, Bytes: claim.Bytes})
	}
	budget := ledger.Budget(n.Disk.Name)

	var findings []Finding
	for i := range n.Pods {
		pod := &n.Pods[i]
		if policy.ProfileOf(pod.Namespace) == "" && !policy.Ours(pod.Spec.SchedulerName) {
			continue
		}
		for _, o := range n.overruns(pod) {
			if limit := tightestNear(budget, o.Pool); limit != nil {
				findings = append(findings, Finding{Overrun: o, Spared: r.spared(o, policy), limit: limit})
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.excess, a.excess) })
	return findings
}

func tightestNear(budget *headroom.Budget, pool string) (tightest *headroom.Limit) {
	for i := range budget.Limits {
		l := &budget.Limits[i]
		if slices.Contains(l.Pools, pool) && near(l.Space) && (tightest == nil || l.Headroom() < tightest.Headroom()) {
			tightest = l
		}
	}
	return tightest
}
