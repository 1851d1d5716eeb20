package claimmark

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/protocol/record"
)

// The annotations that have a Standby and a Turn. kubectl stow writes them, and the manager only reads.
const (
	StandbyKey = "syncs.kubestow.io/standby"
	TurnKey    = "syncs.kubestow.io/turn"
)

var (
	standbyCodec = record.Codec[Standby]{Version: 1}
	turnCodec    = record.Codec[Turn]{Version: 1}
)

// Standby says that no pod may start to write a claim, as the application's data is
// or may be on the other side of a Sync. A promotion puts it on both claims, and ends by taking it off the target.
type Standby struct {
	// ClaimUID keeps a claim that was made from this one's manifest from being on standby too.
	ClaimUID types.UID `json:"claimUID"`
	// Sync names the only one of the claim's Syncs that acts on Request.
	Sync string `json:"sync"`
	// Request is set once the source's writers have stopped, and asks for a last
	// pass. The target's Promotion answers it.
	Request string `json:"request,omitempty"`
	// Force asks for the copy as it is, with no last pass.
	Force bool `json:"force,omitempty"`
}

// Encode gives the value of the annotation.
func (s Standby) Encode() string { return standbyCodec.Encode(s) }

// ReadStandby takes a claim that may be nil. A record that is unreadable still
// counts, and comes back zero. The error says that another release wrote it.
func ReadStandby(claim *corev1.PersistentVolumeClaim) (s Standby, onStandby bool, err error) {
	if claim == nil {
		return s, false, nil
	}
	s, state, err := standbyCodec.Read(claim.Annotations, StandbyKey)
	if state == record.Valid && s.ClaimUID != claim.UID {
		return Standby{}, false, nil
	}
	return s, state != record.Absent, err
}

// Turn counts the reversals between two claims. The one with the higher number became the target last.
type Turn struct {
	Number int `json:"number"`
}

// Encode gives the value of the annotation.
func (t Turn) Encode() string { return turnCodec.Encode(t) }

// ReadTurn takes a claim that may be nil. The error says that another release wrote the record.
func ReadTurn(claim *corev1.PersistentVolumeClaim) (Turn, error) {
	if claim == nil {
		return Turn{}, nil
	}
	t, _, err := turnCodec.Read(claim.Annotations, TurnKey)
	return t, err
}

// CheckSyncRecords refuses a claim, which may be nil, on which another release has recorded something about a Sync.
func CheckSyncRecords(claim *corev1.PersistentVolumeClaim) error {
	if claim == nil {
		return nil
	}
	_, _, promotionErr := ReadPromotion(claim)
	_, _, standbyErr := ReadStandby(claim)
	_, turnErr := ReadTurn(claim)
	if err := cmp.Or(promotionErr, standbyErr, turnErr); err != nil {
		return fmt.Errorf("on claim %s, %w", claim.Name, err)
	}
	return nil
}
