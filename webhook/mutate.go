package webhook

import (
	"context"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

const reasonProfileApplied reason = "ProfileApplied"

// mutator applies a namespace's Profile to new pods, injects their imports, and gates
// and holds them. It refuses nothing, so that the validator can list every violation at once.
type mutator struct {
	installation Installation
	lookup       lookup
	counter      admissionCounter
}

func (m *mutator) handle(ctx context.Context, request *podRequest) admission.Response {
	patch, err := m.patch(ctx, request)
	if err != nil {
		m.counter.count(request.webhook, resultError, reasonLookupFailed)
		return admission.Errored(http.StatusInternalServerError, err)
	}
	if len(patch) == 0 {
		m.counter.count(request.webhook, resultAllowed, reasonNone)
		return admission.Allowed("")
	}
	m.counter.count(request.webhook, resultPatched, reasonProfileApplied)
	return admission.Patched("", patch...)
}

func (m *mutator) patch(ctx context.Context, request *podRequest) (podPatch, error) {
	if request.old != nil {
		return nil, nil
	}
	pod := request.pod
	policy, err := m.lookup.policyFor(ctx, pod)
	if err != nil || policy.spec == nil {
		return nil, err
	}
	// The validator reports the faults of an import.
	wanted, _ := parseImport(pod)
	needs := profile.NeedsOf(pod, policy.spec)
	needs.LimitRanges = needs.LimitRanges || wanted != nil
	facts, err := m.facts(ctx, pod.Namespace, pod, needs)
	if err != nil {
		return nil, err
	}

	var patch podPatch
	var added []string
	if wanted != nil {
		added = wanted.inject(pod, &patch, m.installation.MoverImage, policy.spec, facts)
	}
	// The API server refuses a gate on a pod that has a node.
	if pod.Spec.NodeName == "" && !isGated(pod) {
		awaited, err := m.lookup.awaited(ctx, pod)
		if err != nil {
			return nil, err
		}
		if gates := &pod.Spec.SchedulingGates; awaited != nil {
			insertItem(&patch, "/spec/schedulingGates", gates, len(*gates), corev1.PodSchedulingGate{Name: v1alpha1.GateImport})
			added = append(added, profile.AppliedGate)
		}
	}
	// After the import, whose container writes a volume that the others may only read.
	fenced, err := m.lookup.classify(ctx, pod, policy.spec.Fencing, nil)
	if err != nil {
		return nil, err
	}
	recordVerdict(pod, &patch, fenced)
	if isHeld(fenced) && hold(pod, &patch) {
		added = append(added, profile.AppliedHold)
	}

	before := pod.DeepCopy()
	profile.MarkApplied(pod, added...)
	if changed := profile.Apply(pod, policy.spec, facts); len(changed)+len(added) > 0 {
		patch.diffPod(before, pod, request.bare)
	}
	return patch, nil
}

func (m *mutator) facts(ctx context.Context, namespace string, pod *corev1.Pod, needs profile.Needs) (facts profile.Facts, err error) {
	if needs.PoolClaim {
		if facts.PoolClaim, err = m.lookup.hasClaimOf(ctx, namespace, pod, m.installation.StorageClasses); err != nil {
			return facts, err
		}
	}
	if needs.LimitRanges {
		if facts.LimitRanges, err = m.lookup.limitRanges(ctx, namespace, profile.HasLimitRangeDefaults(pod)); err != nil {
			return facts, fmt.Errorf("listing LimitRanges: %w", err)
		}
	}
	facts.PriorityClasses, err = m.lookup.priorityClasses(ctx, needs.PriorityClass)
	return facts, err
}
