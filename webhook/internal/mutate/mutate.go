// Package mutate changes a new pod, and writes the change as a patch, with no I/O.
// It refuses nothing, so that the rules can list every violation at once.
package mutate

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/webhook/internal/podimport"
)

// Facts are all that Pod needs to know of the cluster.
type Facts struct {
	profile.Facts
	// Spec is the namespace's effective Profile. With none, the pod stays as it is.
	Spec *v1alpha1.ProfileSpec
	// AwaitsImport is set if an Import has yet to fill one of the pod's claims.
	AwaitsImport bool
	// AwaitsSync is set if the pod would write a claim that is under a Sync's lock.
	AwaitsSync bool
	// Fenced is nil for a pod that fencing does not select.
	Fenced *fencing.Result
	// TakesTurn is set if the pod needs the gate of fencing, whether or not it is held.
	TakesTurn bool
}

// Pod injects a pod's import, gates and holds it, and applies its Profile. Called
// again on its own result, it changes nothing.
func Pod(pod *corev1.Pod, facts Facts, mover moverpod.Image) {
	if facts.Spec == nil {
		return
	}
	// The rules report the faults of an import.
	if request, _ := podimport.Parse(pod); request != nil {
		profile.MarkApplied(pod, request.Inject(pod, mover, facts.Spec, facts.Facts)...)
	}
	if facts.AwaitsImport && addGate(pod, v1alpha1.GateImport) {
		profile.MarkApplied(pod, profile.AppliedGate)
	}
	if facts.AwaitsSync && addGate(pod, v1alpha1.GateSync) {
		profile.MarkApplied(pod, profile.AppliedLock)
	}
	// A verdict that the pod came with was forged, or copied with another pod.
	delete(pod.Annotations, v1alpha1.AnnotationFencing)
	if facts.Fenced != nil {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationFencing, string(facts.Fenced.Verdict))
	}
	if facts.Fenced.Held() {
		addGate(pod, v1alpha1.GateFencing)
		fencing.AddHold(pod)
	} else if facts.TakesTurn && addGate(pod, v1alpha1.GateFencing) {
		profile.MarkApplied(pod, profile.AppliedTurn)
	}
	profile.Apply(pod, facts.Spec, facts.Facts)
}

// addGate reports whether it changed the pod. The API server refuses a gate on a pod that has a node.
func addGate(pod *corev1.Pod, name string) bool {
	if pod.Spec.NodeName != "" || podintent.HasGate(pod, name) {
		return false
	}
	pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: name})
	return true
}
