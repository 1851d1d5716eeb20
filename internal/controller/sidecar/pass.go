package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/demand"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/policy/rollout"
)

const (
	// listingPatience saves a restart from showing in every object's status.
	listingPatience = 3 * time.Second
	// maxExceptions bounds the decision's size. Past it, no workload gets the sidecar.
	maxExceptions = 200
)

// pass is one look at a namespace.
type pass struct {
	*reconciler
	name string
	// namespace is empty if there is none of that name.
	namespace *corev1.Namespace
	enabled   bool
	site      *site
	sidecars  []*injection.Sidecar

	now time.Time
	snapshot
	// readings and problems are by the name of the sidecar.
	readings map[string]reading
	problems map[string][]reconcile.Outcome
	wake     time.Duration
}

func (p *pass) run(ctx context.Context) (ctrl.Result, error) {
	p.readings, p.problems = map[string]reading{}, map[string][]reconcile.Outcome{}
	err := cmp.Or(p.observe(ctx), p.checkDecisions())
	if err == nil {
		for _, s := range p.sidecars {
			p.want(ctx, s)
		}
		err = p.decide(ctx)
	}
	if err == nil {
		err = p.rollAll(ctx)
	}
	if reconcile.IsStale(err) {
		return ctrl.Result{RequeueAfter: batchDelay}, nil
	}

	var errs []error
	if err != nil && reconcile.Of(err).State == reconcile.StateRetrying {
		errs = append(errs, err)
	}
	for _, s := range p.sidecars {
		status, outcome := p.status(s, err)
		result, err := reconcile.Report(ctx, p.reporter, s.OnDemandSidecar, s.Status, status, outcome)
		p.wake, errs = reconcile.Sooner(p.wake, result.RequeueAfter), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: p.wake}, nil
}

// checkDecisions stops the whole namespace, as a roll for any sidecar would drop one that the webhook cannot read.
func (p *pass) checkDecisions() error {
	for _, s := range p.sidecars {
		if err := s.CheckDecision(); err != nil {
			return reconcile.Stalled(attempts.ReasonUnknownVersion, "OnDemandSidecar %s: %v", s.Name, err)
		}
	}
	return nil
}

func (p *pass) wakeAt(t time.Time) {
	p.wake = reconcile.Sooner(p.wake, max(t.Sub(p.now), time.Millisecond))
}

func (p *pass) note(sidecar string, problem reconcile.Outcome) {
	p.problems[sidecar] = append(p.problems[sidecar], problem)
}

func (p *pass) observe(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, listingPatience)
	defer cancel()
	p.snapshot, err = p.site.snapshot(ctx)
	for spec, reader := range p.site.demands {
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
		last.Wanted = slices.ContainsFunc(p.all, func(pod *rollout.Pod) bool {
			_, has := pod.Sidecar(s.Name)
			return has
		})
	}
	next := last.Next(p.readings[s.Name].level, removeAfter(s), p.now)
	if last.Wanted && !next.Wanted {
		p.readings[s.Name] = p.site.demands[s.Spec.Demand].confirm(ctx)
		next = last.Next(p.readings[s.Name].level, removeAfter(s), p.now)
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
	trials := make([]trial, len(p.workloads))
	for i, w := range p.workloads {
		trials[i] = p.try(ctx, w, time.Time{})
	}
	for _, s := range p.sidecars {
		next := injection.Decision{Want: s.Decision.Want}
		for i, w := range p.workloads {
			f, failed := trials[i].failures[s.Name]
			if !failed {
				continue
			}
			// A trial that proves nothing leaves things as they were.
			if f.refused || !s.Injects(w.Owner, w.Labels) {
				next.Except = append(next.Except, w.Owner)
				p.note(s.Name, trialOutcome(w, f))
			}
		}
		if len(next.Except) > maxExceptions {
			next.Except = nil
		} else if next.Wanted && p.enabled {
			next.Approved = s.Fingerprint
		}
		if err := p.record(ctx, s, next); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) record(ctx context.Context, s *injection.Sidecar, decision injection.Decision) error {
	s.Decision = decision
	if s.Annotations[injection.AnnotationDecision] == decision.String() {
		return nil
	}
	patch := client.MergeFromWithOptions(s.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, injection.AnnotationDecision, decision.String())
	err := p.client.Patch(ctx, s.OnDemandSidecar, patch)
	if apierrors.IsNotFound(err) {
		return reconcile.ErrStale
	} else if err != nil {
		return fmt.Errorf("recording the decision on %s: %w", s.Name, err)
	}
	return nil
}
