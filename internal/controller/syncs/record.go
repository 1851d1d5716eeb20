package syncs

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

const (
	recordVersion = 1
	// annotationPromoted is on a target claim that another pod has mounted writable.
	// There it outlasts the Sync, which a deployment tool may create again.
	annotationPromoted = "syncs.kubestow.io/promoted"
	maxMessageBytes    = 800
)

// record is all that the controller remembers of a Sync, in the annotation
// v1alpha1.AnnotationAttempts. A healthy Sync changes it only to renew its certificate.
type record struct {
	Version int `json:"version"`
	// UID keeps a copied manifest from inheriting the original's history.
	UID      types.UID       `json:"uid"`
	Sender   attempts.Record `json:"sender"`
	Receiver attempts.Record `json:"receiver"`
	// Guard is a deletion guard that has tripped. The target volume remembers it too.
	Guard trip `json:"guard,omitzero"`
	// Approved is the resumeToken that lifted the last Guard. A receiver gets no other,
	// as it would take any new one for the answer to a trip that nobody may have seen.
	Approved string `json:"approved,omitempty"`
	// Manual is the last manual pass.
	Manual manualPass `json:"manual,omitzero"`
	// Identities are those of each side's next mover.
	Identities [len(sides)]moverpod.Identity `json:"identities,omitzero"`
	// Issued is when the certificate of a claim-to-claim Sync was written.
	Issued attempts.Instant `json:"issued,omitempty"`
}

type trip struct {
	attempts.Failure
	// Resume is the resumeToken at the time.
	Resume string `json:"resume,omitempty"`
}

type manualPass struct {
	Token     string           `json:"token"`
	ID        string           `json:"id"`
	At        attempts.Instant `json:"at"`
	BytesSent int64            `json:"bytesSent,omitempty"`
	// OwnersLost is set if its receiver could not keep them.
	OwnersLost bool `json:"ownersLost,omitempty"`
	// SourceChanged is set if the source never held still for it.
	SourceChanged bool `json:"sourceChanged,omitempty"`
}

// checkVersions refuses records that another release wrote, as they may hold a tripped guard.
func (f *facts) checkVersions() error {
	err := attempts.CheckVersion(f.sync.Annotations, v1alpha1.AnnotationAttempts, recordVersion)
	if target := f.ends[receiver].claim; err == nil && target != nil {
		if err = attempts.CheckVersion(target.Annotations, annotationPromoted, recordVersion); err != nil {
			err = fmt.Errorf("on claim %s, %w", target.Name, err)
		}
	}
	return err
}

// recordOf drops whatever makes no sense, and brings the rest up to the spec.
func recordOf(sync *v1alpha1.Sync, now time.Time) record {
	var r record
	if json.Unmarshal([]byte(sync.Annotations[v1alpha1.AnnotationAttempts]), &r) != nil || r.Version != recordVersion || r.UID != sync.UID {
		r = record{Version: recordVersion, UID: sync.UID}
	}
	for _, s := range sides {
		a := r.of(s)
		if !a.Valid(now) {
			*a = attempts.Record{}
		}
		*a = a.For(sync, now)
	}
	return r
}

func (r *record) of(s side) *attempts.Record {
	if s == sender {
		return &r.Sender
	}
	return &r.Receiver
}

// manualID names the pass of a token, before and after its end. A token that
// comes again, or that an earlier Sync had, gets another.
func (r *record) manualID(token string) string {
	switch token {
	case "":
		return ""
	case r.Manual.Token:
		return r.Manual.ID
	}
	return moverrun.Digest(r.UID, token, r.Manual.At)
}

// promotion is the value of annotationPromoted.
type promotion struct {
	Version int    `json:"version"`
	Pod     string `json:"pod"`
	// Resume is the resumeToken that the Sync with this UID had when it first saw the mark.
	Sync   types.UID `json:"sync"`
	Resume string    `json:"resume,omitempty"`
}

// promotionOf takes any value for a promotion, as doubt must keep the data.
// One that is unreadable comes back zero.
func promotionOf(claim *corev1.PersistentVolumeClaim) (p promotion, promoted bool) {
	text, promoted := claim.Annotations[annotationPromoted]
	if json.Unmarshal([]byte(text), &p) != nil || p.Version != recordVersion {
		p = promotion{}
	}
	return p, promoted
}

// resumeToken stands for the annotation, which may be of any length.
func resumeToken(sync *v1alpha1.Sync) string {
	if value := sync.Annotations[v1alpha1.AnnotationResume]; value != "" {
		return moverrun.Digest(value)
	}
	return ""
}

// resumed reports whether the annotation has a new value. Its removal is none.
func resumed(sync *v1alpha1.Sync, atTrip string) bool {
	token := resumeToken(sync)
	return token != "" && token != atTrip
}

func encode(value any) string {
	// API types, strings and numbers always marshal.
	text, _ := json.Marshal(value)
	return string(text)
}

func clip(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxMessageBytes)], "")
}
