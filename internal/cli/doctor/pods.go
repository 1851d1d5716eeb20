package doctor

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/nodeloss"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/pending"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
)

// A podSelection keeps, from one pass over all live pods, those that some check has to judge.
type podSelection struct {
	// rules is nil, and selected empty, if rulesErr is set.
	rules    map[string]profile.Governing
	rulesErr error

	// unplaced have gates, or no answer from a scheduler.
	unplaced []*corev1.Pod
	// selected are those of fencing that have a volume to lose.
	selected []*corev1.Pod
	// piraeus has the namespaces in which that HA controller runs.
	piraeus sets.Set[string]
}

func newPodSelection(r *reader) *podSelection {
	c := &podSelection{piraeus: sets.New[string]()}
	c.rules, c.rulesErr = r.namespaceRules()
	return c
}

func (c *podSelection) add(pod *corev1.Pod) {
	pod.ManagedFields = nil
	if fencing.IsPiraeusHAController(pod) {
		c.piraeus.Insert(pod.Namespace)
	}
	if pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && pending.SchedulerAnswer(pod) == nil {
		c.unplaced = append(c.unplaced, pod)
	}
	if fencing.Selects(c.rules[pod.Namespace].Fencing(), pod) && len(fencing.Identities(pod)) > 0 {
		c.selected = append(c.selected, pod)
	}
}

func podObject(pod *corev1.Pod) string { return "Pod " + pod.Namespace + "/" + pod.Name }

func checkWaitingPods(e *evaluation) string {
	pods, err := e.pods()
	if !e.read(err) {
		return ""
	}
	for _, pod := range pods.unplaced {
		if age := e.now().Sub(pod.CreationTimestamp.Time); age >= e.stuckAfter {
			if why := e.whyStuck(pod, pods); why != "" {
				e.found(podObject(pod), "kubectl stow explain "+pod.Name+" -n "+pod.Namespace, "it is %s old, and %s", output.Age(age), why)
			}
		}
	}
	return "none is stuck behind KubeStow's gates or without a scheduler"
}

// whyStuck is empty for a pod whose wait is going well, or is none of KubeStow's business.
func (e *evaluation) whyStuck(pod *corev1.Pod, pods *podSelection) string {
	switch gates := pod.Spec.SchedulingGates; {
	case slices.Contains(gates, corev1.PodSchedulingGate{Name: v1alpha1.GateImport}):
		return e.whyImportGateStays(pod)
	case len(gates) == 1 && fencing.IsGated(pod):
		return "is still behind the gate " + v1alpha1.GateFencing
	case len(gates) > 0:
		return ""
	}
	if !pods.rules[pod.Namespace].OptedIn {
		if ours, err := e.IsOurScheduler(pod.Spec.SchedulerName); !ours {
			e.read(err)
			e.read(pods.rulesErr)
			return ""
		}
	}
	return "the scheduler " + pod.Spec.SchedulerName + " has not answered"
}

func (e *evaluation) whyImportGateStays(pod *corev1.Pod) string {
	all, err := e.imports()
	if !e.read(err) {
		return ""
	}
	var own []v1alpha1.Import
	for i := range all {
		if all[i].Namespace == pod.Namespace {
			own = append(own, all[i])
		}
	}
	awaited, err := pending.AwaitedImports(pod, own, e.storage)
	if e.read(err) && len(awaited) == 0 {
		return "is still behind the gate " + v1alpha1.GateImport + ", though no Import is unfinished"
	}
	for _, im := range awaited {
		if t := transfer.StatusOf(im); t.State != transfer.Working {
			return fmt.Sprintf("waits for Import %s, which is blocked: %s", im.Name, t.Why(e.now()))
		}
	}
	return ""
}

// eachSelected classifies afresh the selected pods that are wanted, and reports whether it saw them all.
func (e *evaluation) eachSelected(pods *podSelection, wanted func(*corev1.Pod) bool, visit func(*corev1.Pod, fencing.Result)) bool {
	if !e.read(pods.rulesErr) {
		return false
	}
	for _, pod := range pods.selected {
		if !wanted(pod) {
			continue
		}
		result, err := fencing.Classify(pod, pods.rules[pod.Namespace].Fencing(), e.storage)
		if !e.read(err) {
			return false
		}
		visit(pod, result)
	}
	return true
}

func checkHolds(e *evaluation) string {
	pods, err := e.pods()
	if !e.read(err) {
		return ""
	}
	e.eachSelected(pods, func(pod *corev1.Pod) bool { return !fencing.HasHold(pod) }, func(pod *corev1.Pod, result fencing.Result) {
		if result.Action == fencing.Hold {
			fix, _ := nodeloss.HowToHold(pod)
			e.found(podObject(pod), fix, "it is %s but has no hold, so a lost node could leave two writers of %s", result.Verdict, fencing.Describe(result.Blamed()))
		}
	})
	return output.Count(len(pods.selected), "selected pod") + " with volumes, and no hold is missing"
}

func checkPiraeus(e *evaluation) string {
	pods, err := e.pods()
	if !e.read(err) || len(pods.piraeus) == 0 {
		return "no Piraeus HA controller runs"
	}
	profiles, err := e.profiles()
	if !e.read(err) || !slices.ContainsFunc(profiles, func(p v1alpha1.Profile) bool { return p.Spec.Fencing != nil }) {
		return "its HA controller runs, and no Profile has fencing"
	}
	var exposed []string
	exempt := 0
	complete := e.eachSelected(pods, func(*corev1.Pod) bool { return true }, func(pod *corev1.Pod, result fencing.Result) {
		if fencing.PiraeusWouldAct(pod, result) {
			exposed = append(exposed, pod.Namespace+"/"+pod.Name)
		} else if _, has := pod.Annotations[fencing.AnnotationPiraeusIgnore]; has {
			exempt++
		}
	})
	// Exempt pods show that the admin has chosen to run both.
	if len(exposed) > 0 || complete && exempt == 0 {
		message := "it fails pods over whatever their verdict"
		if len(exposed) > 0 {
			message += ", among them " + output.SomeOf(exposed)
		}
		e.found("the Piraeus HA controller in "+output.SomeOf(sets.List(pods.piraeus)),
			"set spec.highAvailabilityController.enabled: false in the LinstorCluster, or give selected pods the annotation "+fencing.AnnotationPiraeusIgnore, "%s", message)
	}
	return "its HA controller runs, and the selected pods are exempt from it"
}
