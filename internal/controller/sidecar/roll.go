package sidecar

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/policy/rollout"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// rollAll acts on each workload. The failure of one does not delay the others.
func (p *pass) rollAll(ctx context.Context) error {
	current := sync.OnceValue(func() error { return p.checkCurrent(ctx) })
	pods := p.snapshot.PodsByOwner()
	for _, w := range p.snapshot.Workloads {
		memory := p.watches.memories[w.UID]
		plan := rollout.Decide(w, pods[w.Owner], p.sidecars, memory.written, p.now)
		outcome := reconcile.Waiting(reasonRollingOut, "waiting for the rollout of %s", w.Owner)
		switch plan.Action {
		case rollout.Leave:
			memory.written = sidecarapi.Stamp{}
		case rollout.Await:
		case rollout.GiveUp:
			outcome = reconcile.Stalled(reasonCannotRoll, "%s %s", w.Owner, w.CannotRoll)
		case rollout.BackOff:
			p.wakeAt(plan.NotBefore)
			outcome = reconcile.Waiting(reasonRepairDelayed, "rollouts of %s left pods with the wrong sidecars, and the next is at %s; "+
				"check that every manager replica answers the webhook, and that nothing reverts the annotation %s",
				w.Owner, plan.NotBefore.UTC().Format(time.RFC3339), sidecarapi.AnnotationRollout)
		case rollout.Roll:
			if err := current(); err != nil {
				return err
			}
			err := p.roll(ctx, w, plan)
			if reconcile.IsStale(err) {
				p.wakeAt(p.now.Add(batchDelay))
			} else if err != nil {
				// The sidecar may have been deleted, and have no status to say this in.
				log.FromContext(ctx).Error(err, "Cannot roll a workload", "workload", w.Owner)
				outcome = reconcile.Of(err).After(maxRetry)
				p.wakeAt(p.now.Add(maxRetry))
			}
		}
		for _, name := range plan.Wrong {
			p.note(name, outcome)
		}
	}
	return nil
}

// checkCurrent makes sure that no rollout rests on a cache that is behind.
func (p *pass) checkCurrent(ctx context.Context) error {
	var all v1alpha1.OnDemandSidecarList
	if err := p.live.List(ctx, &all); err != nil {
		return fmt.Errorf("listing OnDemandSidecars: %w", err)
	}
	same := func(a, b *injection.Sidecar) bool { return a.UID == b.UID && a.ResourceVersion == b.ResourceVersion }
	if !slices.EqualFunc(injection.Targeting(p.name, all.Items), p.sidecars, same) {
		return reconcile.ErrStale
	}
	return nil
}

// roll stamps a workload's template, once a new dry run shows that its next pods will be right.
func (p *pass) roll(ctx context.Context, w *rollout.Workload, plan rollout.Plan) error {
	failures := p.dryRun(ctx, w, p.now).Failures
	object, err := p.getWorkload(ctx, w)
	if err != nil {
		return err
	}
	for _, s := range p.sidecars {
		if f, failed := failures[s.Name]; failed && s.Injects(w.Owner, w.Labels) {
			if f.Refused {
				return reconcile.ErrStale // The next pass makes an exception of it.
			}
			return dryRunOutcome(w, f)
		}
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`,
		object.GetResourceVersion(), sidecarapi.AnnotationRollout, plan.Stamp)
	if err := p.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("rolling %s: %w", w.Owner, err)
	}
	p.watches.memories[w.UID].written = plan.Stamp
	cause := "change"
	if plan.Stamp.Repairs > 0 {
		cause = "repair"
	}
	p.rollouts.WithLabelValues(w.Kind, cause).Inc()
	p.events.Eventf(object, nil, corev1.EventTypeNormal, "SidecarRollout", "Roll", "Rolling to %s the OnDemandSidecars in its pods: %.800s", cause, strings.Join(plan.Wrong, ", "))
	return nil
}
