package sidecar

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/demand"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/policy/rollout"
	"kubestow.io/kubestow/internal/protocol/record"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// listingPatience saves a restart from showing in every object's status.
const listingPatience = 3 * time.Second

// pass is one look at a namespace.
type pass struct {
	*reconciler
	name string
	// namespace is empty if there is none of that name.
	namespace *corev1.Namespace
	enabled   bool
	watches   *watches
	sidecars  []*injection.Sidecar

	now      time.Time
	snapshot rollout.Snapshot
	// readings and problems are by the name of the sidecar.
	readings map[string]reading
	problems map[string][]reconcile.Outcome
	wake     time.Duration
}

// Reconcile makes one pass over the namespace that the request names.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	namespace := &corev1.Namespace{}
	if err := r.client.Get(ctx, request.NamespacedName, namespace); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	var all v1alpha1.OnDemandSidecarList
	if err := r.client.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, err
	}
	p := &pass{reconciler: r, name: request.Name, namespace: namespace, sidecars: injection.Targeting(request.Name, all.Items)}
	for _, s := range p.sidecars {
		s.OnDemandSidecar = s.DeepCopy()
	}
	p.enabled = injection.Enabled(namespace.Labels) && !injection.Exempt(request.Name, r.ownNamespace)
	if p.watches = r.watchesOf(request.Name, p.enabled, p.sidecars); p.watches == nil {
		return ctrl.Result{}, nil
	}
	p.readings, p.problems = map[string]reading{}, map[string][]reconcile.Outcome{}
	err := p.run(ctx)
	if reconcile.IsStale(err) {
		return ctrl.Result{RequeueAfter: batchDelay}, nil
	}
	return p.report(ctx, err)
}

func (p *pass) run(ctx context.Context) error {
	if err := p.observe(ctx); err != nil {
		return err
	}
	for _, s := range p.sidecars {
		// The whole namespace stops, as a roll for any sidecar would drop one that the webhook cannot read.
		if s.UnknownVersion != nil {
			return reconcile.Stalled(record.ReasonUnknownVersion, "OnDemandSidecar %s: %v", s.Name, s.UnknownVersion)
		}
	}
	for _, s := range p.sidecars {
		p.want(ctx, s)
	}
	if err := p.decide(ctx); err != nil {
		return err
	}
	return p.rollAll(ctx)
}

func (p *pass) observe(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, listingPatience)
	defer cancel()
	p.snapshot, err = p.watches.snapshot(ctx)
	for spec, reader := range p.watches.demands {
		shared := reader.read(ctx)
		for _, s := range p.sidecars {
			if s.Spec.Demand == spec {
				p.readings[s.Name] = shared
			}
		}
	}
	p.now = time.Now()
	if errors.Is(err, watch.ErrListing) {
		return reconcile.Waiting(reasonListing, "still listing the pods and workloads of namespace %s", p.name)
	}
	return err
}

// want moves a sidecar's timer on.
func (p *pass) want(ctx context.Context, s *injection.Sidecar) {
	last := s.Decision.Want
	if !s.Decided {
		// Replacing the object drops its annotations, which must not cut the wait short.
		last.Wanted = p.snapshot.Carries(s)
	}
	next := demand.Next(last, p.readings[s.Name].level, removeAfter(s), p.now)
	if last.Wanted && !next.Wanted {
		p.readings[s.Name] = p.watches.demands[s.Spec.Demand].confirm(ctx)
		next = demand.Next(last, p.readings[s.Name].level, removeAfter(s), p.now)
	}
	if s.Decision.Want = next; !next.IdleSince.IsZero() && p.readings[s.Name].level == demand.None {
		p.wakeAt(next.IdleSince.Add(removeAfter(s)))
	}
}

func removeAfter(s *injection.Sidecar) time.Duration {
	if s.Spec.RemoveAfter == nil {
		return 0 // The schema's default keeps this from happening.
	}
	return s.Spec.RemoveAfter.Duration
}

// decide tries the wanted sidecars on their workloads, and tells the webhook where to inject them.
func (p *pass) decide(ctx context.Context) error {
	dryRuns := map[*rollout.Workload]rollout.DryRun{}
	for _, w := range p.snapshot.Workloads {
		dryRuns[w] = p.dryRun(ctx, w, time.Time{})
	}
	for _, s := range p.sidecars {
		next, excepted := rollout.Approve(s, p.snapshot.Workloads, dryRuns, p.enabled)
		for _, w := range excepted {
			p.note(s.Name, dryRunOutcome(w, dryRuns[w].Failures[s.Name]))
		}
		if err := p.store(ctx, s, next); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) store(ctx context.Context, s *injection.Sidecar, decision sidecarapi.Decision) error {
	s.Decision = decision
	text := sidecarapi.DecisionCodec.Encode(decision)
	if s.Annotations[sidecarapi.AnnotationDecision] == text {
		return nil
	}
	patch := client.MergeFromWithOptions(s.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, sidecarapi.AnnotationDecision, text)
	err := p.client.Patch(ctx, s.OnDemandSidecar, patch)
	if apierrors.IsNotFound(err) {
		return reconcile.ErrStale
	} else if err != nil {
		return fmt.Errorf("recording the decision on %s: %w", s.Name, err)
	}
	return nil
}

// report writes the status of each sidecar. failure is what ended the pass early, if anything.
func (p *pass) report(ctx context.Context, failure error) (ctrl.Result, error) {
	var errs []error
	if failure != nil && reconcile.Of(failure).State == reconcile.StateRetrying {
		errs = append(errs, failure)
	}
	for _, s := range p.sidecars {
		status, outcome := p.status(s, failure)
		result, err := reconcile.Report(ctx, p.reporter, s.OnDemandSidecar, s.Status, status, outcome)
		p.wake, errs = reconcile.Sooner(p.wake, result.RequeueAfter), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: p.wake}, nil
}

func (p *pass) wakeAt(t time.Time) {
	p.wake = reconcile.Sooner(p.wake, max(t.Sub(p.now), time.Millisecond))
}

func (p *pass) note(sidecar string, problem reconcile.Outcome) {
	p.problems[sidecar] = append(p.problems[sidecar], problem)
}
