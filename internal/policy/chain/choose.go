package chain

import (
	"slices"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// window is how long a rate is watched before it counts.
	window = 5 * time.Second
	// A link is slow if the data reaches its far end slowFactor times as fast, or it carries less than floorRate.
	slowFactor = 3
	floorRate  = 16 << 10
	// lagSeconds is how far behind the mover must be by then.
	lagSeconds = 2
	// A slow link is left after one window. A peer that is slow to receive gets
	// more, since the fault may be in its own link, which it then leaves.
	patientWindows = 3
	// catchUp is within how many seconds a peer that is behind must be able to reach the
	// mover, to be worth waiting for. Going round it would halve the rate of another link.
	catchUp = 20

	// A peer that failed is asked last for a time that doubles. One that was slow, or sent wrong bytes, for longAvoid.
	firstAvoid, maxAvoid = 500 * time.Millisecond, 16 * time.Second
	longAvoid            = time.Minute
)

// A Sighting is what a peer says of itself.
type Sighting struct {
	// Position grows as a copy is filled. Rate is how many bytes a second arrive there, or last did.
	Position, Rate int64
}

// Own is how far the choosing mover is.
type Own struct {
	Position int64
	// Received counts all that has arrived.
	Received int64
}

// Look asks a peer, and is false if that is of no use.
type Look func(moverapi.Peer) (Sighting, bool)

// A Chooser picks the peer that one mover reads from. Its zero value is ready.
type Chooser struct {
	current moverapi.Peer
	// The window began at this time, with this much received. So many before it were slow.
	since    time.Time
	received int64
	slow     int
	// fastest is the best rate so far. It stands in for that of a peer that has only just started.
	fastest int64

	avoided map[moverapi.Peer]avoidance
}

type avoidance struct {
	until time.Time
	step  time.Duration
	// barred means that it is not asked at all until then.
	barred bool
}

// Choose returns the first peer that answers, is not avoided and is not behind,
// or the best of the rest. Call it about once a second. It asks as few peers as
// it can, so that those which are everybody's last resort are left alone.
func (c *Chooser) Choose(now time.Time, own Own, peers []moverapi.Peer, look Look) (moverapi.Peer, bool) {
	c.judge(now, own, peers, look)
	ranked := slices.Clone(peers)
	slices.SortStableFunc(ranked, func(a, b moverapi.Peer) int { return c.until(now, a).Compare(c.until(now, b)) })
	best, furthest := moverapi.Peer{}, int64(-1)
	for _, p := range ranked {
		if a := c.avoided[p]; a.barred && now.Before(a.until) {
			continue
		}
		seen, ok := look(p)
		if !ok {
			c.Failed(now, p)
		} else if seen.Position+catchUp*max(seen.Rate, c.fastest) >= own.Position {
			best, furthest = p, seen.Position
			break
		} else if seen.Position > furthest {
			best, furthest = p, seen.Position
		}
	}
	if best != c.current {
		c.current, c.since, c.received, c.slow = best, now, own.Received, 0
	}
	return best, furthest >= 0
}

// until is now for a peer that is not avoided.
func (c *Chooser) until(now time.Time, p moverapi.Peer) time.Time {
	if a := c.avoided[p]; a.until.After(now) {
		return a.until
	}
	return now
}

// judge compares the mover's rate with those of its peer and of the next one
// only. Were it to look further, all who are behind a slow mover would leave at once.
func (c *Chooser) judge(now time.Time, own Own, peers []moverapi.Peer, look Look) {
	i, elapsed := slices.Index(peers, c.current), now.Sub(c.since)
	rate := int64(float64(own.Received-c.received) / max(elapsed.Seconds(), 1))
	if c.fastest = max(c.fastest, rate); i < 0 || elapsed < window {
		return
	}
	c.since, c.received = now, own.Received
	outruns := func(p moverapi.Peer) bool {
		seen, ok := look(p)
		// Rates alone would mislead after a burst, as they are taken over different times.
		isAhead := seen.Position > own.Position+max(rate, lagSeconds*seen.Rate)
		// A window that is far too long means that the mover was busy with something else.
		return ok && isAhead && elapsed < 2*window && (seen.Rate > slowFactor*rate || rate < floorRate)
	}
	switch {
	case outruns(c.current):
		c.slow = patientWindows
	case i+1 < len(peers) && outruns(peers[i+1]):
		c.slow++
	default:
		c.slow = 0
	}
	if c.slow >= patientWindows {
		c.slow = 0
		c.avoid(c.current, avoidance{until: now.Add(longAvoid)})
	}
}

// Failed notes that a request to a peer has failed.
func (c *Chooser) Failed(now time.Time, p moverapi.Peer) {
	if a := c.avoided[p]; !now.Before(a.until) {
		step := min(max(2*a.step, firstAvoid), maxAvoid)
		c.avoid(p, avoidance{until: now.Add(step), step: step})
	}
}

// Wrong notes that a peer has sent what it should not have. It may be innocent, and so gets another chance.
func (c *Chooser) Wrong(now time.Time, p moverapi.Peer) {
	c.avoid(p, avoidance{until: now.Add(longAvoid), barred: true})
}

func (c *Chooser) avoid(p moverapi.Peer, a avoidance) {
	if c.avoided == nil {
		c.avoided = map[moverapi.Peer]avoidance{}
	}
	c.avoided[p] = a
}
