package scaleup

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/policy/podintent"
)

// An Autoscaler needs a placeholder of its own, as no way to rule nodes out suits both.
type Autoscaler string

// The autoscalers.
const (
	ClusterAutoscaler Autoscaler = "cluster-autoscaler"
	Karpenter         Autoscaler = "karpenter"
)

// What placeholders are known by. The chart's admission policy repeats the first two.
const (
	// SchedulerName is one that nothing answers to, so a placeholder is never bound and preempts nothing.
	SchedulerName = "kubestow-placeholder"
	// LabelAutoscaler is on every placeholder.
	LabelAutoscaler = keyPrefix + "autoscaler"
	// AnnotationPod is the namespace and name of the pod that waits.
	AnnotationPod = keyPrefix + "pod"
	// AnnotationDigest tells whether a stored placeholder is still the one that is wanted.
	AnnotationDigest = keyPrefix + "digest"

	keyPrefix  = "placeholder.kubestow.io/"
	labelGroup = keyPrefix + "group"
	// labelNodePool is on Karpenter's nodes, and on no others.
	labelNodePool = "karpenter.sh/nodepool"
)

// Placeholder builds the request's pod for one autoscaler. It has none of the real pod's
// labels and runs nothing of it. It shares memory with that pod, and has no namespace yet.
func (r *Request) Placeholder(autoscaler Autoscaler, image string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "placeholder-" + string(r.pod.UID) + "-" + string(autoscaler),
			Labels:      map[string]string{LabelAutoscaler: string(autoscaler)},
			Annotations: map[string]string{AnnotationPod: r.pod.Namespace + "/" + r.pod.Name},
		},
		Spec: corev1.PodSpec{
			SchedulerName: SchedulerName,
			// The Cluster Autoscaler adds no node for a pod of too low a priority.
			PriorityClassName:            r.pod.Spec.PriorityClassName,
			Tolerations:                  r.pod.Spec.Tolerations,
			Affinity:                     r.affinity(autoscaler),
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			RestartPolicy:                corev1.RestartPolicyNever,
			Containers:                   []corev1.Container{r.container(image)},
		},
	}
	if r.spread.Required {
		pod.Labels[labelGroup] = digest([]byte(r.pod.Namespace + "/" + r.spread.Group + "/" + podintent.RevisionOf(r.pod).Hash))
		// With fewer domains than MinDomains, the skew is the count in each.
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: cmp.Or(r.spread.By, corev1.LabelHostname), MaxSkew: int32(r.spread.MaxPerDomain), MinDomains: new(int32(math.MaxInt32)),
			WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels},
		}}
	}
	encoded, _ := pod.Marshal() // It fails for no pod.
	pod.Annotations[AnnotationDigest] = digest(encoded)
	return pod
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

func (r *Request) container(image string) corev1.Container {
	limits := corev1.ResourceList{}
	for name, amount := range r.resources {
		// All others must have a limit that equals the request.
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourceEphemeralStorage {
			limits[name] = amount
		}
	}
	return corev1.Container{
		Name: "placeholder", Image: image, Command: []string{"stow-mover"},
		Resources: corev1.ResourceRequirements{Requests: r.resources, Limits: limits},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

// affinity keeps each autoscaler's placeholder to that one's nodes, so that the other ignores it.
func (r *Request) affinity(autoscaler Autoscaler) *corev1.Affinity {
	var hosts []string
	for host, node := range r.refusers {
		if _, pooled := node.Labels[labelNodePool]; pooled == (autoscaler == Karpenter) {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)

	nodes, elsewhere := &corev1.NodeAffinity{}, requirement(corev1.LabelHostname, corev1.NodeSelectorOpNotIn, hosts...)
	required := []corev1.NodeSelectorRequirement{requirement(labelNodePool, corev1.NodeSelectorOpDoesNotExist)}
	if autoscaler == Karpenter {
		required[0].Operator = corev1.NodeSelectorOpExists
	}
	switch {
	case len(hosts) == 0:
	case autoscaler == Karpenter:
		// It ignores a pod that requires anything of the hostname, but adds a node rather than go against a preference.
		nodes.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: allOf(elsewhere)[0]}}
	default:
		// The hostname is the one label that its new node does not have from an old one.
		required = append(required, elsewhere)
	}
	if len(r.smallTypes) > 0 {
		required = append(required, requirement(corev1.LabelInstanceTypeStable, corev1.NodeSelectorOpNotIn, r.smallTypes...))
	}
	nodes.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: both(r.terms, allOf(required...))}

	affinity := &corev1.Affinity{NodeAffinity: nodes}
	if own := r.pod.Spec.Affinity; own != nil && own.PodAffinity != nil {
		affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: r.fromAfar(own.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)}
	}
	if own := r.pod.Spec.Affinity; own != nil && own.PodAntiAffinity != nil {
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: r.fromAfar(own.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)}
	}
	return affinity
}

// fromAfar makes terms select the same pods from another namespace.
func (r *Request) fromAfar(terms []corev1.PodAffinityTerm) []corev1.PodAffinityTerm {
	terms = slices.Clone(terms)
	for i := range terms {
		t := &terms[i]
		if len(t.Namespaces) == 0 && t.NamespaceSelector == nil {
			t.Namespaces = []string{r.pod.Namespace}
		}
		// The API server has added them to the selector.
		t.MatchLabelKeys, t.MismatchLabelKeys = nil, nil
	}
	return terms
}
