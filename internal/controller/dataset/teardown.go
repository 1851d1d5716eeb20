package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
)

// removalPatience is how long a deleted Dataset waits for agents. Their orders outlive it.
const removalPatience = 5 * time.Minute

// tearDown frees what a Dataset had, and returns a nil outcome once nothing is
// worth waiting for. ds is nil if the object is gone, as when a node that was
// away comes back with a copy.
func (r *reconciler) tearDown(ctx context.Context, uid string, ds *v1alpha1.Dataset, nodes nodeSnapshot) (status v1alpha1.DatasetStatus, wait *reconcile.Outcome, err error) {
	f := &facts{now: time.Now(), deleting: true, halted: true, nodes: nodes.view(uid, nil, &corev1.PodSpec{})}
	var pods []corev1.Pod
	if ds != nil {
		if pods, err = r.listPods(ctx, ds); err != nil {
			return status, nil, err
		}
		// Deletion goes ahead whichever release wrote the record.
		stored, _ := recordOf(ds)
		f.pinned, f.tree = stored.Pinned, stored.Tree
		r.viewPods(ctx, ds, pods, f)
	}
	// The claim first: from then on no new consumer is scheduled.
	consumed, err := r.withdraw(ctx, ds, readerVolume(uid))
	if err != nil {
		return status, nil, fmt.Errorf("deleting the claim: %w", err)
	}
	borrowed, _, err := r.withdrawShared(ctx, uid, "")
	if err != nil {
		return status, nil, err
	}
	consumed = cmp.Or(consumed, borrowed)
	next := decide(f)
	if err := r.deletePods(ctx, pods, next.deletePods); err != nil {
		return status, nil, err
	}
	// A pod on a lost node keeps these claims for long, and that delays nothing else.
	for _, v := range []localVolume{stagingVolume(uid), peerVolume(uid)} {
		if _, err := r.withdraw(ctx, ds, v); err != nil {
			return status, nil, fmt.Errorf("deleting claim %s: %w", v.volume, err)
		}
	}
	if refused := r.nodes.give(ctx, uid, next.orders); len(refused) > 0 {
		return status, nil, errors.New(slices.Min(slices.Collect(maps.Values(refused))))
	}
	status = statusOf(f, &next)
	if consumed != "" {
		return status, new(reconcile.Waiting(reasonDeleting, "waiting until no pod uses claim %s; kubectl describe pvc lists them", consumed)), nil
	}
	// Another namespace's pods keep the copies that they read, but not this Dataset or its namespace.
	shared, err := r.isShared(ctx, uid)
	if err != nil {
		return status, nil, err
	}
	left := slices.DeleteFunc(f.nodes, func(n node) bool {
		return n.order.State == "" && n.copy == nil || !n.up() || !n.reported || shared && n.inUse()
	})
	if ds == nil || len(left) == 0 {
		return status, nil, nil
	}
	if patience := ds.DeletionTimestamp.Add(removalPatience).Sub(f.now); patience > 0 {
		wait = new(reconcile.Waiting(reasonDeleting, "waiting for %d node(s), such as %s, to delete their copies", len(left), left[0].name).After(patience))
	}
	return status, wait, nil
}
