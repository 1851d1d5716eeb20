package scaleup

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// maxTerms bounds the combinations of a pod's and its volumes' alternatives.
const maxTerms = 64

// A choice is a list of terms, of which a node must meet one.
type choice = []corev1.NodeSelectorTerm

func requirement(key string, operator corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values}
}

func allOf(requirements ...corev1.NodeSelectorRequirement) choice {
	return choice{{MatchExpressions: requirements}}
}

func labelled[V ~string](labels map[string]V) choice {
	var requirements []corev1.NodeSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		requirements = append(requirements, requirement(key, corev1.NodeSelectorOpIn, string(labels[key])))
	}
	return allOf(requirements...)
}

// both returns the choice that meets two.
func both(a, b choice) (terms choice) {
	for _, x := range a {
		for _, y := range b {
			terms = append(terms, corev1.NodeSelectorTerm{MatchExpressions: slices.Concat(x.MatchExpressions, y.MatchExpressions)})
		}
	}
	return terms
}

// termsOf says by labels alone where the pod could run. A placeholder is in another
// namespace, so it can have neither the pod's claims nor its topology constraints.
func (p *planner) termsOf(w *Wait, spread podintent.Spread, datasets []string) (choice, *Answer) {
	// Every node has this label, which keeps a term from being empty.
	choices := []choice{allOf(requirement(corev1.LabelOSStable, corev1.NodeSelectorOpExists)), labelled(w.Pod.Spec.NodeSelector)}
	if a := w.Pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		choices = append(choices, a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms)
	}
	for i := range choices {
		if choices[i] = p.forNewNodes(choices[i]); len(choices[i]) == 0 {
			return nil, no(Pinned, "the pod's nodeSelector or affinity names the nodes that it may use")
		}
	}
	for _, v := range w.Volumes {
		reach := p.forNewNodes(reachOf(v))
		if len(reach) == 0 {
			return nil, no(Pinned, "claim %s cannot be used on a new node", v.Claim.Name)
		}
		choices = append(choices, reach)
	}
	for _, uid := range datasets {
		if ds := p.Datasets[uid]; ds != nil {
			choices = append(choices, labelled(ds.Spec.NodeSelector))
		}
	}
	choices = append(choices, domainsOf(w, spread))

	terms := allOf()
	for i, c := range choices {
		if slices.ContainsFunc(choices[:i], func(earlier choice) bool { return equality.Semantic.DeepEqual(earlier, c) }) {
			continue
		}
		if len(terms)*len(c) > maxTerms {
			return nil, no(Unsupported, "the pod's affinity and volumes have over %d combinations", maxTerms)
		}
		terms = both(terms, c)
	}
	return terms, nil
}

// reachOf is empty for a volume that is tied to the nodes that it is on.
func reachOf(v Volume) (terms choice) {
	switch pv := v.Volume; {
	case pv == nil:
	case pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil || datasetOf(pv) != "":
		return allOf()
	case pv.Spec.HostPath != nil, pv.Spec.Local != nil && !datasetdir.Holds(pv.Spec.Local.Path):
		return nil
	default:
		return pv.Spec.NodeAffinity.Required.NodeSelectorTerms
	}
	if v.Class == nil || v.Class.Provisioner == storagehelpers.NotSupportedProvisioner || v.Claim.Annotations[storagehelpers.AnnSelectedNode] != "" {
		return nil
	}
	if len(v.Class.AllowedTopologies) == 0 {
		return allOf()
	}
	for _, topology := range v.Class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, label := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, requirement(label.Key, corev1.NodeSelectorOpIn, label.Values...))
		}
		terms = append(terms, term)
	}
	return terms
}

// forNewNodes drops the terms that ask for certain nodes, and the requirements that only avoid some.
// The Cluster Autoscaler gives a new node the labels of an old one, and would misjudge both.
func (p *planner) forNewNodes(terms choice) (kept choice) {
	for _, term := range terms {
		named := slices.ContainsFunc(term.MatchFields, func(r corev1.NodeSelectorRequirement) bool { return r.Operator == corev1.NodeSelectorOpIn })
		var general []corev1.NodeSelectorRequirement
		for _, r := range term.MatchExpressions {
			ofCopy := strings.HasPrefix(r.Key, datasetdir.KeyPrefix)
			switch {
			case !ofCopy && !p.perNode.Has(r.Key):
				general = append(general, r)
			case r.Operator == corev1.NodeSelectorOpIn, ofCopy && r.Operator == corev1.NodeSelectorOpExists:
				named = true
			}
		}
		if !named {
			kept = append(kept, corev1.NodeSelectorTerm{MatchExpressions: general})
		}
	}
	return kept
}

// perNodeLabels finds the hostname's label, and those with which storage drivers repeat it.
func perNodeLabels(nodes []*corev1.Node) sets.Set[string] {
	own, shared := sets.New[string](), sets.New[string]()
	for _, node := range nodes {
		for key, value := range node.Labels {
			if value == node.Name || value == node.Labels[corev1.LabelHostname] {
				own.Insert(key)
			} else {
				shared.Insert(key)
			}
		}
	}
	return own.Difference(shared).Insert(corev1.LabelHostname)
}

// domainsOf keeps a new node to the domains that have a slot, and that the pod's own topology constraints allow.
func domainsOf(w *Wait, spread podintent.Spread) choice {
	var requirements []corev1.NodeSelectorRequirement
	if spread.Required && spread.By != "" {
		requirements = append(requirements, requirement(spread.By, corev1.NodeSelectorOpExists))
		if full := w.Sighting.FullDomains; len(full) > 0 {
			requirements = append(requirements, requirement(spread.By, corev1.NodeSelectorOpNotIn, full...))
		}
	}
	for _, c := range w.Pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != corev1.DoNotSchedule || c.TopologyKey == corev1.LabelHostname || c.TopologyKey == spread.By {
			continue
		}
		// The nodes that got as far as KubeStow's filters have passed the constraint.
		passed := sets.New[string]()
		for _, n := range w.Sighting.Refusers {
			if domain, ok := n.Node.Labels[c.TopologyKey]; ok && n.Refusal != Other {
				passed.Insert(domain)
			}
		}
		if len(passed) > 0 {
			requirements = append(requirements, requirement(c.TopologyKey, corev1.NodeSelectorOpIn, sets.List(passed)...))
		}
	}
	return allOf(requirements...)
}
