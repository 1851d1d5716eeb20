package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/policy/rollout"
)

// site is what is kept of a namespace between passes. Only its own pass touches
// it, and none of it is needed for a right decision after a restart.
type site struct {
	// pods and workloads are followed only while the namespace lets sidecars in.
	pods      *watch.Cache[*rollout.Pod]
	workloads []*watch.Cache[*rollout.Workload]
	// Sidecars with the same demand share a reader. Two watches would bring its
	// changes at different moments, and a pass between them a second rollout.
	demands map[v1alpha1.SidecarDemand]*demandReader
	// memories are by the UID of the workload.
	memories map[types.UID]*memory
}

// memory is what was last done to a workload.
type memory struct {
	trial   trial
	written injection.Stamp
}

// siteOf starts and stops the watches of a namespace. It returns nil if it needs none.
func (r *reconciler) siteOf(namespace string, enabled bool, sidecars []*injection.Sidecar) *site {
	r.mu.Lock()
	s := r.sites[namespace]
	if s == nil {
		s = &site{demands: map[v1alpha1.SidecarDemand]*demandReader{}}
		r.sites[namespace] = s
	}
	needed := enabled || len(sidecars) > 0
	if !needed {
		delete(r.sites, namespace)
	}
	r.mu.Unlock()

	changed := func() { enqueue(r.queue, namespace) }
	switch {
	case enabled && s.pods == nil:
		apps := r.clientset.AppsV1()
		workloadOf := func(o watch.Object) *rollout.Workload { return rollout.WorkloadOf(o) }
		s.pods = follow(r.leading, watch.From(r.clientset.CoreV1().Pods(namespace)), rollout.PodOf, changed)
		s.workloads = []*watch.Cache[*rollout.Workload]{
			follow(r.leading, watch.From(apps.Deployments(namespace)), workloadOf, changed),
			follow(r.leading, watch.From(apps.StatefulSets(namespace)), workloadOf, changed),
			follow(r.leading, watch.From(apps.DaemonSets(namespace)), workloadOf, changed),
		}
	case !enabled && s.pods != nil:
		s.pods.Stop()
		for _, workloads := range s.workloads {
			workloads.Stop()
		}
		s.pods, s.workloads = nil, nil
	}

	for spec, reader := range s.demands {
		if !slices.ContainsFunc(sidecars, func(o *injection.Sidecar) bool { return o.Spec.Demand == spec }) {
			reader.stop()
			delete(s.demands, spec)
		}
	}
	for _, sidecar := range sidecars {
		if spec := sidecar.Spec.Demand; s.demands[spec] == nil {
			s.demands[spec] = r.newDemandReader(spec, changed)
		}
	}
	if !needed {
		return nil
	}
	return s
}

func follow[T watch.Object, V any](ctx context.Context, client watch.Client, transform func(T) V, changed func()) *watch.Cache[V] {
	return watch.Start(ctx, watch.Source[T, V]{
		Client:    client,
		Transform: func(object T, _ V) V { return transform(object) },
		Changed:   changed,
		Same:      func(a, b V) bool { return reflect.DeepEqual(a, b) },
	})
}

// snapshot is the live pods and workloads of a namespace.
type snapshot struct {
	// workloads are in a fixed order, as messages must be.
	workloads []*rollout.Workload
	pods      map[injection.Owner][]*rollout.Pod
	// strays are the pods of no workload that can be rolled.
	strays []*rollout.Pod
	all    []*rollout.Pod
}

// snapshot also forgets the workloads that have gone.
func (s *site) snapshot(ctx context.Context) (snapshot, error) {
	snap := snapshot{pods: map[injection.Owner][]*rollout.Pod{}}
	if s.pods == nil {
		return snap, nil
	}
	memories := map[types.UID]*memory{}
	for _, workloads := range s.workloads {
		records, err := workloads.Read(ctx)
		if err != nil {
			return snapshot{}, fmt.Errorf("workloads: %w", err)
		}
		byName := func(a, b *rollout.Workload) int { return strings.Compare(a.Name, b.Name) }
		live := slices.DeleteFunc(slices.Collect(maps.Values(records)), func(w *rollout.Workload) bool { return w == nil })
		slices.SortFunc(live, byName)
		for _, w := range live {
			snap.workloads, snap.pods[w.Owner] = append(snap.workloads, w), nil
			memories[w.UID] = cmp.Or(s.memories[w.UID], &memory{})
		}
	}
	s.memories = memories

	pods, err := s.pods.Read(ctx)
	if err != nil {
		return snapshot{}, fmt.Errorf("pods: %w", err)
	}
	for _, pod := range pods {
		if pod == nil {
			continue
		}
		snap.all = append(snap.all, pod)
		if siblings, owned := snap.pods[pod.Owner]; owned {
			snap.pods[pod.Owner] = append(siblings, pod)
		} else {
			snap.strays = append(snap.strays, pod)
		}
	}
	return snap, nil
}
