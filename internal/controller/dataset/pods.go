package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxEventReads bounds the pods whose events one pass reads, at a request each.
const maxEventReads = 64

// affinity leads a retry back to its partial copy, and a first try to a node that has none.
func affinity(uid string, l launch, avoid []string) *corev1.NodeAffinity {
	named := func(operator corev1.NodeSelectorOperator, name string) corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: operator, Values: []string{name}}}}
	}
	a, term := &corev1.NodeAffinity{}, named(corev1.NodeSelectorOpIn, l.node)
	if l.node == "" {
		term = corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: datasetdir.NodeKey(uid), Operator: corev1.NodeSelectorOpDoesNotExist}}}
		if l.probe {
			// Any node will do, but a term must not be empty.
			term.MatchExpressions[0] = corev1.NodeSelectorRequirement{Key: corev1.LabelOSStable, Operator: corev1.NodeSelectorOpExists}
		}
		if l.hosts != nil {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: l.hosts})
		}
		// In one term, so that each of them scores nothing.
		var others corev1.NodeSelectorTerm
		for _, name := range avoid {
			others.MatchFields = append(others.MatchFields, named(corev1.NodeSelectorOpNotIn, name).MatchFields...)
		}
		if l.elsewhere {
			term.MatchFields = others.MatchFields
		} else if len(avoid) > 0 {
			a.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: others}}
		}
	}
	a.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
	return a
}

// launchOf is the inverse of affinity.
func launchOf(p *corev1.Pod) (l launch) {
	if a := p.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, field := range term.MatchFields {
				if field.Operator == corev1.NodeSelectorOpIn && len(field.Values) > 0 {
					return launch{node: field.Values[0]}
				}
			}
			l.elsewhere = len(term.MatchFields) > 0
			for _, label := range term.MatchExpressions {
				if label.Key == corev1.LabelHostname {
					l.hosts = label.Values
				}
			}
		}
	}
	return l
}

// listPods reads from the API server, so no pod is made twice. Anyone can copy
// a label, but only the manager's pods are admitted with the staging claim, or as movers.
func (r *reconciler) listPods(ctx context.Context, ds *v1alpha1.Dataset) ([]corev1.Pod, error) {
	var list corev1.PodList
	if err := r.Live.List(ctx, &list, client.InNamespace(ds.Namespace), client.MatchingLabels{labelUID: string(ds.UID)}); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	pods := slices.DeleteFunc(list.Items, func(p corev1.Pod) bool {
		if p.Labels[moverpod.LabelSide] != "" && p.Labels[moverpod.LabelKind] == kind && metav1.IsControlledBy(&p, ds) {
			return false
		}
		return !slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == datasetdir.StagingName(string(ds.UID))
		})
	})
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods, nil
}

// currentPods lists the pods again only after a change. The cache tells of that, but lacks their specs.
// A patch updates the listing in place, which then differs from a cache that has yet to show it.
func (p *pass) currentPods(ctx context.Context) ([]corev1.Pod, error) {
	var cached corev1.PodList
	if err := p.Cache.List(ctx, &cached, client.InNamespace(p.ds.Namespace), client.MatchingLabels{labelUID: string(p.ds.UID)}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	if last := p.memory.Known.pods; last != nil && maps.Equal(versionsOf(*last), versionsOf(cached.Items)) {
		return *last, nil
	}
	pods, err := p.listPods(ctx, p.ds)
	if err == nil {
		p.memory.Known.pods = &pods
	}
	return pods, err
}

func versionsOf(pods []corev1.Pod) map[string]string {
	versions := make(map[string]string, len(pods))
	for i := range pods {
		versions[pods[i].Name] = pods[i].ResourceVersion
	}
	return versions
}

// viewPods adds the pods to the facts, and returns when to look again at those that are slow to start.
func (r *reconciler) viewPods(ctx context.Context, ds *v1alpha1.Dataset, objects []corev1.Pod, f *facts) (again time.Duration) {
	starting := 0
	for i := range objects {
		o := &objects[i]
		seen := &moverrun.Pod{State: moverpod.StateOf(o)}
		if seen.Is(moverpod.Starting) {
			starting++
		}
		if starting <= maxEventReads || !seen.Is(moverpod.Starting) {
			seen = r.Observe(ctx, ds, o)
		}
		again = reconcile.Sooner(again, seen.LookAgain)
		l := launchOf(o)
		p := pod{
			name: o.Name, node: cmp.Or(o.Spec.NodeName, l.node), elsewhere: l.elsewhere, bound: o.Spec.NodeName != "", state: seen.State, since: o.CreationTimestamp.Time,
			attempt: seen.Attempt, outdated: isOutdated(o, ds), deleting: o.DeletionTimestamp != nil,
			revision: o.Annotations[annotationRevision], hosts: l.hosts, near: o.Annotations[annotationNear] != "", base: o.Annotations[annotationBase],
			uid: o.UID, ip: o.Status.PodIP, peered: moverpod.HasPeers(o), assignment: o.Annotations[moverapi.AssignmentKey],
		}
		changed := func(at *metav1.Time) {
			if at != nil && at.After(p.since) {
				p.since = at.Time
			}
		}
		for _, c := range o.Status.Conditions {
			if c.Type == corev1.PodScheduled && p.bound {
				changed(&c.LastTransitionTime)
			}
		}
		changed(&metav1.Time{Time: seen.State.Finished})
		changed(o.DeletionTimestamp)
		switch o.Labels[moverpod.LabelSide] {
		case sideProbe:
			f.probes = append(f.probes, p)
		case sideServer:
			f.servers = append(f.servers, p)
		default:
			f.pods = append(f.pods, p)
		}
	}
	return again
}

// address is where its peers reach the pod, and is empty unless it runs.
func (p *pod) address() string {
	if p.state.Phase != moverpod.Running || p.ip == "" {
		return ""
	}
	return net.JoinHostPort(p.ip, moverapi.PeerPort)
}

func (r *reconciler) deletePods(ctx context.Context, objects []corev1.Pod, names []string) error {
	for i := range objects {
		if slices.Contains(names, objects[i].Name) {
			if err := r.DeletePod(ctx, &objects[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
