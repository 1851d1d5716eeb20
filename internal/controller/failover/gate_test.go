package failover

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

// unindexed answers a search with everything.
type unindexed struct{ client.Reader }

func (u unindexed) List(ctx context.Context, into client.ObjectList, _ ...client.ListOption) error {
	return u.Reader.List(ctx, into)
}

func TestGateDoesNotTrustStaleCaches(t *testing.T) {
	r := newRig(t)
	r.controllers.cache = unindexed{r.cache}
	r.claim("share", "plain")
	released, waiting := r.newPod("released", "share"), r.newPod("waiting", "share")
	released.Spec.NodeName, waiting.Spec.NodeName = "", ""
	waiting.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: v1alpha1.GateFencing}}
	r.add(released, waiting)
	stale := released.DeepCopy()
	stale.Spec.SchedulingGates = waiting.Spec.SchedulingGates
	try := func() error {
		gate, err := r.gate(t.Context(), r.cache, "ns", r.nodes.state)
		r.must(err)
		reach, err := reachOf(gate, []*corev1.Pod{waiting})
		r.must(err)
		return r.letThrough(t.Context(), "ns", []*corev1.Pod{waiting}, []*corev1.Pod{stale, waiting}, reach)
	}
	if err := try(); !errors.Is(err, reconcile.ErrStale) || len(r.log) > 0 {
		t.Fatalf("got %v and %v", err, r.log)
	}
	r.must(r.api.Tracker().Delete(corev1.SchemeGroupVersion.WithResource("pods"), "ns", "released"))

	volume := &corev1.PersistentVolume{}
	r.must(r.cache.Get(t.Context(), client.ObjectKey{Name: "share"}, volume))
	r.must(r.cache.Delete(t.Context(), volume))
	r.must(r.cache.Create(t.Context(), &corev1.PersistentVolume{ObjectMeta: podReference("", "share", "").ObjectMeta}))
	if err := try(); !errors.Is(err, reconcile.ErrStale) || len(r.log) > 0 {
		t.Fatalf("with an older volume of that name in the cache, got %v and %v", err, r.log)
	}
	r.must(r.cache.Update(t.Context(), volume))
	if err := try(); err != nil || fmt.Sprint(r.log) != "[FencingGateRemoved]" {
		t.Errorf("with the writer gone, got %v and %v", err, r.log)
	}
}
