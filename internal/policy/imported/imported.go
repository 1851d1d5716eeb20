// Package imported reads from a pod's status what its injected import left in
// the volume, and finds replicas whose data differs. It does no I/O.
package imported

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// HowToImportAgain is the way to new data for one pod.
const HowToImportAgain = "give it a new volume, or delete the files and the directory " + moverapi.StateDir + " in this one, and then delete the pod"

// LastRun returns how the last run of a pod's injected import ended, or nil if none has.
func LastRun(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	for i := range pod.Status.InitContainerStatuses {
		if c := &pod.Status.InitContainerStatuses[i]; c.Name == profile.ImportContainer {
			return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		}
	}
	return nil
}

// Data is what a pod has started on. It is zero until the pod's import has succeeded.
type Data struct {
	// Digest is that of the content as it was imported, by this pod or an earlier one.
	Digest string
	// OtherSource is where that came from, if it is not what the pod asks for.
	OtherSource string
	// Set is the pod's StatefulSet, if the data is in a claim, which outlasts a rollout.
	Set Set
}

// Set names a StatefulSet.
type Set struct {
	Name string
	UID  types.UID
}

// DataOf trusts a pod's status no further than its owner's own data.
func DataOf(pod *corev1.Pod) (d Data) {
	run := LastRun(pod)
	if run == nil {
		return d
	}
	result, _ := moverapi.ParseResult(run.Message)
	if _, err := moverapi.ParseChecksum(result.ContentDigest); err != nil || !result.Succeeded {
		return d
	}
	d.Digest, d.OtherSource = result.ContentDigest, result.OtherSource
	into := strings.TrimSpace(pod.Annotations[v1alpha1.AnnotationImportInto])
	isClaim := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == into && v.PersistentVolumeClaim != nil })
	if owner := metav1.GetControllerOfNoCopy(pod); isClaim && owner != nil && owner.Kind == "StatefulSet" {
		d.Set = Set{owner.Name, owner.UID}
	}
	return d
}

// Outdated says that a pod has other data than it asks for, or is empty.
func (d Data) Outdated() string {
	if d.OtherSource == "" {
		return ""
	}
	return fmt.Sprintf("the pod started on data from %s, and not on what %s asks for now, as a volume is filled only once", d.OtherSource, v1alpha1.AnnotationImportFrom)
}

// Differences says which replicas of a set have which data, and is empty if all have the same. pods are by name.
func Differences(set Set, pods map[string]Data) string {
	const mostGroups, mostNames = 4, 3
	var digests []string
	byDigest := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		if d := pods[name]; d.Set == set && set != (Set{}) {
			if byDigest[d.Digest] == nil {
				digests = append(digests, d.Digest)
			}
			byDigest[d.Digest] = append(byDigest[d.Digest], name)
		}
	}
	if len(digests) < 2 {
		return ""
	}
	var groups []string
	for _, digest := range digests[:min(len(digests), mostGroups)] {
		names := byDigest[digest]
		who := strings.Join(names[:min(len(names), mostNames)], ", ")
		if len(names) > mostNames {
			who += fmt.Sprintf(" and %d more", len(names)-mostNames)
		}
		groups = append(groups, fmt.Sprintf("%.19s in %s", digest, who))
	}
	return fmt.Sprintf("the replicas of StatefulSet %s imported different data: %s", set.Name, strings.Join(groups, "; "))
}
