// Package attempts is what a controller remembers of its tries at one piece of
// work, and the decision when to try next. The record lives in an annotation,
// so it outlasts the status and the manager.
//
// A controller stays exact across crashes and stale caches if it stores the
// record with the object's resource version as a precondition, and in this order:
//
//  1. Begin, store, and only then create the pod.
//  2. Fail, store, and only then delete the pod.
//
// An attempt that is Open and has no pod gets one, under the same number.
package attempts

import (
	"encoding/json"
	"math"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	version         = 1
	maxMessageBytes = 800
	maxTokenBytes   = 160
	// maxSkew is how far ahead the clock of an earlier leader may have been.
	maxSkew = 10 * time.Minute
)

// Record is a value: its methods return a changed copy, and == tells whether to
// store it. It may also be kept as part of a larger JSON document.
type Record struct {
	// Generation is that of the spec which Since, Failures, Last and Mismatch are about.
	Generation int64 `json:"generation"`
	// Since starts the deadline.
	Since Instant `json:"since"`
	// Attempts counts all that were begun, and never goes down.
	Attempts int32 `json:"attempts,omitempty"`
	// Open is set from Begin until the attempt's end.
	Open bool `json:"open,omitempty"`
	// Done stops the deadline.
	Done     bool     `json:"done,omitempty"`
	Failures int32    `json:"failures,omitempty"`
	FailedAt Instant  `json:"failedAt,omitempty"`
	Last     Failure  `json:"last,omitzero"`
	Mismatch Mismatch `json:"mismatch,omitzero"`
}

// Instant is a time in milliseconds since 1970.
type Instant int64

// At converts a time.
func At(t time.Time) Instant { return Instant(t.UnixMilli()) }

// Time converts back.
func (i Instant) Time() time.Time { return time.UnixMilli(int64(i)).UTC() }

// Failure is why an attempt failed.
type Failure struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// SourceVersion and ObservedDigest are those of moverapi.Result.
	SourceVersion  string `json:"-"`
	ObservedDigest string `json:"-"`
}

// Mismatch is the wrong digest that a source gave last.
type Mismatch struct {
	SourceVersion string  `json:"sourceVersion,omitempty"`
	Digest        string  `json:"digest"`
	Repeated      bool    `json:"repeated,omitempty"`
	At            Instant `json:"at"`
}

type stored struct {
	Version int `json:"version"`
	// UID keeps a copied manifest from inheriting the original's failures.
	UID types.UID `json:"uid"`
	Record
}

// Read returns the record in an object's annotation. It is zero if there is none,
// or it is another object's, or it makes no sense. The error is CheckVersion's.
func Read(object metav1.Object, now time.Time) (Record, error) {
	if err := CheckVersion(object.GetAnnotations(), v1alpha1.AnnotationAttempts, version); err != nil {
		return Record{}, err
	}
	var s stored
	err := json.Unmarshal([]byte(object.GetAnnotations()[v1alpha1.AnnotationAttempts]), &s)
	if err != nil || s.Version != version || s.UID != object.GetUID() || !s.Valid(now) {
		return Record{}, nil
	}
	return s.Record, nil
}

// Encode gives the value of the annotation v1alpha1.AnnotationAttempts.
func (r Record) Encode(object metav1.Object) string {
	// Strings and numbers always marshal.
	text, _ := json.Marshal(stored{Version: version, UID: object.GetUID(), Record: r})
	return string(text)
}

// Valid reports whether a record that a user could have edited can be acted on.
func (r Record) Valid(now time.Time) bool {
	return r.Since > 0 && min(r.FailedAt, r.Mismatch.At) >= 0 && max(r.Since, r.FailedAt, r.Mismatch.At) <= At(now.Add(maxSkew)) &&
		0 <= r.Failures && r.Failures <= r.Attempts && r.Attempts < math.MaxInt32 &&
		len(r.Last.Message) <= maxMessageBytes && max(len(r.Last.Reason), len(r.Mismatch.Digest), len(r.Mismatch.SourceVersion)) <= maxTokenBytes
}

// For brings a record, which may be zero, up to the object's spec. An edit starts afresh.
func (r Record) For(object metav1.Object, now time.Time) Record {
	generation := object.GetGeneration()
	if r.Generation == generation {
		return r
	}
	// An object that was never edited needs no record to know when it began.
	if created := object.GetCreationTimestamp().Time; generation == 1 && !created.IsZero() && created.Before(now) {
		now = created
	}
	return Record{Generation: generation, Since: At(now), Attempts: r.Attempts, Open: r.Open, Done: r.Done}
}

// Restart gives the work a new limit and deadline, as when its result was lost.
func (r Record) Restart(now time.Time) Record {
	return Record{Generation: r.Generation, Since: At(now), Attempts: r.Attempts}
}

// Begin opens the next attempt, unless one is open.
func (r Record) Begin() Record {
	if !r.Open {
		r.Attempts, r.Open = r.Attempts+1, true
	}
	return r
}

// Abandon ends the open attempt without blame, as when the controller stops it.
func (r Record) Abandon() Record {
	r.Open = false
	return r
}

// Succeed ends the work, and forgets its failures.
func (r Record) Succeed() Record {
	return Record{Generation: r.Generation, Since: r.Since, Attempts: r.Attempts, Done: true}
}

// Fail ends the open attempt. With none open it changes nothing, so a failure
// that is seen twice counts once.
func (r Record) Fail(f Failure, now time.Time) Record {
	if !r.Open {
		return r
	}
	r.Open, r.Failures, r.FailedAt = false, r.Failures+1, At(now)
	r.Last = Failure{Reason: clip(f.Reason, maxTokenBytes), Message: clip(f.Message, maxMessageBytes)}
	if reason := moverapi.Reason(f.Reason); reason == moverapi.ReasonChecksumMismatch || reason == moverapi.ReasonContentChanged {
		seen := Mismatch{SourceVersion: clip(f.SourceVersion, maxTokenBytes), Digest: clip(f.ObservedDigest, maxTokenBytes), At: At(now)}
		seen.Repeated = seen.Digest != "" && seen.Digest == r.Mismatch.Digest && seen.SourceVersion == r.Mismatch.SourceVersion
		r.Mismatch = seen
	}
	return r
}

func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
