package cli

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// A podCensus keeps, from one pass over all live pods, those that some check has to judge.
type podCensus struct {
	// rules is nil, and selected empty, if rulesErr is set.
	rules    map[string]governance
	rulesErr error

	// unplaced have gates, or no answer from a scheduler.
	unplaced []*corev1.Pod
	// selected are those of fencing that have a volume to lose.
	selected []*corev1.Pod
	// piraeus has the namespaces in which that HA controller runs.
	piraeus sets.Set[string]
}

func newPodCensus(p *patient) *podCensus {
	c := &podCensus{piraeus: sets.New[string]()}
	c.rules, c.rulesErr = p.governed()
	return c
}

func (c *podCensus) add(pod *corev1.Pod) {
	pod.ManagedFields = nil
	if fencing.IsPiraeusHAController(pod) {
		c.piraeus.Insert(pod.Namespace)
	}
	if pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && schedulerAnswer(pod) == nil {
		c.unplaced = append(c.unplaced, pod)
	}
	if fencing.Selects(c.rules[pod.Namespace].fencing, pod) && len(fencing.Identities(pod)) > 0 {
		c.selected = append(c.selected, pod)
	}
}

func podObject(pod *corev1.Pod) string { return "Pod " + pod.Namespace + "/" + pod.Name }

func examineWaitingPods(e *examination) string {
	census, err := e.pods()
	if !e.read(err) {
		return ""
	}
	for _, pod := range census.unplaced {
		if age := e.now().Sub(pod.CreationTimestamp.Time); age >= e.stuckAfter {
			if why := e.whyStuck(pod, census); why != "" {
				e.found(podObject(pod), "kubectl stow explain "+pod.Name+" -n "+pod.Namespace, "it is %s old, and %s", humanAge(age), why)
			}
		}
	}
	return "none is stuck behind KubeStow's gates or without a scheduler"
}

// whyStuck is empty for a pod whose wait is going well, or is none of KubeStow's business.
func (e *examination) whyStuck(pod *corev1.Pod, census *podCensus) string {
	switch gates := pod.Spec.SchedulingGates; {
	case slices.Contains(gates, corev1.PodSchedulingGate{Name: v1alpha1.GateImport}):
		return e.whyImportGateStays(pod)
	case len(gates) == 1 && fencing.IsGated(pod):
		return "is still behind the gate " + v1alpha1.GateFencing
	case len(gates) > 0:
		return ""
	}
	if !census.rules[pod.Namespace].optedIn {
		if ours, err := e.isOurScheduler(pod.Spec.SchedulerName); !ours {
			e.read(err)
			e.read(census.rulesErr)
			return ""
		}
	}
	return "the scheduler " + pod.Spec.SchedulerName + " has not answered"
}

func (e *examination) whyImportGateStays(pod *corev1.Pod) string {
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
	awaited, err := awaitedImports(pod, own, e.storage)
	if e.read(err) && len(awaited) == 0 {
		return "is still behind the gate " + v1alpha1.GateImport + ", though no Import is unfinished"
	}
	for _, im := range awaited {
		if t := viewTransfer(im); t.State != transferWorking {
			return fmt.Sprintf("waits for Import %s, which is held up: %s", im.Name, t.why(e.now()))
		}
	}
	return ""
}

// eachSelected classifies afresh the selected pods that are wanted, and reports whether it saw them all.
func (e *examination) eachSelected(census *podCensus, wanted func(*corev1.Pod) bool, visit func(*corev1.Pod, fencing.Result)) bool {
	if !e.read(census.rulesErr) {
		return false
	}
	for _, pod := range census.selected {
		if !wanted(pod) {
			continue
		}
		result, err := fencing.Classify(pod, census.rules[pod.Namespace].fencing, e.storage)
		if !e.read(err) {
			return false
		}
		visit(pod, result)
	}
	return true
}

func examineHolds(e *examination) string {
	census, err := e.pods()
	if !e.read(err) {
		return ""
	}
	e.eachSelected(census, func(pod *corev1.Pod) bool { return !fencing.HasHold(pod) }, func(pod *corev1.Pod, result fencing.Result) {
		if result.Action == fencing.Hold {
			fix, _ := howToHold(pod)
			e.found(podObject(pod), fix, "it is %s but has no hold, so a lost node could leave two writers of %s", result.Verdict, fencing.Describe(result.Blamed()))
		}
	})
	return count(len(census.selected), "selected pod") + " with volumes, and no hold is missing"
}

func examinePiraeus(e *examination) string {
	census, err := e.pods()
	if !e.read(err) || len(census.piraeus) == 0 {
		return "no Piraeus HA controller runs"
	}
	profiles, err := e.profiles()
	if !e.read(err) || !slices.ContainsFunc(profiles, func(p v1alpha1.Profile) bool { return p.Spec.Fencing != nil }) {
		return "its HA controller runs, and no Profile has fencing"
	}
	var exposed []string
	exempt := 0
	complete := e.eachSelected(census, func(*corev1.Pod) bool { return true }, func(pod *corev1.Pod, result fencing.Result) {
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
			message += ", among them " + someOf(exposed)
		}
		e.found("the Piraeus HA controller in "+someOf(sets.List(census.piraeus)),
			"set spec.highAvailabilityController.enabled: false in the LinstorCluster, or give selected pods the annotation "+fencing.AnnotationPiraeusIgnore, "%s", message)
	}
	return "its HA controller runs, and the selected pods are exempt from it"
}
