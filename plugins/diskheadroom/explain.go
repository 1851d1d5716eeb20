package diskheadroom

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/plugins/internal/rejections"
)

const invalidPod headroom.Reason = "InvalidPod"

// reasons are in the order in which they are explained.
var reasons = []headroom.Reason{
	headroom.NoRoom, headroom.NoInodes, headroom.NoPool, headroom.Unmeasured,
	headroom.NoReport, headroom.StaleReport, headroom.Unsurveyed, invalidPod,
}

// statusOf words a verdict without figures, so that the scheduler counts like
// nodes together. Only a lack of bytes can be cured by preemption.
func statusOf(v headroom.Verdict) *fwk.Status {
	var message string
	switch v.Reason {
	case headroom.Fits:
		return nil
	case headroom.NoRoom:
		return fwk.NewStatus(fwk.Unschedulable, "node(s) had too little disk headroom")
	case headroom.NoInodes:
		message = "node(s) had too few free inodes"
	case headroom.NoPool:
		message = fmt.Sprintf("node(s) had no pool %q", v.Pool)
	case headroom.Unmeasured:
		message = fmt.Sprintf("node(s) could not measure pool %q", v.Pool)
	case headroom.NoReport:
		message = "node(s) had no disk report"
	case headroom.StaleReport:
		message = "node(s) had a stale disk report"
	default:
		message = "node(s) had not reported their disks since the scheduler started"
	}
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, message)
}

// A refusal is the node that came closest among those refused for one reason.
type refusal struct {
	headroom.Verdict
	node   string
	budget *headroom.Budget
}

// PostFilter adds the figures and the fix to a waiting pod's message. It also
// keeps a pod from preempting again while its last victim's space is on its way.
func (p *plugin) PostFilter(_ context.Context, cycle fwk.CycleState, pod *corev1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	s := stateKey.Read(cycle)
	if s == nil {
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	nodes, err := p.handle.SnapshotSharedLister().NodeInfos().List()
	if err != nil {
		return nil, fwk.AsStatus(err)
	}

	closest := map[headroom.Reason]refusal{}
	for node := range rejections.By(Name, nodes, statuses) {
		r := refusal{node: node.Node().Name}
		r.budget = p.tracker.budget(r.node)
		r.Verdict = s.fit(r.budget, nil, s.trust)
		if r.Reason == headroom.Fits {
			r.Reason = headroom.NoRoom // Nominated pods took the room.
		}
		if best, ok := closest[r.Reason]; !ok || r.LeftBytes > best.LeftBytes || r.LeftBytes == best.LeftBytes && r.node < best.node {
			closest[r.Reason] = r
		}
	}
	var messages []string
	for _, reason := range reasons {
		if r, ok := closest[reason]; ok {
			p.rejections.WithLabelValues(string(reason)).Inc()
			messages = append(messages, r.explain(s))
		}
	}

	if node, ok := p.tracker.awaitedNode(pod.UID, p.hasLeft); ok {
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable,
			append(messages, fmt.Sprintf("waiting for %s to report the space freed by preemption", node))...)
	}
	return nil, fwk.NewStatus(fwk.Unschedulable, messages...)
}

// hasLeft reports whether the cycle's snapshot has the node without the pod.
func (p *plugin) hasLeft(node string, pod types.UID) bool {
	info, err := p.handle.SnapshotSharedLister().NodeInfos().Get(node)
	return err == nil && !slices.ContainsFunc(info.GetPods(), func(on fwk.PodInfo) bool { return on.GetPod().UID == pod })
}

func (r refusal) explain(s *state) string {
	switch r.Reason {
	case headroom.NoRoom:
		return r.explainRoom(s)
	case headroom.NoInodes:
		return fmt.Sprintf("%s has %d free inodes and must keep more than %d (delete files, or lower the pool's minFreeInodes)",
			r.node, r.Limit.Inodes.Free, r.Limit.Inodes.Margin)
	case headroom.NoPool:
		return fmt.Sprintf("%s has the pools %s (name one of them, or add %q to the chart's pools)",
			r.node, strings.Join(r.budget.Pools(), ", "), r.Pool)
	case headroom.Unmeasured:
		problem, _ := r.budget.Problem(r.Pool)
		return fmt.Sprintf("%s says of pool %q: %.200s", r.node, r.Pool, problem)
	case headroom.StaleReport:
		return fmt.Sprintf("%s has not reported for %s (check its stow-agent pod)", r.node, s.staleAfter)
	default:
		return fmt.Sprintf("waiting for a report from %s (check its stow-agent pod)", r.node)
	}
}

func (r refusal) explainRoom(s *state) string {
	size := podintent.FormatBytes
	if r.LeftBytes >= 0 {
		return fmt.Sprintf("needs %s, and the room on %s is kept for pods nominated to it", size(podintent.TotalBytes(s.need)), r.node)
	}
	l := r.Limit
	where := "in pool " + strings.Join(l.Serving(s.need), "+")
	if parts := r.parts(s); len(parts) > 1 {
		where += ", the sum of " + strings.Join(parts, " + ")
	} else if r.ImageBytes > 0 {
		where = "to pull its images"
	}
	return fmt.Sprintf("needs %s %s, and the most on offer is %s on %s, which has %s free, %s promised and a margin of %s (free %s there, or ask for less)",
		size(r.NeededBytes), where, size(max(0, l.Headroom())), r.node,
		size(l.FreeBytes), size(l.PromisedBytes), size(l.MarginBytes), size(-r.LeftBytes))
}

// parts lists what adds up to the need that the node lacks room for.
func (r refusal) parts(s *state) []string {
	var parts []string
	firstClaim := len(s.need) - len(s.claims)
	annotated, _ := podintent.ParseDisk(&s.pod.ObjectMeta)
	for i, n := range s.need {
		if !slices.Contains(r.Limit.Pools, n.Pool) {
			continue
		}
		what := "its ephemeral storage"
		if i >= firstClaim {
			what = "its claim " + s.claims[i-firstClaim].Name
		} else if slices.Contains(annotated, n) {
			what = n.Pool + " in " + v1alpha1.AnnotationDisk
		}
		parts = append(parts, podintent.FormatBytes(n.Bytes)+" for "+what)
	}
	if r.ImageBytes > 0 {
		parts = append(parts, podintent.FormatBytes(r.ImageBytes)+" for images to pull")
	}
	return parts
}
