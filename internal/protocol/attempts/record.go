// Package attempts is the record in the annotation kubestow.io/attempts: what the
// controller of an Import, a Dataset or a Sync remembers of its movers. It outlasts
// the status and the manager.
package attempts

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/record"
)

var codec = record.Codec[Record]{Version: 1}

// Record has one shape for all kinds. Each leaves out the fields that it has no use for.
type Record struct {
	// UID keeps a copied manifest from inheriting the original's history.
	UID types.UID `json:"uid"`
	// Count is that of an Import's or a Dataset's movers.
	Count
	// Revision is that of an Import's or a Dataset's source.
	Revision Revision `json:"revision,omitzero"`

	// The rest is a Sync's. A healthy one changes it only to renew its certificate, after an upgrade, and for each pass from a snapshot.

	Sender   Count `json:"sender,omitzero"`
	Receiver Count `json:"receiver,omitzero"`
	// Guard is a deletion guard that has tripped. The target volume remembers it too.
	Guard Trip `json:"guard,omitzero"`
	// Approved is the resume token that lifted the last Guard. A receiver gets no other,
	// as it would take any new one for the answer to a trip that nobody may have seen.
	Approved string `json:"approved,omitempty"`
	// Manual is the last manual pass.
	Manual ManualPass `json:"manual,omitzero"`
	Source Source     `json:"source,omitzero"`
	Copy   Copy       `json:"copy,omitzero"`
	// Identities are those of the next receiver and the next sender.
	Identities [2]Identity `json:"identities,omitzero"`
	// Issued is when the certificate of a claim-to-claim Sync was written.
	Issued Instant `json:"issued,omitempty"`
	// Image is for the pods of kubectl stow, whose user may not be able to see the installation.
	Image Image `json:"image,omitzero"`
}

// Image is what the manager's movers run.
type Image struct {
	Name        string   `json:"name"`
	PullPolicy  string   `json:"pullPolicy,omitempty"`
	PullSecrets []string `json:"pullSecrets,omitempty"`
}

// Trip is why a guard stopped a Sync.
type Trip struct {
	Failure
	// Resume is the Sync's resume token at the time.
	Resume string `json:"resume,omitempty"`
}

// ManualPass is a pass that spec.trigger.manual asked for, and that is over.
type ManualPass struct {
	Token     string  `json:"token"`
	ID        string  `json:"id"`
	At        Instant `json:"at"`
	BytesSent int64   `json:"bytesSent,omitempty"`
	// OwnersLost is set if its receiver could not keep them.
	OwnersLost bool `json:"ownersLost,omitempty"`
	// SourceChanged is set if the source kept changing throughout.
	SourceChanged bool `json:"sourceChanged,omitempty"`
}

// Read returns an object's record, less what is another object's or makes no sense.
// The error says that another release wrote it.
func Read(object metav1.Object, now time.Time) (Record, error) {
	r, _, err := codec.Read(object.GetAnnotations(), v1alpha1.AnnotationAttempts)
	if r.UID != object.GetUID() {
		r = Record{UID: object.GetUID()}
	}
	for _, c := range []*Count{&r.Count, &r.Sender, &r.Receiver} {
		if !c.valid(now) {
			*c = Count{}
		}
	}
	return r, err
}

// Encode gives the value of the annotation.
func (r Record) Encode() string { return codec.Encode(r) }
