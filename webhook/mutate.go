package webhook

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/podintent"
	"kubestow.io/kubestow/internal/profile"
)

const (
	mutateWebhook = "mutate-pods"

	reasonProfileApplied reason = "ProfileApplied"
)

// mutator applies a namespace's Profile to new pods. It refuses nothing, so that
// the validator can list every violation at once.
type mutator struct {
	installation Installation
	lookup       lookup
	counter      admissionCounter
}

// Default implements admission.Defaulter.
func (m *mutator) Default(ctx context.Context, pod *corev1.Pod) error {
	changed, err := m.apply(ctx, pod)
	switch {
	case err != nil:
		m.counter.count(mutateWebhook, resultError, reasonLookupFailed)
		return apierrors.NewInternalError(err)
	case len(changed) > 0:
		m.counter.count(mutateWebhook, resultPatched, reasonProfileApplied)
	default:
		m.counter.count(mutateWebhook, resultAllowed, reasonNone)
	}
	return nil
}

func (m *mutator) apply(ctx context.Context, pod *corev1.Pod) ([]string, error) {
	request, err := admission.RequestFromContext(ctx)
	if err != nil || request.Operation != admissionv1.Create {
		return nil, err
	}
	policy, err := m.lookup.policy(ctx, request.Namespace)
	if err != nil || policy.spec == nil {
		return nil, err
	}

	traits := profile.Traits{Storage: pod.Labels[v1alpha1.LabelReplicaGroup] != "" || podintent.HasDiskNeed(pod)}
	if !traits.Storage && policy.spec.Scheduling.Pods == v1alpha1.PodsStorage && profile.Routable(pod) {
		if traits.Storage, err = m.lookup.hasClaimOf(ctx, request.Namespace, pod, m.installation.StorageClasses); err != nil {
			return nil, err
		}
	}
	return profile.Apply(pod, policy.spec, traits), nil
}
