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
)

// A trial is repeated, as policies and quotas that are not watched may change.
const (
	retryPassed       = 5 * time.Minute
	retryRefused      = 30 * time.Second
	retryInconclusive = 5 * time.Second
)

// trial is what came of creating a workload's next pod in a dry run. That meets
// validation, Pod Security, quotas and every webhook, ours too, as a real pod would.
type trial struct {
	// inputs is a digest of all that is known to bear on it.
	inputs string
	at     time.Time
	// failures are by the name of the sidecar.
	failures map[string]failure
}

type failure struct {
	cause string
	// refused means that the sidecar cannot be in that pod. Otherwise the trial proves nothing.
	refused bool
}

func (t trial) expires() time.Time {
	life := retryPassed
	for _, f := range t.failures {
		if life = min(life, retryRefused); !f.refused {
			life = retryInconclusive
		}
	}
	return t.at.Add(life)
}

// try returns a trial of the wanted sidecars that select the workload. It makes a
// new one if the last has expired or was made before notBefore.
func (p *pass) try(ctx context.Context, w *rollout.Workload, notBefore time.Time) trial {
	var wanted []*injection.Sidecar
	var specs []string
	for _, s := range p.sidecars {
		if s.Decision.Wanted && s.Selects(w.Labels) {
			wanted, specs = append(wanted, s), append(specs, s.Name, s.Fingerprint)
		}
	}
	if len(wanted) == 0 {
		return trial{}
	}
	t := &p.site.memories[w.UID].trial
	inputs := injection.Digest(specs, w.Template, p.namespace.Labels)
	if t.inputs != inputs || t.at.Before(notBefore) || !p.now.Before(t.expires()) {
		*t = trial{inputs: inputs, at: p.now, failures: p.tryEach(ctx, w, wanted)}
	}
	p.wakeAt(t.expires())
	return *t
}

// tryEach adds the sidecars one by one, so that a refusal has one to blame.
func (p *pass) tryEach(ctx context.Context, w *rollout.Workload, sidecars []*injection.Sidecar) map[string]failure {
	failures := map[string]failure{}
	object, err := p.getWorkload(ctx, w)
	var passed []string
	for _, s := range sidecars {
		if err != nil {
			failures[s.Name] = failure{cause: err.Error()}
		} else if f := p.dryRun(ctx, rollout.NextPod(object), passed, s); f != nil {
			failures[s.Name] = *f
		} else {
			passed = append(passed, s.Name)
		}
	}
	return failures
}

func (p *pass) dryRun(ctx context.Context, pod *corev1.Pod, others []string, s *injection.Sidecar) *failure {
	// The name is fixed because errors quote it, and they end up in status.
	pod.Namespace, pod.Name = p.name, "kubestow-sidecar-trial"
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, injection.AnnotationTrial, strings.Join(append(slices.Clip(others), s.Name), ","))
	err := p.client.Create(ctx, pod, client.DryRunAll)
	switch {
	case apierrors.IsAlreadyExists(err):
		return &failure{cause: err.Error() + "; delete that pod"}
	case err != nil:
		// A trial pod is one more than the workload has, so a full quota may only be passing.
		refused := (apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) && !strings.Contains(err.Error(), "exceeded quota")
		return &failure{cause: err.Error(), refused: refused}
	case slices.ContainsFunc(injection.InjectedInto(pod), func(i injection.Injected) bool { return i.Name == s.Name }):
		return nil
	}
	if err := s.Inject(pod, p.namespace.Labels); err != nil {
		return &failure{cause: err.Error(), refused: true}
	}
	return &failure{cause: "the API server did not reach the webhook inject-sidecars.kubestow.io; check the MutatingWebhookConfiguration kubestow"}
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
