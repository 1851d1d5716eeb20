// Package chain decides who reads from whom while a Dataset's copies are made.
//
// The movers form one chain, zone after zone. The first reads the origin or a
// server, and each other reads from the one before it while that is still
// copying. So every link carries the data once in each direction, and a longer
// chain adds only a moment for each mover. The controller lays the chain out with
// Assign, and each mover gets round a bad link by itself with a Chooser. A mover
// is only ever given earlier ones, so no two can wait for each other.
package chain

import (
	"cmp"
	"slices"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// A mover knows this many of those before it, and this many servers.
	predecessors = 3
	maxServers   = 2
)

// A Member is a running pod of the Dataset.
type Member struct {
	// Pod is its name.
	Pod string
	moverapi.Peer
	Zone string
	// Assignment is the value of a mover's moverapi.AssignmentKey now.
	Assignment string
}

// Facts are what decides the chain.
type Facts struct {
	// Movers are the oldest first.
	Movers []Member
	// Servers have a published copy with List. Bases have another Dataset's, with a list of their own.
	Servers, Bases []Member
	// These are as in moverapi.Assignment.
	List, Digest string
	Pending      bool
}

type link struct {
	Member
	// had is nil for a mover that is new.
	had   *moverapi.Assignment
	place [2]int
}

// Assign returns the new value of moverapi.AssignmentKey, by pod, for the movers that need one.
func Assign(f Facts) map[string]string {
	links, changes := order(f.Movers), map[string]string{}
	running := map[moverapi.Peer]bool{}
	for _, m := range slices.Concat(f.Movers, f.Servers) {
		running[m.Peer] = true
	}
	for i, l := range links {
		a := moverapi.Assignment{Place: l.place, Peers: peersOf(links, i, f.Servers), List: f.List, Digest: f.Digest}
		if i > 0 && (f.List == "" || len(f.Servers) == 0 && !f.Pending) {
			a.Head = &links[0].Peer
		}
		// Whoever is further down waits for these, and needs no write for this.
		a.Pending = f.Pending && i < predecessors
		for _, base := range f.Bases[:min(len(f.Bases), moverapi.MaxBases)] {
			a.Bases = append(a.Bases, base.Peer)
		}
		if l.had == nil || outdated(*l.had, a, f.Pending, running) {
			changes[l.Pod] = a.Encode()
		}
	}
	return changes
}

// order keeps each mover's place, and puts a new one last in its zone. So the
// one that takes over from the first is the one that the controller would choose.
func order(movers []Member) []link {
	links, zones := make([]link, len(movers)), map[string]int{}
	var last [2]int
	for i, m := range movers {
		links[i].Member = m
		if had, err := moverapi.ParseAssignment(m.Assignment); err == nil {
			links[i].had, links[i].place, zones[m.Zone] = &had, had.Place, had.Place[0]
			last = [2]int{max(last[0], had.Place[0]), max(last[1], had.Place[1])}
		}
	}
	for i := range links {
		l := &links[i]
		if l.had != nil {
			continue
		}
		if _, known := zones[l.Zone]; !known {
			last[0]++
			zones[l.Zone] = last[0]
		}
		last[1]++
		l.place = [2]int{zones[l.Zone], last[1]}
	}
	slices.SortStableFunc(links, func(a, b link) int { return slices.Compare(a.place[:], b.place[:]) })
	return links
}

// peersOf puts those of the mover's own zone first.
func peersOf(links []link, i int, servers []Member) []moverapi.Peer {
	nearFirst := func(a, b Member) int {
		far := func(m Member) int {
			if m.Zone == links[i].Zone {
				return 0
			}
			return 1
		}
		return cmp.Compare(far(a), far(b))
	}
	var members []Member
	for j := i - 1; j >= max(i-predecessors, 0); j-- {
		members = append(members, links[j].Member)
	}
	servers = slices.SortedStableFunc(slices.Values(servers), nearFirst)
	members = append(members, servers[:min(len(servers), maxServers)]...)
	slices.SortStableFunc(members, nearFirst)
	if i > predecessors {
		// It is the last resort in any zone, as it is everybody's.
		members = append(members, links[0].Member)
	}
	var peers []moverapi.Peer
	for _, m := range members {
		peers = append(peers, m.Peer)
	}
	return peers
}

// outdated spares a write where a mover would do the same without it. Its later
// peers matter only while its first has failed, and its bases only if it reads the origin.
func outdated(had, now moverapi.Assignment, pending bool, running map[moverapi.Peer]bool) bool {
	switch {
	case had.List != now.List, had.Digest != now.Digest, had.Pending != now.Pending:
		return true
	// While a copy is being published the movers end one by one, and its list will speak for them.
	case now.Head != nil && !pending && (had.Head == nil || *had.Head != *now.Head):
		return true
	case len(had.Peers) == 0 || len(now.Peers) == 0:
		return len(had.Peers) != len(now.Peers) || !slices.Equal(had.Bases, now.Bases)
	}
	// It needs one more to turn to that is still there.
	hasSpare := slices.ContainsFunc(had.Peers[1:], func(p moverapi.Peer) bool { return running[p] })
	return had.Peers[0] != now.Peers[0] || !hasSpare && len(now.Peers) > 1
}
