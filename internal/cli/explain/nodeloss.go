package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/nodeloss"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
)

// nodeLoss is what becomes of a pod whose node is lost. What could not be worked out is absent.
type nodeLoss struct {
	Selected *bool            `json:"selected,omitempty"`
	Verdict  v1alpha1.Verdict `json:"verdict,omitempty"`
	Outcome  string           `json:"outcome,omitempty"`
	Volumes  []fencing.Volume `json:"volumes,omitempty"`
	// VerdictAtCreation is from the pod's annotation, which nothing acts on.
	VerdictAtCreation v1alpha1.Verdict `json:"verdictAtCreation,omitempty"`
	NoHold            bool             `json:"noHold,omitempty"`
	// NodeLost is set if its node is unreachable now.
	NodeLost bool     `json:"nodeLost,omitempty"`
	Details  []string `json:"details,omitempty"`

	blamed []fencing.Volume
}

func (x *explainer) explainNodeLoss() {
	loss := &nodeLoss{VerdictAtCreation: v1alpha1.Verdict(x.pod.Annotations[v1alpha1.AnnotationFencing])}
	x.NodeLoss = loss
	result := x.classify(loss)
	if loss.VerdictAtCreation != "" && loss.VerdictAtCreation != loss.Verdict {
		loss.Details = append(loss.Details, "Its verdict was "+string(loss.VerdictAtCreation)+" when it was created.")
	}
	if x.Node != "" {
		x.explainNode(loss, result)
	}
	if loss.NoHold && !loss.NodeLost && x.State != podTerminating {
		x.adviseOnHold()
	}
}

// adviseOnHold gives the command only if the node is seen to be healthy.
func (x *explainer) adviseOnHold() {
	text, byDeleting := nodeloss.HowToHold(x.pod)
	var command string
	if node, _ := x.node(x.Node); byDeleting && (x.Node == "" || node != nil && fencing.ReadyCondition(node).Status == corev1.ConditionTrue) {
		command = x.deletion(x.pod)
	}
	x.advise(output.Sentence(text), command)
}

func (x *explainer) classify(loss *nodeLoss) fencing.Result {
	rules, err := x.rules()
	if !x.read("whether fencing selects it, and its verdict", err) {
		loss.Details = append(loss.Details, "Unless KubeStow fails it over, it is left to Kubernetes, "+describeEviction(x.pod)+".")
		return fencing.Result{}
	}
	selected := fencing.Selects(rules.Fencing(), x.pod)
	if loss.Selected = &selected; !selected {
		loss.Outcome = "left to Kubernetes, " + describeEviction(x.pod)
		loss.Details = append(loss.Details, "Fencing does not apply: "+whyUnselected(x.pod, rules)+".")
	}
	if rules.Missing() {
		x.advise("Create the Profile "+rules.Name+", or correct the namespace's label. Until then new pods are refused, and nothing is failed over. "+output.Sentence(nodeloss.ProfileSwapRisk), "")
	}
	result, err := fencing.Classify(x.pod, cmp.Or(rules.Fencing(), &v1alpha1.Fencing{}), x.storage)
	if !x.read("its volumes, and so its verdict", err) {
		return result
	}
	loss.Verdict, loss.Volumes, loss.blamed = result.Verdict, result.Volumes, result.Blamed()
	evicted := rules.Fencing() != nil && fencing.NeedsEviction(x.pod, result)
	if !selected && !evicted {
		return result
	}
	loss.Outcome = nodeloss.Outcome(result, rules.Fencing(), x.pod)
	switch {
	case result.Action == fencing.Hold && !fencing.HasHold(x.pod):
		loss.NoHold, loss.Outcome = true, "NOT HELD, as it was created without the hold: Kubernetes evicts it, and its volumes may get a second writer"
	case result.Action == fencing.LeaveToKubernetes && !evicted:
		loss.Outcome += ", " + describeEviction(x.pod)
	case result.Action == fencing.FailOver && fencing.Immovable(x.pod) == "" || evicted:
		if dry, err := x.install().ManagerHas("failover-dry-run", "true"); x.read("whether failover is a dry run", err) && dry {
			loss.Outcome = "only reported, as the chart's failover.dryRun is set; without it, " + loss.Outcome
		}
	}
	return result
}

func whyUnselected(pod *corev1.Pod, rules profile.Governing) string {
	switch {
	case fencing.IsMover(pod):
		return "it is one of KubeStow's movers, which their controllers keep to one writer"
	case !rules.OptedIn:
		return "its namespace has not opted in"
	case rules.Missing():
		return "the Profile " + rules.Name + " does not exist"
	case rules.Fencing() == nil:
		return "the Profile has no fencing"
	}
	return "the Profile's podSelector does not select it"
}

func describeEviction(pod *corev1.Pod) string {
	at := slices.IndexFunc(pod.Spec.Tolerations, fencing.ToleratesUnreachable)
	switch {
	case at < 0:
		return "which evicts it at once"
	case fencing.HasHold(pod):
		return "which never evicts it, as it tolerates that"
	}
	return "which evicts it after " + output.Age(time.Duration(*pod.Spec.Tolerations[at].TolerationSeconds)*time.Second)
}

// explainNode adds what is happening if the node is lost already.
func (x *explainer) explainNode(loss *nodeLoss, result fencing.Result) {
	node, err := x.node(x.Node)
	known := x.read("whether its node is reachable", err)
	if known && fencing.StateOfNode(node) == fencing.NodeReporting {
		return
	}
	switch {
	case !known:
	case node == nil:
		loss.NodeLost, loss.Details = true, append(loss.Details, "The Node "+x.Node+" does not exist, so Kubernetes is about to delete the pod unless it is held.")
	case fencing.StateOfNode(node) == fencing.NodeOutOfService:
		loss.Details = append(loss.Details, "Node "+x.Node+" is marked out of service, so the pod counts as stopped.")
		return
	default:
		since := fencing.ReadyCondition(node).LastTransitionTime
		loss.NodeLost, loss.Details = true, append(loss.Details, fmt.Sprintf("Node %s has been unreachable for %s.", x.Node, output.Age(x.now.Sub(since.Time))))
	}
	if said := x.managerSaid("Failover", "Held", "HoldMissing", "LostWithoutHold", "Pinned", "NotMovable", "ProfileNotFound", "WaitingForFinalizers"); said != "" {
		loss.Details = append(loss.Details, said)
	}
	switch {
	case !loss.NodeLost:
	case result.Action == fencing.FailOver && *loss.Selected && fencing.Immovable(x.pod) != "":
		x.advise("Bring node "+x.Node+" back. The pod is not failed over: "+fencing.Immovable(x.pod)+".", "")
	case result.Action == fencing.FailOver && *loss.Selected:
		if down, err := x.install().ManagerDown(); x.read("whether the manager is running", err) && down != "" {
			x.advise("Get the manager running. Nothing is failed over, as "+down+".", "kubectl stow doctor")
		}
		x.advise("If the pod is not failed over, its events say why.", x.kubectl("events --for pod/"+x.Name))
	case result.Action == fencing.LeaveAlone:
		x.advise("Bring node "+x.Node+" back: the pod's storage is there.", "")
	case result.Action == fencing.LeaveToKubernetes:
		x.advise("Bring node "+x.Node+" back, or let Kubernetes replace the pod.", "")
	default:
		// A mover's controller waits for it, and a pod that is never evicted has no replacement.
		unheld := result.Action == fencing.Hold && !*loss.Selected && !fencing.HasHold(x.pod) && !fencing.IsMover(x.pod)
		x.adviseOnLostWriter(x.Node, !unheld)
	}
}
