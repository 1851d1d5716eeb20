package binding

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
)

// A Cluster is what lies outside the namespace.
type Cluster struct {
	// Nodes need their names, labels, taints and allocatable resources.
	Nodes []*corev1.Node
	// Reach gives the nodes that can use a volume, or nil for all.
	Reach func(volume string) *corev1.NodeSelector
}

// Steering is what a mover takes over from a consumer. It names labels where it
// can, and not nodes, so that an autoscaler can add one that fits.
type Steering struct {
	NodeSelector map[string]string
	// Required has terms of which one must match, unless there are none.
	Required    []corev1.NodeSelectorTerm
	Preferred   []corev1.PreferredSchedulingTerm
	Tolerations []corev1.Toleration
	// Disk is the consumer's own need of room.
	Disk string
}

// Steer says where the consumer can run, and where it would rather.
func (c *Consumer) Steer(cluster Cluster) Steering {
	spec := c.pod.Spec.DeepCopy()
	s := Steering{NodeSelector: spec.NodeSelector, Tolerations: c.Tolerations(), Disk: c.pod.Annotations[v1alpha1.AnnotationDisk]}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		s.Preferred = spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		s.require(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if spec.NodeName != "" {
		s.require(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{spec.NodeName}},
		}}}})
	}
	for _, name := range claims.OfPod(c.pod) {
		s.require(c.reachOf(name, cluster))
	}

	eligible, tooSmall := c.candidates(cluster.Nodes)
	s.requireLabel(corev1.LabelHostname, corev1.NodeSelectorOpNotIn, tooSmall)
	for _, r := range rulesOf(c.pod) {
		s.follow(r, c.countByDomain(r, cluster), eligible)
	}
	return s
}

// Tolerations are those of the consumer that let a mover onto its nodes.
func (c *Consumer) Tolerations() []corev1.Toleration { return TolerationsOf(c.pod) }

// TolerationsOf returns those of a pod that let a mover onto its nodes.
func TolerationsOf(pod *corev1.Pod) (tolerations []corev1.Toleration) {
	for _, t := range pod.Spec.Tolerations {
		// How long the consumer may stay on a failing node is not for a mover to share.
		if t.Key == "" && t.Effect == "" {
			t.Effect = corev1.TaintEffectNoSchedule
		}
		if t.Effect != corev1.TaintEffectNoExecute || t.Key != "" && !strings.HasPrefix(t.Key, "node.kubernetes.io/") {
			tolerations = append(tolerations, t)
		}
	}
	return tolerations
}

func (c *Consumer) reachOf(claim string, cluster Cluster) *corev1.NodeSelector {
	if pvc := c.claims[claim]; pvc != nil && pvc.Spec.VolumeName != "" {
		return cluster.Reach(pvc.Spec.VolumeName)
	}
	return nil
}

// candidates divides the nodes that the consumer selects and tolerates by whether
// it would fit on them if they were empty. The others are given by hostname.
func (c *Consumer) candidates(nodes []*corev1.Node) (eligible []*corev1.Node, tooSmall []string) {
	selector := nodeaffinity.GetRequiredNodeAffinity(c.pod)
	requests := resourcehelper.PodRequests(c.pod, resourcehelper.PodResourcesOptions{})
	// In a template, a limit does not stand for the request yet.
	for name, limit := range resourcehelper.PodLimits(c.pod, resourcehelper.PodResourcesOptions{}) {
		if _, requested := requests[name]; !requested {
			requests[name] = limit
		}
	}
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	for _, node := range nodes {
		if matches, _ := selector.Match(node); !matches {
			continue
		}
		fits := true
		for name, request := range requests {
			fits = fits && request.Cmp(node.Status.Allocatable[name]) <= 0
		}
		if !fits {
			tooSmall = append(tooSmall, cmp.Or(node.Labels[corev1.LabelHostname], node.Name))
		} else if _, repelled := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, c.pod.Spec.Tolerations, repels, false); !repelled {
			eligible = append(eligible, node)
		}
	}
	return eligible, tooSmall
}

