package replicaspread

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/plugins/internal/rejections"
)

// The values of the rejections metric's label.
const (
	reasonDomainFull = "DomainFull"
	reasonNoLabel    = "NoLabel"
	reasonInvalidPod = "InvalidPod"
)

// PreFilter finds the group's replicas, or skips a pod with no required spread.
func (p *plugin) PreFilter(ctx context.Context, cycle fwk.CycleState, pod *corev1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	// The scheduler does not wait for a plugin's event handlers.
	select {
	case <-p.index.filled:
	case <-ctx.Done():
		return nil, fwk.AsStatus(context.Cause(ctx))
	}
	r, err := ruleOf(pod)
	if err != nil {
		p.rejections.WithLabelValues(reasonInvalidPod).Inc()
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, err.Error())
	}
	if r.Group == "" || !r.Required {
		return nil, fwk.NewStatus(fwk.Skip)
	}

	s := &filterState{rule: r, suspects: p.index.nodesOf(familyOf(pod))}
	if r.By != "" {
		s.rivals = map[string]int{}
		nodes := p.handle.SnapshotSharedLister().NodeInfos()
		for name := range s.suspects {
			if node, err := nodes.Get(name); err == nil {
				s.count(node, r.rivalsOn(node))
			}
		}
	}
	filterKey.Write(cycle, s)
	return nil, nil
}

func (s *filterState) count(node fwk.NodeInfo, rivals int) {
	if domain, ok := s.domainOf(node.Node()); ok && s.By != "" {
		s.rivals[domain] += rivals
	}
}

// Filter refuses a node whose domain is at the group's limit.
func (p *plugin) Filter(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	s := filterKey.Read(cycle)
	domain, ok := s.domainOf(node.Node())
	if !ok {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, fmt.Sprintf("node(s) lacked the label %s to spread by", s.By))
	}
	rivals := s.rivals[domain]
	if s.By == "" && (s.altered || s.suspects[domain] > 0) {
		rivals = s.rivalsOn(node)
	}
	if rivals >= s.MaxPerDomain {
		return fwk.NewStatus(fwk.Unschedulable, "node(s) had no slot left for the replica group")
	}
	return nil
}

func (p *plugin) PreFilterExtensions() fwk.PreFilterExtensions { return p }

// AddPod counts a nominated pod, or a victim that is spared.
func (p *plugin) AddPod(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, other fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	if s := filterKey.Read(cycle); s.isRival(other.GetPod()) {
		s.altered = true
		s.count(node, 1)
	}
	return nil
}

// RemovePod frees a victim's slot.
func (p *plugin) RemovePod(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, victim fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	if s := filterKey.Read(cycle); s.isRival(victim.GetPod()) {
		s.count(node, -1)
	}
	return nil
}

// PostFilter adds to a waiting pod's message how many domains were eligible, and the fix.
func (p *plugin) PostFilter(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	s := filterKey.Read(cycle)
	if s == nil {
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	nodes, err := p.handle.SnapshotSharedLister().NodeInfos().List()
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	full, unlabelled := sets.New[string](), false
	for node := range rejections.By(Name, nodes, statuses) {
		if domain, ok := s.domainOf(node.Node()); ok {
			full.Insert(domain)
		} else {
			unlabelled = true
		}
	}
	if unlabelled {
		p.rejections.WithLabelValues(reasonNoLabel).Inc()
	}
	if len(full) == 0 {
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	p.rejections.WithLabelValues(reasonDomainFull).Inc()
	per, domains := "node", "node(s)"
	if s.By != "" {
		per, domains = s.By, "domain(s)"
	}
	return nil, fwk.NewStatus(fwk.Unschedulable, fmt.Sprintf(
		"replica group %q allows %d per %s and has reached that in all %d eligible %s (add one, or raise %s)",
		s.Group, s.MaxPerDomain, per, len(full), domains, v1alpha1.AnnotationMaxPerDomain))
}
