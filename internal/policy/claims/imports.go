// Package claims decides which class a claim has, and what its Imports mean for those who would use it.
package claims

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/attempts"
)

// ImportsByClaim is the field by which to list a claim's Imports. The manager's
// cache has it as an index, and the API server as a field selector.
const ImportsByClaim = "spec.target.claimName"

const (
	// completionPrefix and an Import's name make the annotation of a claim that it filled.
	completionPrefix  = "imports.kubestow.io/"
	completionVersion = 1
)

// Completion says that an Import filled a claim. It goes by the Import's name, so
// it also holds for one that was edited or created again.
type Completion struct {
	Version int `json:"version"`
	// ClaimUID keeps a claim that was made from this one's manifest from counting as filled.
	ClaimUID      types.UID   `json:"claimUID"`
	Path          string      `json:"path,omitempty"`
	Time          metav1.Time `json:"time"`
	Bytes         int64       `json:"bytes"`
	Files         int64       `json:"files"`
	ContentDigest string      `json:"contentDigest,omitempty"`
}

// Annotation gives the key and the value that record c for the named Import.
func (c Completion) Annotation(importName string) (key, value string) {
	c.Version = completionVersion
	// Strings, numbers and times always marshal.
	text, _ := json.Marshal(c)
	return completionPrefix + importName, string(text)
}

// CompletionOf reports whether the named Import has filled the claim, which may be nil.
func CompletionOf(claim *corev1.PersistentVolumeClaim, importName string) (Completion, bool) {
	var c Completion
	if claim == nil || json.Unmarshal([]byte(claim.Annotations[completionPrefix+importName]), &c) != nil ||
		c.Version != completionVersion || c.ClaimUID != claim.UID {
		return Completion{}, false
	}
	return c, true
}

// CheckCompletion refuses a completion that another release wrote. The claim may be nil.
func CheckCompletion(claim *corev1.PersistentVolumeClaim, importName string) error {
	if claim == nil {
		return nil
	}
	return attempts.CheckVersion(claim.Annotations, completionPrefix+importName, completionVersion)
}

// Doubtful reports a completion that is unreadable or another claim's,
// as after a restore from a backup. The volume may then hold an application's data.
func Doubtful(claim *corev1.PersistentVolumeClaim, importName string) bool {
	_, present := claim.Annotations[completionPrefix+importName]
	_, finished := CompletionOf(claim, importName)
	return present && !finished
}

// Unfinished returns the sorted names of those Imports that have yet to fill the
// named claim. claim is nil if it does not exist. One that has given up is
// unfinished too, and one that is being deleted is not.
func Unfinished(claimName string, claim *corev1.PersistentVolumeClaim, imports []v1alpha1.Import) []string {
	var names []string
	for i := range imports {
		if im := &imports[i]; im.Spec.Target.ClaimName == claimName && im.DeletionTimestamp == nil {
			if _, finished := CompletionOf(claim, im.Name); !finished {
				names = append(names, im.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// OfPod returns the sorted names of the claims that a pod mounts. Those of its
// ephemeral volumes are among them once the pod has a name.
func OfPod(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		case v.Ephemeral != nil && pod.Name != "":
			names = append(names, pod.Name+"-"+v.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