// countByDomain counts a pod that has no node where its volumes will take it.
func (c *Consumer) countByDomain(r rule, cluster Cluster) map[string]int {
	byName := map[string]*corev1.Node{}
	for _, node := range cluster.Nodes {
		byName[node.Name] = node
	}
	domainOf := func(pod *corev1.Pod) (string, bool) {
		if node := byName[pod.Spec.NodeName]; node != nil {
			return soleDomain(r.key, node)
		}
		for _, name := range claims.OfPod(pod) {
			if pvc := c.claims[name]; pvc != nil && byName[pvc.Annotations[storagehelpers.AnnSelectedNode]] != nil {
				return soleDomain(r.key, byName[pvc.Annotations[storagehelpers.AnnSelectedNode]])
			}
			if reach := c.reachOf(name, cluster); reach != nil {
				selector := nodeaffinity.NewLazyErrorNodeSelector(reach)
				return soleDomain(r.key, slices.DeleteFunc(slices.Clone(cluster.Nodes), func(node *corev1.Node) bool {
					matches, _ := selector.Match(node)
					return !matches
				})...)
			}
		}
		return "", false
	}
	counts := map[string]int{}
	for _, other := range c.others {
		if !r.counts(other) {
			continue
		}
		if domain, ok := domainOf(other); ok {
			counts[domain]++
		}
	}
	return counts
}

// soleDomain returns the domain that all the nodes are in, if there is one.
func soleDomain(key string, nodes ...*corev1.Node) (string, bool) {
	if len(nodes) == 0 {
		return "", false
	}
	domain, ok := nodes[0].Labels[key]
	return domain, ok && !slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return node.Labels[key] != domain })
}

func (s *Steering) follow(r rule, counts map[string]int, eligible []*corev1.Node) {
	if r.needsLabel {
		s.require(selectorOf(corev1.NodeSelectorRequirement{Key: r.key, Operator: corev1.NodeSelectorOpExists}))
	}
	if r.together {
		s.requireLabel(r.key, corev1.NodeSelectorOpIn, slices.Collect(maps.Keys(counts)))
		return
	}
	least := -1
	for _, node := range eligible {
		if domain, ok := node.Labels[r.key]; ok && (least < 0 || counts[domain] < least) {
			least = counts[domain]
		}
	}
	least = max(least, 0)
	var full, fuller []string
	for _, domain := range slices.Sorted(maps.Keys(counts)) {
		if r.full != nil && r.full(counts[domain], least) {
			full = append(full, domain)
		} else if counts[domain] > least {
			fuller = append(fuller, domain)
		}
	}
	s.requireLabel(r.key, corev1.NodeSelectorOpNotIn, full)
	if len(fuller) > 0 {
		s.Preferred = append(s.Preferred, corev1.PreferredSchedulingTerm{
			Weight: 100, Preference: selectorOf(corev1.NodeSelectorRequirement{Key: r.key, Operator: corev1.NodeSelectorOpNotIn, Values: fuller}).NodeSelectorTerms[0],
		})
	}
}

func selectorOf(r corev1.NodeSelectorRequirement) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{r}}}}
}

// requireLabel requires nothing if there are no values.
func (s *Steering) requireLabel(key string, operator corev1.NodeSelectorOperator, values []string) {
	if len(values) > 0 {
		slices.Sort(values)
		s.require(selectorOf(corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values}))
	}
}

// require adds a selector that must match too. It may be nil.
func (s *Steering) require(selector *corev1.NodeSelector) {
	if selector == nil {
		return
	}
	if s.Required == nil {
		s.Required = []corev1.NodeSelectorTerm{{}}
	}
	var both []corev1.NodeSelectorTerm
	for _, a := range s.Required {
		for _, b := range selector.NodeSelectorTerms {
			both = append(both, corev1.NodeSelectorTerm{
				MatchExpressions: slices.Concat(a.MatchExpressions, b.MatchExpressions), MatchFields: slices.Concat(a.MatchFields, b.MatchFields),
			})
		}
	}
	s.Required = both
}

// Apply adds the steering to what a mover's pod asks for already.
func (s Steering) Apply(mover *corev1.Pod) {
	spec := &mover.Spec
	if spec.NodeSelector == nil {
		spec.NodeSelector = map[string]string{}
	}
	// The mover's own wins: it runs only on Linux.
	for key, value := range s.NodeSelector {
		spec.NodeSelector[key] = cmp.Or(spec.NodeSelector[key], value)
	}
	spec.Tolerations = append(spec.Tolerations, s.Tolerations...)
	if s.Disk != "" && !metav1.HasAnnotation(mover.ObjectMeta, v1alpha1.AnnotationDisk) {
		metav1.SetMetaDataAnnotation(&mover.ObjectMeta, v1alpha1.AnnotationDisk, s.Disk)
	}
	if s.Required == nil && s.Preferred == nil {
		return
	}
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	affinity := cmp.Or(spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	if s.require(affinity.RequiredDuringSchedulingIgnoredDuringExecution); s.Required != nil {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: s.Required}
	}
	affinity.PreferredDuringSchedulingIgnoredDuringExecution = append(affinity.PreferredDuringSchedulingIgnoredDuringExecution, s.Preferred...)
	spec.Affinity.NodeAffinity = affinity
}
