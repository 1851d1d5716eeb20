package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/binding"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// waiterRecheck is how often to look whether the pods that wait fit elsewhere by now.
const waiterRecheck = 5 * time.Second

// An unplaced pod names one of the Dataset's claims, and has no node.
type unplaced struct {
	*mounts.Pod
	claim client.ObjectKey
}

// addDemand tells the facts which copies pods use, and what those that wait ask for.
func (p *pass) addDemand(ctx context.Context, f *facts) (again time.Duration, err error) {
	claims, err := p.claimsOf(ctx, p.ds)
	if err != nil {
		return 0, err
	}
	used := map[string]bool{}
	var pods []unplaced
	for _, claim := range claims {
		users, err := p.Mounts.Pods(claim)
		if err != nil {
			return 0, podsUnknown(err)
		}
		for _, pod := range users {
			switch {
			case pod.Mover == kind || pod.Gated:
			case pod.Node == "":
				pods = append(pods, unplaced{pod, claim})
			default:
				used[pod.Node] = true
			}
		}
	}
	for i := range f.nodes {
		f.nodes[i].needed = used[f.nodes[i].name] && f.nodes[i].hasCopy()
	}
	if len(pods) > 0 {
		forecast, waiters, err := p.forecast(ctx, f, pods)
		if err != nil {
			return 0, err
		}
		room, err := p.roomForCopies(ctx, f)
		if err != nil {
			return 0, err
		}
		f.demand, again = foresee(f, forecast, waiters, room), waiterRecheck
		p.record.borrow(f.demand.tolerations)
	}
	p.memory.dateNeeds(f)
	return again, nil
}

func podsUnknown(err error) error {
	if errors.Is(err, watch.ErrListing) {
		return reconcile.ErrStale
	}
	return fmt.Errorf("reading the pods: %w", err)
}

// forecast fills the nodes with the pods that they have, and returns the waiters by age.
func (p *pass) forecast(ctx context.Context, f *facts, pods []unplaced) (*binding.Forecast, []waiter, error) {
	forecast := binding.NewForecast(p.snapshot.objects())
	byNamespace := map[string]watch.Items[podItem]{}
	var waiters []waiter
	for _, pod := range pods {
		namespace := pod.claim.Namespace
		if _, known := byNamespace[namespace]; !known {
			items, err := p.podCache.read(ctx, namespace)
			if err != nil {
				return nil, nil, podsUnknown(err)
			}
			byNamespace[namespace] = items
		}
		// The two watches may be a moment apart. The next pass comes soon.
		if item := byNamespace[namespace][types.NamespacedName{Namespace: namespace, Name: pod.Name}]; item.outline != nil && item.node == "" {
			w := waiter{pod: item.outline, usage: item.usage, reach: p.reachOf(ctx, pod), foreign: namespace != p.ds.Namespace}
			// Only our scheduler looks at disks.
			if scheduler := w.pod.Spec.SchedulerName; scheduler != corev1.DefaultSchedulerName && scheduler == p.settings.Scheduling.SchedulerName {
				w.disk = item.promise
			}
			waiters = append(waiters, w)
		}
	}
	all, err := p.podCache.read(ctx, metav1.NamespaceAll)
	if err != nil {
		return nil, nil, podsUnknown(err)
	}
	nodes := f.nodesByName()
	for name, item := range all {
		if n := nodes[item.node]; n != nil {
			n.disk.promise(item.promise...)
		}
		if _, counted := byNamespace[name.Namespace]; !counted {
			forecast.Take(item.node, item.usage)
		}
	}
	for _, items := range byNamespace {
		for _, item := range items {
			forecast.Place(item.node, item.usage, item.outline)
		}
	}
	slices.SortStableFunc(waiters, func(a, b waiter) int { return a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time) })
	return forecast, waiters[:min(len(waiters), maxWaiters)], nil
}

// reachOf returns the nodes of a pod's other volumes. Of the Datasets that one
// pod names, each follows those before it, or they might never meet on a node.
func (p *pass) reachOf(ctx context.Context, pod unplaced) (reach []*corev1.NodeSelector) {
	for _, name := range pod.Claims {
		key := client.ObjectKey{Namespace: pod.claim.Namespace, Name: name}
		claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
		switch uid := p.copiesBehind(ctx, key); {
		case uid != "" && name < pod.claim.Name:
			reach = append(reach, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{
				Key: datasetdir.NodeKey(uid), Operator: corev1.NodeSelectorOpIn, Values: []string{string(datasetdir.Copying), string(datasetdir.Ready)},
			}}}}})
		case uid != "":
		case p.Cache.Get(ctx, key, claim) == nil && p.Cache.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume) == nil:
			if nodes := cmp.Or(volume.Spec.NodeAffinity, &corev1.VolumeNodeAffinity{}).Required; nodes != nil {
				reach = append(reach, nodes)
			}
		}
	}
	return reach
}
