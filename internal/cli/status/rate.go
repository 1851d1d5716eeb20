package status

import (
	"time"

	"kubestow.io/kubestow/internal/cli/internal/transfer"
)

// rateLasts is how long a rate is shown with no new bytes. Controllers report at least twice as often.
const rateLasts = 90 * time.Second

func rateOf(bytes int64, from, to time.Time) *transfer.Rate {
	if from.IsZero() || bytes <= 0 || to.Sub(from) < time.Second {
		return nil
	}
	return &transfer.Rate{BytesPerSecond: int64(float64(bytes) / to.Sub(from).Seconds())}
}

// updateRate takes t's rate from the difference to an earlier view of the same object. now is when t arrived.
func updateRate(t, earlier *transfer.Status, now time.Time) {
	// Between two attempts lies a pause, which is no part of either one's rate.
	if t.Measured = now; !t.Moving() || earlier.Attempts != t.Attempts {
		return
	}
	if t.BytesDone == earlier.BytesDone {
		t.Measured, t.Rate = earlier.Measured, earlier.Rate
	} else if earlier.Moving() {
		t.Rate = rateOf(t.BytesDone-earlier.BytesDone, earlier.Measured, now)
	}
}

// startedFromNothing reports whether the movers that run now have moved all of BytesDone.
func startedFromNothing(t *transfer.Status) bool {
	return t.Moving() && t.BytesDone > 0 && t.Attempts <= 1 && t.Passes == 0 && (t.Copies == nil || t.Copies.Ready == 0)
}
