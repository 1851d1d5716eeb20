package sidecar

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/policy/rollout"
)

// The reasons of the conditions.
const (
	reasonServing           = "Serving"
	reasonNoDemand          = "NoDemand"
	reasonIdle              = "Idle"
	reasonListing           = "Listing"
	reasonRollingOut        = "RollingOut"
	reasonNotRunning        = "NotRunning"
	reasonNoPods            = "NoPods"
	reasonRepairDelayed     = "RepairDelayed"
	reasonDryRunFailed      = "TrialFailed"
	reasonDemandKindMissing = "DemandKindMissing"
	reasonDemandUnreadable  = "DemandUnreadable"
	reasonDemandForbidden   = "DemandForbidden"
	reasonExpressionFailed  = "ExpressionFailed"
	reasonNotEnabled        = "NamespaceNotEnabled"
	reasonInjectionRefused  = "InjectionRefused"
	reasonCannotRoll        = "CannotRoll"
	reasonInvalidSpec       = "InvalidSpec"
)

// status sums up the pass for one sidecar. failure is what ended the pass early, if anything.
func (p *pass) status(s *injection.Sidecar, failure error) (v1alpha1.OnDemandSidecarStatus, reconcile.Outcome) {
	var status v1alpha1.OnDemandSidecarStatus
	status.TargetPods, status.RunningPods = p.snapshot.Count(s)
	reading := p.readings[s.Name]
	if tally := reading.tally; tally != nil {
		status.Demand = new(int32(tally.Asking.Count))
		for _, name := range tally.Listed {
			status.Clients = append(status.Clients, v1alpha1.SidecarClient{Namespace: name.Namespace, Name: name.Name, Served: status.RunningPods > 0})
		}
	}

	var problems []reconcile.Outcome
	if failure != nil {
		problems = append(problems, reconcile.Of(failure))
	}
	problems = append(problems, p.targetProblems(s)...)
	if reading.problem != nil {
		problems = append(problems, *reading.problem)
	}
	problems = append(append(problems, p.problems[s.Name]...), p.strayProblems(s)...)
	if len(problems) > 0 {
		return status, reconcile.Worst(problems[0], problems[1:]...)
	}

	outcome := steady(s, &status)
	if lacking := reading.tally.Lacking; lacking.Count > 0 {
		outcome.Message += fmt.Sprintf("; not counted, for lack of a field that the expression reads: %s, such as %s, which has no %q",
			count(lacking.Count, "object"), objectName(lacking.First), lacking.Detail)
	}
	return status, outcome
}

// steady is the outcome when demand is known, and there is nothing to roll.
func steady(s *injection.Sidecar, status *v1alpha1.OnDemandSidecarStatus) reconcile.Outcome {
	kind, running, pods := s.Spec.Demand.Kind, status.RunningPods, status.TargetPods
	switch {
	case !s.Decision.Wanted:
		return reconcile.Ready(reasonNoDemand, "no %s asks for the sidecar", kind)
	case *status.Demand == 0:
		return reconcile.Ready(reasonIdle, "no %s asks for the sidecar, which will be removed at %s",
			kind, s.Decision.IdleSince.Add(removeAfter(s)).UTC().Format(time.RFC3339))
	case pods == 0:
		return reconcile.Waiting(reasonNoPods, "spec.target selects no pod in namespace %s", s.Spec.Target.Namespace)
	case running < pods:
		return reconcile.Waiting(reasonNotRunning, "the sidecar runs in %d of %s; describe those that are not ready", running, count(int(pods), "pod"))
	}
	return reconcile.Ready(reasonServing, "the sidecar runs in %s, for %s", count(int(pods), "pod"), count(int(*status.Demand), kind+" object"))
}

func (p *pass) targetProblems(s *injection.Sidecar) []reconcile.Outcome {
	var problem reconcile.Outcome
	switch {
	case s.Selector == nil:
		problem = reconcile.Stalled(reasonInvalidSpec, "spec.target.selector is malformed, so nothing is added or removed")
	case injection.Exempt(p.name, p.ownNamespace):
		problem = reconcile.Stalled(reasonInvalidSpec, "the pods of namespace %s never pass through KubeStow's webhooks", p.name)
	case p.namespace.Name == "":
		problem = reconcile.Waiting(reasonNotEnabled, "there is no namespace %s; create it with the label %s=enabled", p.name, v1alpha1.LabelSidecars)
	case !p.enabled:
		problem = reconcile.Stalled(reasonNotEnabled, "nothing is added or removed until you run: kubectl label --overwrite namespace %s %s=enabled", p.name, v1alpha1.LabelSidecars)
	default:
		return nil
	}
	return []reconcile.Outcome{problem}
}

// strayProblems reports the pods that are wrong, and that no rollout would put right.
func (p *pass) strayProblems(s *injection.Sidecar) []reconcile.Outcome {
	names := p.snapshot.BeyondRollout(s)
	if len(names) == 0 {
		return nil
	}
	return []reconcile.Outcome{reconcile.Stalled(reasonCannotRoll,
		"no Deployment, StatefulSet or DaemonSet with a selected template would replace %s, such as %s; recreate such pods to add, change or remove the sidecar",
		count(len(names), "pod"), slices.Min(names))}
}

func dryRunOutcome(w *rollout.Workload, f rollout.Failure) reconcile.Outcome {
	if f.Refused {
		return reconcile.Stalled(reasonInjectionRefused, "%s is not rolled, and its new pods go without the sidecar: %s", w.Owner, f.Cause)
	}
	return reconcile.Retrying(reasonDryRunFailed, "%s is not rolled until a dry run of its pod succeeds: %s", w.Owner, f.Cause).After(rollout.RepeatInconclusive)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func objectName(name types.NamespacedName) string {
	if name.Namespace == "" {
		return name.Name
	}
	return name.String()
}
