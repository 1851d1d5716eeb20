package profile

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Facts are what Apply must know of the cluster. NeedsOf says which of them matter to a pod.
type Facts struct {
	// PoolClaim is set if the pod has a claim of a pool's storage class.
	PoolClaim bool
	// PriorityClasses are the cluster's. One that is not among them is never set.
	PriorityClasses []schedulingv1.PriorityClass
	// LimitRanges are those of the pod's namespace.
	LimitRanges []corev1.LimitRange
}

// Needs names the Facts that can change what Apply does.
type Needs struct {
	PoolClaim bool
	// PriorityClass is the class that the pod may be given, if any.
	PriorityClass string
	LimitRanges   bool
}

// NeedsOf spares a caller from looking up what Apply would not read.
func NeedsOf(pod *corev1.Pod, spec *v1alpha1.ProfileSpec) Needs {
	part := partOf(pod, spec)
	needs := Needs{PoolClaim: spec.Scheduling.Pods == v1alpha1.PodsStorage && routable(pod) && !declaresStorage(pod, part)}
	if own := part.settings; own != nil {
		needs.LimitRanges = own.Resources != v1alpha1.Resources{}
		if pod.Spec.PriorityClassName != own.PriorityClassName {
			needs.PriorityClass = own.PriorityClassName
		}
	}
	return needs
}

// target is a pod that is being changed, and all that decides how.
type target struct {
	pod   *corev1.Pod
	spec  *v1alpha1.ProfileSpec
	facts Facts
	part
}

// A setting changes one thing about a pod and reports whether it did. Applied
// to its own result, it changes nothing.
type setting struct {
	name      string
	needsRole bool
	apply     func(*target) bool
}

var settings = []setting{
	{"schedulerName", false, route},
	{"imagePullPolicy", true, eachWorker(overridePullPolicy)},
	{"priorityClassName", true, defaultPriority},
	{"resources", true, eachWorker(defaultResources)},
	{"tolerations", true, addTolerations},
	{"nodeSelector", true, addNodeSelector},
	{"env", true, eachWorker(addEnv)},
}

// Apply changes a new pod as an effective Profile asks, and lists the changes in
// the annotation kubestow.io/applied. It returns those that this call made. The
// pod may or may not have been through the API server's defaults, and ends up
// sharing no memory with spec or facts.
func Apply(pod *corev1.Pod, spec *v1alpha1.ProfileSpec, facts Facts) []string {
	t := &target{pod, spec, facts, partOf(pod, spec)}
	var changed []string
	for _, s := range settings {
		if (!s.needsRole || t.settings != nil) && s.apply(t) {
			changed = append(changed, s.name)
		}
	}
	MarkApplied(pod, changed...)
	return changed
}

// The changes that the webhook makes beside Apply, as kubestow.io/applied names them.
const (
	AppliedImport  = "import"
	AppliedFSGroup = "fsGroup"
	AppliedGate    = "schedulingGates"
	AppliedLock    = "lock"
	AppliedHold    = "hold"
	AppliedTurn    = "turn"
)

// MarkApplied adds changes to the annotation kubestow.io/applied.
func MarkApplied(pod *corev1.Pod, changed ...string) {
	if len(changed) == 0 {
		return
	}
	// The webhook can be called twice for one pod, so earlier entries stay.
	earlier := strings.Split(pod.Annotations[v1alpha1.AnnotationApplied], ",")
	var applied []string
	keep := func(name string) {
		if slices.Contains(changed, name) || slices.Contains(earlier, name) {
			applied = append(applied, name)
		}
	}
	for _, s := range settings {
		keep(s.name)
	}
	for _, name := range [...]string{AppliedImport, AppliedFSGroup, AppliedGate, AppliedLock, AppliedHold, AppliedTurn} {
		keep(name)
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationApplied, strings.Join(applied, ","))
}

func eachWorker(apply func(*target, *corev1.Container) bool) func(*target) bool {
	return func(t *target) (changed bool) {
		for _, containers := range [...][]corev1.Container{t.pod.Spec.InitContainers, t.pod.Spec.Containers} {
			for i := range containers {
				if c := &containers[i]; t.works(t.pod, c) && apply(t, c) {
					changed = true
				}
			}
		}
		return changed
	}
}

// overridePullPolicy cannot be a default, as the API server has filled the field
// in. Never stays: it means that the image is on the node and nowhere else.
func overridePullPolicy(t *target, c *corev1.Container) bool {
	want := t.settings.ImagePullPolicy
	if want == "" || c.ImagePullPolicy == want || c.ImagePullPolicy == corev1.PullNever {
		return false
	}
	c.ImagePullPolicy = want
	return true
}

func clonePointer[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
