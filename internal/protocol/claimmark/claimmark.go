// Package claimmark has the records that are kept in a claim's annotations. There
// they outlast the Import or the Sync, which a deployment tool may create again.
package claimmark

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/record"
)

// PromotionKey is the annotation that has a Promotion.
const PromotionKey = "syncs.kubestow.io/promoted"

var (
	completionCodec = record.Codec[Completion]{Version: 1}
	promotionCodec  = record.Codec[Promotion]{Version: 1}
)

// Completion says that an Import filled a claim. It goes by the Import's name, so
// it also counts for one that was edited or created again.
type Completion struct {
	// ClaimUID keeps a claim that was made from this one's manifest from counting as filled.
	ClaimUID      types.UID   `json:"claimUID"`
	Path          string      `json:"path,omitempty"`
	Time          metav1.Time `json:"time"`
	Bytes         int64       `json:"bytes"`
	Files         int64       `json:"files"`
	ContentDigest string      `json:"contentDigest,omitempty"`
	Revision      string      `json:"revision,omitempty"`
}

// CompletionKey is the annotation that has the named Import's Completion.
func CompletionKey(importName string) string { return "imports.kubestow.io/" + importName }

// Annotation gives the key and the value that record c for the named Import.
func (c Completion) Annotation(importName string) (key, value string) {
	return CompletionKey(importName), completionCodec.Encode(c)
}

// ReadCompletion reports whether the named Import has filled the claim, which may
// be nil. The error says that another release wrote the record.
func ReadCompletion(claim *corev1.PersistentVolumeClaim, importName string) (c Completion, filled bool, err error) {
	if claim == nil {
		return c, false, nil
	}
	c, state, err := completionCodec.Read(claim.Annotations, CompletionKey(importName))
	if state != record.Valid || c.ClaimUID != claim.UID {
		return Completion{}, false, err
	}
	return c, true, nil
}

// Promotion says that a Sync's target is an application's now, so that no receiver may write it.
type Promotion struct {
	// Pod is one that came to write it. It is empty while none has, after kubectl stow promote.
	Pod string `json:"pod"`
	// Resume is the resume token that the Sync with this UID had when it first saw the mark.
	Sync   types.UID `json:"sync"`
	Resume string    `json:"resume,omitempty"`
	// Request is the Standby.Request that this answers, if any.
	Request string `json:"request,omitempty"`
	// Source is the UID of the claim that a last pass found the copy equal to. It is empty if there was no such pass.
	Source types.UID `json:"source,omitempty"`
	// Finishing is set until a receiver has made sure that the copy is not between two points in time.
	Finishing bool `json:"finishing,omitempty"`
	// Copy is what the receiver left, if that is known.
	Copy *moverapi.Copy `json:"copy,omitempty"`
}

// Encode gives the value of the annotation.
func (p Promotion) Encode() string { return promotionCodec.Encode(p) }

// ReadPromotion takes any value for a promotion, as doubt must keep the data. One
// that is unreadable comes back zero. The error says that another release wrote it.
func ReadPromotion(claim *corev1.PersistentVolumeClaim) (p Promotion, promoted bool, err error) {
	p, state, err := promotionCodec.Read(claim.Annotations, PromotionKey)
	return p, state != record.Absent, err
}
