package sidecar

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/policy/rollout"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// dryRun returns one of the wanted sidecars that select the workload. It makes a
// new one if the last has expired or was made before notBefore.
func (p *pass) dryRun(ctx context.Context, w *rollout.Workload, notBefore time.Time) rollout.DryRun {
	var wanted []*injection.Sidecar
	var specs []string
	for _, s := range p.sidecars {
		if s.Decision.Wanted && s.Selects(w.Labels) {
			wanted, specs = append(wanted, s), append(specs, s.Name, s.Fingerprint)
		}
	}
	if len(wanted) == 0 {
		return rollout.DryRun{}
	}
	last := &p.watches.memories[w.UID].dryRun
	inputs := injection.Digest(specs, w.Template, p.namespace.Labels)
	if last.Inputs != inputs || last.At.Before(notBefore) || !p.now.Before(last.Expires()) {
		*last = rollout.DryRun{Inputs: inputs, At: p.now, Failures: p.tryEach(ctx, w, wanted)}
	}
	p.wakeAt(last.Expires())
	return *last
}

// tryEach adds the sidecars one by one, so that a refusal has one to blame.
func (p *pass) tryEach(ctx context.Context, w *rollout.Workload, sidecars []*injection.Sidecar) map[string]rollout.Failure {
	failures := map[string]rollout.Failure{}
	object, err := p.getWorkload(ctx, w)
	var passed []string
	for _, s := range sidecars {
		if err != nil {
			failures[s.Name] = rollout.Failure{Cause: err.Error()}
		} else if f := p.createPod(ctx, rollout.NextPod(object), passed, s); f != nil {
			failures[s.Name] = *f
		} else {
			passed = append(passed, s.Name)
		}
	}
	return failures
}

func (p *pass) createPod(ctx context.Context, pod *corev1.Pod, others []string, s *injection.Sidecar) *rollout.Failure {
	// The name is fixed because errors quote it, and they end up in status.
	pod.Namespace, pod.Name = p.name, "kubestow-sidecar-trial"
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, sidecarapi.AnnotationDryRun, strings.Join(append(slices.Clip(others), s.Name), ","))
	err := p.client.Create(ctx, pod, client.DryRunAll)
	switch {
	case apierrors.IsAlreadyExists(err):
		return &rollout.Failure{Cause: err.Error() + "; delete that pod"}
	case err != nil:
		// This pod is one more than the workload has, so a full quota may only be passing.
		refused := (apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) && !strings.Contains(err.Error(), "exceeded quota")
		return &rollout.Failure{Cause: err.Error(), Refused: refused}
	case slices.ContainsFunc(injection.InjectedInto(pod), func(i injection.Injected) bool { return i.Name == s.Name }):
		return nil
	}
	if err := s.Inject(pod, p.namespace.Labels); err != nil {
		return &rollout.Failure{Cause: err.Error(), Refused: true}
	}
	return &rollout.Failure{Cause: "the API server did not reach the webhook inject-sidecars.kubestow.io; check the MutatingWebhookConfiguration kubestow"}
}

// getWorkload reads the whole of a workload, provided that it is as recorded.
func (p *pass) getWorkload(ctx context.Context, w *rollout.Workload) (client.Object, error) {
	object := map[string]client.Object{
		injection.KindDeployment:  &appsv1.Deployment{},
		injection.KindStatefulSet: &appsv1.StatefulSet{},
		injection.KindDaemonSet:   &appsv1.DaemonSet{},
	}[w.Kind]
	if err := p.live.Get(ctx, client.ObjectKey{Namespace: p.name, Name: w.Name}, object); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading %s: %w", w.Owner, err)
	}
	if now := rollout.WorkloadOf(object); now == nil || *now != *w {
		return nil, reconcile.ErrStale
	}
	return object, nil
}
