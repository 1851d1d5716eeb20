package webhook

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/internal/policy/profile"
)

// validator answers with the rules' verdict on a pod.
type validator struct {
	installation Installation
	lookup       lookup
	counter      admissionCounter
}

func (v *validator) handle(ctx context.Context, request *podRequest) admission.Response {
	s := subject{pod: request.pod, old: request.old}
	verdict, err := v.judge(ctx, s)
	if err != nil {
		v.counter.count(request.webhook, resultError, reasonLookupFailed)
		return admission.Errored(http.StatusInternalServerError, err)
	}
	v.counter.count(request.webhook, verdict.result, verdict.reason)
	response := admission.Allowed("")
	if verdict.result == resultDenied {
		response.Allowed = false
		response.Result = &apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, s.pod.Name, verdict.violations).ErrStatus
	}
	return response.WithWarnings(verdict.warnings...)
}

// judge completes a subject that has only its pods, and evaluates it.
func (v *validator) judge(ctx context.Context, s subject) (verdict, error) {
	policy, err := v.lookup.policyFor(ctx, s.pod)
	if err != nil {
		return verdict{}, err
	}
	if s.template == "" && policy.spec != nil {
		if s.awaited, err = v.lookup.evaded(ctx, s.pod, s.old); err != nil {
			return verdict{}, err
		}
	}
	first, err := v.judgeUnder(ctx, s, policy)
	if err != nil || !first.deniedByLimit {
		return first, err
	}
	// Someone who has just raised a limit retries at once, ahead of the cache.
	if policy, err = readPolicy(ctx, v.lookup.live, s.pod.Namespace); err != nil {
		return verdict{}, err
	}
	return v.judgeUnder(ctx, s, policy)
}

func (v *validator) judgeUnder(ctx context.Context, s subject, policy policy) (_ verdict, err error) {
	s.policy, s.installation = policy, &v.installation
	if policy.spec == nil {
		return evaluate(s), nil
	}
	if err := v.addFencing(ctx, &s); err != nil {
		return verdict{}, err
	}
	if s.old != nil {
		return evaluate(s), nil
	}
	if s.facts.PriorityClasses, err = v.lookup.priorityClasses(ctx, profile.NeedsOf(s.pod, policy.spec).PriorityClass); err != nil {
		return verdict{}, err
	}
	if s.template != "" {
		s.pod = s.pod.DeepCopy()
		profile.Apply(s.pod, policy.spec, s.facts)
	}
	return evaluate(s), nil
}
