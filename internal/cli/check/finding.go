package check

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/nodeloss"
	"kubestow.io/kubestow/internal/kube/manifest"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// A finding is one workload's verdict. Its JSON is a public format.
type finding struct {
	Kind      string           `json:"kind"`
	Namespace string           `json:"namespace"`
	Name      string           `json:"name"`
	Verdict   v1alpha1.Verdict `json:"verdict"`
	Volumes   []fencing.Volume `json:"volumes"`

	Violations []string `json:"violations,omitempty"`
	// Replicas is for a StatefulSet whose pods differ. Verdict is then the gravest of theirs.
	Replicas []replicaVerdict `json:"replicas,omitempty"`
	// NoHold is for a pod that should be held, and that Kubernetes would evict.
	NoHold     bool `json:"noHold,omitempty"`
	Unselected bool `json:"unselected,omitempty"`
	// NotMovable says why a pod whose storage allows a failover gets none.
	NotMovable string `json:"notMovable,omitempty"`

	blamed  []fencing.Volume
	outcome string
}

type replicaVerdict struct {
	Name    string           `json:"name"`
	Verdict v1alpha1.Verdict `json:"verdict"`
}

func (f *finding) title() string { return workloadName{f.Kind, f.Name}.String() }

// judge gives a workload the gravest verdict of its selected pods, or of all if none is selected.
func (inv *inventory) judge(w manifest.Object, settings *v1alpha1.Fencing) (finding, error) {
	name := nameOfWorkload(w)
	f := finding{Kind: name.kind, Namespace: w.GetNamespace(), Name: name.name, Unselected: !inv.selects(w, settings)}
	if settings == nil {
		settings = &v1alpha1.Fencing{}
	}
	var gravest fencing.Result
	var gravestPod *corev1.Pod
	var violations field.ErrorList
	for pod, storage := range inv.podsOf(w) {
		if !f.Unselected && !fencing.Selects(settings, pod) {
			continue
		}
		result, bindsLate, err := storage.forecast(pod, settings)
		if err != nil {
			return f, err
		}
		if gravest.Verdict == "" || graver(result.Verdict, gravest.Verdict) {
			gravest, gravestPod = result, pod
		}
		f.Replicas = append(f.Replicas, replicaVerdict{pod.Name, result.Verdict})
		if f.Unselected {
			continue
		}
		violations = addNew(violations, violationsOf(w, pod, settings, result))
		if bindsLate && pod.UID == "" {
			// The webhook sees the pod before the scheduler has chosen its volumes.
			early, err := fencing.Classify(pod, settings, storage)
			if err != nil {
				return f, err
			}
			violations = addNew(violations, inTemplate(w, fencing.Violations(pod, settings, early)))
		}
		if result.Action == fencing.Hold && !hasEnded(pod) && (nodeloss.IsExempt(pod.Namespace) || pod.UID != "" && !fencing.HasHold(pod)) {
			f.NoHold = true
		}
	}

	f.Verdict, f.Volumes, f.blamed = gravest.Verdict, gravest.Volumes, gravest.Blamed()
	if !slices.ContainsFunc(f.Replicas, func(r replicaVerdict) bool { return r.Verdict != f.Verdict }) {
		f.Replicas = nil
	}
	for _, v := range violations {
		f.Violations = append(f.Violations, v.Field+": "+v.Detail)
	}
	switch {
	case f.Unselected:
		f.outcome = "not selected: left to Kubernetes"
	case f.NoHold:
		f.outcome = "NOT HELD: it may get a second writer"
	default:
		if f.outcome = nodeloss.Outcome(gravest, settings, gravestPod); gravest.Action == fencing.FailOver {
			f.NotMovable = fencing.Immovable(gravestPod)
		}
	}
	return f, nil
}

func (inv *inventory) selects(w manifest.Object, settings *v1alpha1.Fencing) bool {
	for pod := range inv.podsOf(w) {
		if fencing.Selects(settings, pod) {
			return true
		}
	}
	return false
}

func violationsOf(w manifest.Object, pod *corev1.Pod, settings *v1alpha1.Fencing, result fencing.Result) field.ErrorList {
	errs := inTemplate(w, slices.Concat(fencing.SharedVolumeErrors(pod), fencing.MoverLabelErrors(pod), fencing.Violations(pod, settings, result)))
	switch w := w.(type) {
	case *appsv1.Deployment:
		return append(errs, fencing.DeploymentViolations(&w.Spec, pod, result)...)
	case *appsv1.DaemonSet:
		return append(errs, fencing.DaemonSetViolations(&w.Spec, pod, result)...)
	}
	return errs
}

// inTemplate turns the paths of a pod's fields into those of its workload's.
func inTemplate(w manifest.Object, errs field.ErrorList) field.ErrorList {
	prefix := "spec.template."
	switch nameOfWorkload(w).kind {
	case "Pod":
		prefix = ""
	case "CronJob":
		prefix = "spec.jobTemplate." + prefix
	}
	for _, err := range errs {
		err.Field = prefix + err.Field
	}
	return errs
}

// addNew keeps one violation for each field, as replicas would repeat it.
func addNew(have, more field.ErrorList) field.ErrorList {
	for _, err := range more {
		if !slices.ContainsFunc(have, func(old *field.Error) bool { return old.Field == err.Field }) {
			have = append(have, err)
		}
	}
	return have
}

// covers reports whether a workload's finding says all there is to say of one of its pods.
func (f *finding) covers(pod *finding) bool {
	if pod.NoHold || pod.Unselected != f.Unselected || len(pod.Violations) > 0 && len(f.Violations) == 0 {
		return false
	}
	return f.meets(string(pod.Verdict))
}

// graver reports whether verdict a comes before b in the order in which verdicts match.
func graver(a, b v1alpha1.Verdict) bool {
	return slices.Index(fencing.Verdicts, a) < slices.Index(fencing.Verdicts, b)
}
