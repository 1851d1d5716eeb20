// Package injection decides which OnDemandSidecars a new pod gets, and adds
// them. It does no I/O.
package injection

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/record"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

// Enabled reports whether a namespace's labels let sidecars in.
func Enabled(namespaceLabels map[string]string) bool {
	return namespaceLabels[v1alpha1.LabelSidecars] == "enabled"
}

// Sidecar is an OnDemandSidecar, with what follows from it.
type Sidecar struct {
	*v1alpha1.OnDemandSidecar
	Decision sidecarapi.Decision
	// Decided is false if the annotation is absent or unreadable.
	Decided bool
	// UnknownVersion is set if another release has written it.
	UnknownVersion error
	// Revision changes with what is added to a pod, and Fingerprint with the target too.
	Revision, Fingerprint string
	// Selector is nil if the stored one is malformed.
	Selector labels.Selector
}

// Targeting returns the sidecars of a namespace, oldest first, so that a newcomer
// is the one to lose a clash. They point into all.
func Targeting(namespace string, all []v1alpha1.OnDemandSidecar) []*Sidecar {
	var sidecars []*Sidecar
	for i := range all {
		if all[i].Spec.Target.Namespace == namespace && all[i].DeletionTimestamp == nil {
			sidecars = append(sidecars, read(&all[i]))
		}
	}
	slices.SortFunc(sidecars, func(a, b *Sidecar) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return sidecars
}

func read(object *v1alpha1.OnDemandSidecar) *Sidecar {
	s := &Sidecar{OnDemandSidecar: object, Revision: Digest(object.Spec.Container, object.Spec.Volumes)}
	s.Fingerprint = Digest(s.Revision, object.Spec.Target)
	if selector, err := metav1.LabelSelectorAsSelector(&object.Spec.Target.Selector); err == nil {
		s.Selector = selector
	}
	var state record.State
	s.Decision, state, s.UnknownVersion = sidecarapi.DecisionCodec.Read(object.Annotations, sidecarapi.AnnotationDecision)
	s.Decided = state == record.Valid
	return s
}

// Selects reports whether the labels are those of a target.
func (s *Sidecar) Selects(podLabels labels.Labels) bool {
	return s.Selector != nil && s.Selector.Matches(podLabels)
}

// Injects reports whether a new pod gets the sidecar.
func (s *Sidecar) Injects(owner sidecarapi.Owner, podLabels labels.Labels) bool {
	d := &s.Decision
	return d.Wanted && d.Approved == s.Fingerprint && s.Selects(podLabels) && !slices.Contains(d.Except, owner)
}

// Digest is a short name for API values. What it gives for a container must stay
// the same from release to release, or an upgrade would roll every target.
func Digest(values ...any) string {
	encoded, _ := json.Marshal(values) // API types always encode.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:6])
}
