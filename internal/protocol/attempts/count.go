package attempts

import (
	"math"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	maxMessageBytes = 800
	maxTokenBytes   = 160
	// maxSkew is how far ahead the clock of an earlier leader may have been.
	maxSkew = 10 * time.Minute
)

// Count is the tries at one piece of work. It is a value: its methods return a changed copy.
type Count struct {
	// Generation is that of the spec which Since, Failures, Last and Mismatch are about.
	Generation int64 `json:"generation,omitempty"`
	// Since starts the deadline.
	Since Instant `json:"since,omitempty"`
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
	// Paused is how much of the backoff the mover has itself waited out.
	Paused time.Duration `json:"-"`
}

// Clipped returns the reason and the message, cut to the size that a record has room for.
func (f Failure) Clipped() Failure {
	return Failure{Reason: clip(f.Reason, maxTokenBytes), Message: clip(f.Message, maxMessageBytes)}
}

// Mismatch is the wrong digest that a source gave last.
type Mismatch struct {
	SourceVersion string  `json:"sourceVersion,omitempty"`
	Digest        string  `json:"digest"`
	Repeated      bool    `json:"repeated,omitempty"`
	At            Instant `json:"at"`
}

// valid reports whether a count that a user could have edited can be acted on.
func (c Count) valid(now time.Time) bool {
	return c.Since > 0 && min(c.FailedAt, c.Mismatch.At) >= 0 && max(c.Since, c.FailedAt, c.Mismatch.At) <= At(now.Add(maxSkew)) &&
		0 <= c.Failures && c.Failures <= c.Attempts && c.Attempts < math.MaxInt32 &&
		len(c.Last.Message) <= maxMessageBytes && max(len(c.Last.Reason), len(c.Mismatch.Digest), len(c.Mismatch.SourceVersion)) <= maxTokenBytes
}

// For brings a count, which may be zero, up to the object's spec. An edit starts afresh.
func (c Count) For(object metav1.Object, now time.Time) Count {
	generation := object.GetGeneration()
	if c.Generation == generation {
		return c
	}
	// An object that was never edited needs no record to know when it began.
	if created := object.GetCreationTimestamp().Time; generation == 1 && !created.IsZero() && created.Before(now) {
		now = created
	}
	return Count{Generation: generation, Since: At(now), Attempts: c.Attempts, Open: c.Open, Done: c.Done}
}

// Restart gives the work a new limit and deadline, as when its result was lost.
func (c Count) Restart(now time.Time) Count {
	return Count{Generation: c.Generation, Since: At(now), Attempts: c.Attempts}
}

// Begin opens the next attempt, unless one is open.
func (c Count) Begin() Count {
	if !c.Open {
		c.Attempts, c.Open = c.Attempts+1, true
	}
	return c
}

// Abandon ends the open attempt without blame, as when the controller stops it.
func (c Count) Abandon() Count {
	c.Open = false
	return c
}

// Succeed ends the work, and forgets its failures.
func (c Count) Succeed() Count {
	return Count{Generation: c.Generation, Since: c.Since, Attempts: c.Attempts, Done: true}
}

// Fail ends the open attempt. With none open it changes nothing, so a failure
// that is seen twice counts once.
func (c Count) Fail(f Failure, now time.Time) Count {
	if !c.Open {
		return c
	}
	c.Open, c.Failures, c.FailedAt = false, c.Failures+1, max(0, At(now.Add(-max(0, f.Paused))))
	c.Last = f.Clipped()
	if reason := moverapi.Reason(f.Reason); reason == moverapi.ReasonChecksumMismatch || reason == moverapi.ReasonContentChanged {
		seen := Mismatch{SourceVersion: clip(f.SourceVersion, maxTokenBytes), Digest: clip(f.ObservedDigest, maxTokenBytes), At: At(now)}
		seen.Repeated = seen.Digest != "" && seen.Digest == c.Mismatch.Digest && seen.SourceVersion == c.Mismatch.SourceVersion
		c.Mismatch = seen
	}
	return c
}

func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
