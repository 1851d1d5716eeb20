package fencing

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// nodeKeys are the labels that are known to have another value on each node. A
// key that is missing here costs little: its volumes are held instead of left alone.
var nodeKeys = []string{
	corev1.LabelHostname,
	"directpv.min.io/node",
	"linbit.com/hostname",
	"openebs.io/nodeid",
	"openebs.io/nodename",
	"topology.hostpath.csi/node",
	"topology.topolvm.cybozu.com/node",
	"topology.topolvm.io/node",
}

// onlyNode returns the one node that a volume's affinity allows, or "". It leaves
// out matchFields, which neither the scheduler nor kubelet enforces for a volume.
func onlyNode(affinity *corev1.VolumeNodeAffinity) string {
	if affinity == nil {
		return ""
	}
	return namedByAll(affinity.Required)
}

// TiedNode returns the one node on which a pod's creator lets it run, and the field that says so, or "".
func TiedNode(pod *corev1.Pod) (string, *field.Path) {
	if ChoseItsNode(pod) {
		return pod.Spec.NodeName, specPath.Child("nodeName")
	}
	for _, key := range nodeKeys {
		if node := pod.Spec.NodeSelector[key]; node != "" {
			return node, specPath.Child("nodeSelector")
		}
	}
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		return namedByAll(a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, metav1.ObjectNameField), specPath.Child("affinity", "nodeAffinity")
	}
	return "", nil
}

// ChoseItsNode reports whether a pod came with its nodeName, and did not get it from a
// scheduler. Of a pod that exists, only the managed fields tell: a binding leaves no entry there.
func ChoseItsNode(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && (pod.UID == "" || slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var fields struct {
			Spec struct {
				NodeName *struct{} `json:"f:nodeName"`
			} `json:"f:spec"`
		}
		return entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && fields.Spec.NodeName != nil
	}))
}

// namedByAll returns the node that every term names, by one of its labels or of these fields, or "".
func namedByAll(selector *corev1.NodeSelector, fields ...string) string {
	if selector == nil {
		return ""
	}
	var only string
	for _, term := range selector.NodeSelectorTerms {
		node := cmp.Or(namedBy(term.MatchExpressions, nodeKeys), namedBy(term.MatchFields, fields))
		if node == "" || only != "" && node != only {
			return ""
		}
		only = node
	}
	return only
}

func namedBy(requirements []corev1.NodeSelectorRequirement, keys []string) string {
	for _, r := range requirements {
		if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 && slices.Contains(keys, r.Key) {
			return r.Values[0]
		}
	}
	return ""
}
