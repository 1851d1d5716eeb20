// Package injection decides which OnDemandSidecars a new pod gets, and adds
// them. It owns the annotations by which the controller, the webhook and the
// pods tell each other of that. It does no I/O.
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
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/demand"
)

const (
	keyPrefix = "sidecars.kubestow.io/"
	// AnnotationDecision holds the controller's Decision, on an OnDemandSidecar.
	AnnotationDecision = keyPrefix + "decision"
	// AnnotationRollout holds a Stamp, on a pod template. The chart's policy names it too.
	AnnotationRollout = keyPrefix + "rollout"
	// AnnotationTrial lists the sidecars to add to a pod in a dry run, whatever was decided.
	AnnotationTrial = keyPrefix + "trial"

	decisionVersion = 1
)

// Enabled reports whether a namespace's labels let sidecars in.
func Enabled(namespaceLabels map[string]string) bool {
	return namespaceLabels[v1alpha1.LabelSidecars] == "enabled"
}

// Decision is what the leading manager tells the webhook of every replica, and its own successor.
type Decision struct {
	Version int `json:"version"`
	demand.Want
	// Approved is the Fingerprint of the spec that was tried on the target
	// workloads. Any other spec is not injected, as it may make pods inadmissible.
	Approved string `json:"approved,omitempty"`
	// Except are the workloads that failed the trial.
	Except []Owner `json:"except,omitempty"`
}

// String is the value of AnnotationDecision.
func (d Decision) String() string {
	d.Version = decisionVersion
	encoded, _ := json.Marshal(d) // Nothing in it can fail to encode.
	return string(encoded)
}

// Sidecar is an OnDemandSidecar, with what follows from it.
type Sidecar struct {
	*v1alpha1.OnDemandSidecar
	Decision Decision
	// Decided is false if the annotation is absent or unreadable.
	Decided bool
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
	var decision Decision
	if json.Unmarshal([]byte(object.Annotations[AnnotationDecision]), &decision) == nil && decision.Version == decisionVersion {
		s.Decision, s.Decided = decision, true
	}
	return s
}

// CheckDecision refuses a Decision that another release has written.
func (s *Sidecar) CheckDecision() error {
	return attempts.CheckVersion(s.Annotations, AnnotationDecision, decisionVersion)
}

// Selects reports whether the labels are those of a target.
func (s *Sidecar) Selects(podLabels labels.Labels) bool {
	return s.Selector != nil && s.Selector.Matches(podLabels)
}

// Injects reports whether a new pod gets the sidecar.
func (s *Sidecar) Injects(owner Owner, podLabels labels.Labels) bool {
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
