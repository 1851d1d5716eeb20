package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/policy/rollout"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// watches are what is kept of a namespace between passes. Only its own pass touches
// them, and none of it is needed for a right decision after a restart.
type watches struct {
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
	dryRun  rollout.DryRun
	written sidecarapi.Stamp
}

// watchesOf starts and stops the watches of a namespace. It returns nil if it needs none.
func (r *reconciler) watchesOf(namespace string, enabled bool, sidecars []*injection.Sidecar) *watches {
	r.mu.Lock()
	w := cmp.Or(r.namespaces[namespace], &watches{demands: map[v1alpha1.SidecarDemand]*demandReader{}})
	needed := enabled || len(sidecars) > 0
	if r.namespaces[namespace] = w; !needed {
		delete(r.namespaces, namespace)
	}
	r.mu.Unlock()

	changed := func() { enqueue(r.queue, namespace) }
	switch {
	case enabled && w.pods == nil:
		w.pods = follow(r.leading, watch.From(r.clientset.CoreV1().Pods(namespace)), rollout.PodOf, changed)
		apps := r.clientset.AppsV1()
		for _, kind := range []watch.Client{watch.From(apps.Deployments(namespace)), watch.From(apps.StatefulSets(namespace)), watch.From(apps.DaemonSets(namespace))} {
			w.workloads = append(w.workloads, follow(r.leading, kind, func(o watch.Object) *rollout.Workload { return rollout.WorkloadOf(o) }, changed))
		}
	case !enabled && w.pods != nil:
		w.pods.Stop()
		for _, kind := range w.workloads {
			kind.Stop()
		}
		w.pods, w.workloads = nil, nil
	}

	for spec, reader := range w.demands {
		if !slices.ContainsFunc(sidecars, func(s *injection.Sidecar) bool { return s.Spec.Demand == spec }) {
			reader.stop()
			delete(w.demands, spec)
		}
	}
	for _, s := range sidecars {
		if spec := s.Spec.Demand; w.demands[spec] == nil {
			w.demands[spec] = r.newDemandReader(spec, changed)
		}
	}
	if !needed {
		return nil
	}
	return w
}

func follow[T watch.Object, V any](ctx context.Context, client watch.Client, transform func(T) *V, changed func()) *watch.Cache[*V] {
	return watch.Start(ctx, watch.Source[T, *V]{
		Client:    client,
		Transform: func(object T, _ *V) *V { return transform(object) },
		Changed:   changed,
		Same:      func(a, b *V) bool { return reflect.DeepEqual(a, b) },
	})
}

// live leaves out the nil items, which are of objects that have ended or are being deleted.
func live[V any](ctx context.Context, cache *watch.Cache[*V]) ([]*V, error) {
	items, err := cache.Read(ctx)
	return slices.DeleteFunc(slices.Collect(maps.Values(items)), func(item *V) bool { return item == nil }), err
}

// snapshot has the workloads in a fixed order, as messages must be. It also forgets those that have gone.
func (w *watches) snapshot(ctx context.Context) (snapshot rollout.Snapshot, err error) {
	if w.pods == nil {
		return snapshot, nil
	}
	memories := map[types.UID]*memory{}
	for _, kind := range w.workloads {
		workloads, err := live(ctx, kind)
		if err != nil {
			return rollout.Snapshot{}, fmt.Errorf("workloads: %w", err)
		}
		slices.SortFunc(workloads, func(a, b *rollout.Workload) int { return cmp.Compare(a.Name, b.Name) })
		snapshot.Workloads = append(snapshot.Workloads, workloads...)
		for _, workload := range workloads {
			memories[workload.UID] = cmp.Or(w.memories[workload.UID], &memory{})
		}
	}
	w.memories = memories
	if snapshot.Pods, err = live(ctx, w.pods); err != nil {
		return rollout.Snapshot{}, fmt.Errorf("pods: %w", err)
	}
	return snapshot, nil
}
