// Package datasetrecord is the record in a Dataset's annotation: the content that it is
// pinned to, what is known of its source, and the nodes that have failed to copy it.
package datasetrecord

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/record"
)

const (
	// Key is the Dataset's annotation that has its Record.
	Key = datasetdir.KeyPrefix + "record"
	// MaxAvoided bounds Record.Avoid.
	MaxAvoided = 8
	// MaxTolerations bounds Record.Tolerations.
	MaxTolerations = 32
)

var codec = record.Codec[Record]{Version: 1}

// Record is what the controller keeps on a Dataset, beside its attempts.
type Record struct {
	// UID keeps a copied manifest from inheriting the original's content.
	UID    types.UID `json:"uid"`
	Pinned Content   `json:"pinned,omitzero"`
	// Tree is the agents' own digest of the pinned content, which also covers what was unpacked.
	Tree string `json:"tree,omitempty"`
	// Measured is what a mover has found out about the source.
	Measured Measurement `json:"measured,omitzero"`
	// Avoid lists the last nodes that failed a copy.
	Avoid []string `json:"avoid,omitempty"`
	// Failures are those of the nodes in Avoid that are still trying.
	Failures map[string]NodeFailures `json:"setbacks,omitempty"`
	// Tolerations are those of the pods that have brought copies to their nodes.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// Content is what makes copies identical. The digest of one object says nothing
// of its name or whether it was unpacked, so the source is part of it.
type Content struct {
	Source string `json:"source,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// Measurement is of the source with that fingerprint, by a mover whose settings had that digest.
type Measurement struct {
	Source string `json:"source"`
	Spec   string `json:"spec"`
	// Size is the room that a copy needs, or zero if the source cannot say.
	Size   int64           `json:"size,omitempty"`
	Sample moverapi.Sample `json:"sample,omitempty"`
}

// NodeFailures counts a node's failures since its copy last grew.
type NodeFailures struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes,omitempty"`
	// Pod is the last that failed, as a failure may be seen twice.
	Pod string `json:"pod"`
}

// Read returns a Dataset's record, which is empty if it is another's or makes
// no sense. The error says that another release wrote it.
func Read(dataset metav1.Object) (Record, error) {
	r, _, err := codec.Read(dataset.GetAnnotations(), Key)
	_, badDigest := moverapi.ParseChecksum(r.Pinned.Digest)
	if r.UID != dataset.GetUID() || len(r.Avoid) > MaxAvoided || r.Measured.Size < 0 || r.Pinned != (Content{}) && badDigest != nil {
		r = Record{UID: dataset.GetUID()}
	}
	return r, err
}

// Encode gives the value of the annotation.
func (r Record) Encode() string { return codec.Encode(r) }
