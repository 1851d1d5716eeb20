package rsync

import "testing"

func TestOnlyASilentSleepingClientHasStalled(t *testing.T) {
	for name, c := range map[string]struct {
		bytes, ticks int64
		asleep, want bool
	}{
		"deadlocked":         {asleep: true, want: true},
		"on a slow link":     {bytes: 1, asleep: true},
		"computing":          {ticks: 1, asleep: true},
		"waiting for a disk": {},
	} {
		var detector stallDetector
		for look := int64(1); look <= 2*stallLooks; look++ {
			detector.received.Add(c.bytes)
			if got := detector.look(look*c.ticks, c.asleep); got != (c.want && look >= stallLooks) {
				t.Errorf("%s: stalled is %v at look %d", name, got, look)
			}
		}
	}
}
