package binding

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// A rule relates a pod to others of its namespace, by the domains that they are in.
type rule struct {
	// key is the node label whose values are the domains.
	key    string
	counts func(other *corev1.Pod) bool
	// together asks for a domain that has such pods. Otherwise emptier ones are better.
	together bool
	// full, if it is set, rules out a domain with so many, where the emptiest has least.
	full func(count, least int) bool
	// needsLabel rules out the nodes that are in no domain.
	needsLabel bool
}

// rulesOf reads a pod's replica group, pod affinities and topology constraints.
func rulesOf(pod *corev1.Pod) (rules []rule) {
	// A malformed setting keeps the pod from running anywhere, and its default is as good as any.
	if spread, _ := podintent.ParseSpread(&pod.ObjectMeta); spread.Group != "" {
		r := rule{key: cmp.Or(spread.By, corev1.LabelHostname), needsLabel: spread.Required, counts: func(other *corev1.Pod) bool {
			return other.Labels[v1alpha1.LabelReplicaGroup] == spread.Group && !podintent.RevisionOf(pod).Replaces(podintent.RevisionOf(other))
		}}
		if r.key != corev1.LabelHostname {
			rules = append(rules, rule{key: corev1.LabelHostname, counts: r.counts})
		}
		if spread.Required {
			r.full = func(count, _ int) bool { return count >= spread.MaxPerDomain }
		}
		rules = append(rules, r)
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		r := rule{key: constraint.TopologyKey, counts: selects(constraint.LabelSelector)}
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			r.needsLabel, r.full = true, func(count, least int) bool { return count-least >= int(constraint.MaxSkew) }
		}
		rules = append(rules, r)
	}
	ofTerm := func(term corev1.PodAffinityTerm, r rule) {
		if len(term.Namespaces) == 0 || term.NamespaceSelector != nil || slices.Contains(term.Namespaces, pod.Namespace) {
			r.key, r.counts = term.TopologyKey, selects(term.LabelSelector)
			rules = append(rules, r)
		}
	}
	affinity := cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	apart := cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	for _, term := range apart.RequiredDuringSchedulingIgnoredDuringExecution {
		ofTerm(term, rule{full: func(count, _ int) bool { return count > 0 }})
	}
	for _, term := range apart.PreferredDuringSchedulingIgnoredDuringExecution {
		ofTerm(term.PodAffinityTerm, rule{})
	}
	for _, term := range cmp.Or(affinity.PodAffinity, &corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution {
		ofTerm(term, rule{together: true, needsLabel: true})
	}
	return rules
}

func selects(selector *metav1.LabelSelector) func(*corev1.Pod) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return func(pod *corev1.Pod) bool { return err == nil && parsed.Matches(labels.Set(pod.Labels)) }
}
