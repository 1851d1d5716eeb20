package webhook

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const validateWebhook = "validate-pods"

// validator answers with the rules' verdict on a pod.
type validator struct {
	installation Installation
	lookup       lookup
	counter      admissionCounter
}

// ValidateCreate implements admission.Validator.
func (v *validator) ValidateCreate(ctx context.Context, pod *corev1.Pod) (admission.Warnings, error) {
	return v.ValidateUpdate(ctx, nil, pod)
}

// ValidateDelete implements admission.Validator.
func (*validator) ValidateDelete(context.Context, *corev1.Pod) (admission.Warnings, error) {
	return nil, nil
}

// ValidateUpdate implements admission.Validator.
func (v *validator) ValidateUpdate(ctx context.Context, old, pod *corev1.Pod) (admission.Warnings, error) {
	verdict, err := v.judge(ctx, old, pod)
	if err != nil {
		v.counter.count(validateWebhook, resultError, reasonLookupFailed)
		return nil, apierrors.NewInternalError(err)
	}
	v.counter.count(validateWebhook, verdict.result, verdict.reason)
	if verdict.result == resultDenied {
		return verdict.warnings, apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, pod.Name, verdict.violations)
	}
	return verdict.warnings, nil
}

func (v *validator) judge(ctx context.Context, old, pod *corev1.Pod) (verdict, error) {
	policy, err := v.lookup.policy(ctx, pod.Namespace)
	if err != nil {
		return verdict{}, err
	}
	s := subject{pod: pod, old: old, policy: policy, installation: &v.installation}
	first := evaluate(s)
	if !first.deniedByLimit {
		return first, nil
	}
	// Someone who has just raised a limit retries at once, ahead of the cache.
	if s.policy, err = readPolicy(ctx, v.lookup.live, pod.Namespace); err != nil {
		return verdict{}, err
	}
	return evaluate(s), nil
}
