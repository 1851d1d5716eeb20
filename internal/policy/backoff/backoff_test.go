package backoff

import (
	"math"
	"testing"
	"time"
)

func TestDelay(t *testing.T) {
	for failures, seconds := range map[int32]time.Duration{0: 0, 1: 10, 2: 20, 3: 40, 6: 320, 7: 360, math.MaxInt32: 360} {
		if got := (Curve{}).Delay(failures); got != seconds*time.Second {
			t.Errorf("after %d failures: got %s, want %d s", failures, got, seconds)
		}
	}
	if got := (Curve{Initial: time.Hour}).Delay(1); got != DefaultMax {
		t.Errorf("a first pause past the cap gave %s", got)
	}
	if got := (Curve{Initial: 1, Max: math.MaxInt64}).Delay(200); got != math.MaxInt64 {
		t.Errorf("doubling overflowed to %s", got)
	}
	if got := (Curve{Initial: time.Second, Factor: 4}).Delay(3); got != 16*time.Second {
		t.Errorf("a factor of 4 gave %s", got)
	}
}
