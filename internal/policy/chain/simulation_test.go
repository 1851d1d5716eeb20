package chain

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// The simulation moves in seconds. Assign and Chooser are the real ones; the
// links, and what a mover and the controller do with their answers, are a model.
const (
	dataBytes = 150 << 30
	// Each link carries 10 Gbit/s in each direction, and so does the origin's.
	linkRate = 1_250_000_000
	// A mover is this far behind its peer, which is a frame of the protocol.
	hopBytes = 256 << 10
	zones    = 3

	startsPerSecond = 25
	// The controller sees a lost node this late. A copy is published, and then served, so long after its mover's end.
	lostAfter, publishAfter, serveAfter = 40, 10, 5
	// These are the mover's own.
	patience, quiet, maxLinger = 15, 2, 15
)

type simulated struct {
	Member
	assignment moverapi.Assignment
	chooser    Chooser
	up, down   int64
	// The times are seconds, and zero for what has not happened.
	starts, dies, whole, ended, asked, stuck int
	position, rate                           int64
	source                                   *simulated
	isServer, readsOrigin                    bool
}

func (s *simulated) runs(now int) bool {
	return now >= s.starts && s.ended == 0 && (s.dies == 0 || now < s.dies)
}

type simulation struct {
	now     int
	movers  []*simulated
	origin  *simulated
	servers []*simulated
	byPeer  map[moverapi.Peer]*simulated
	// firstEnd is when the first mover succeeded, and seen what the controller last saw.
	firstEnd int
	seen     string

	originBytes, crossZoneBytes int64
	writes                      int
}

// newSimulation with faults loses the first node and one in a hundred, and gives one in a hundred a tenth of a link.
func newSimulation(nodes int, faults bool, seed uint64) *simulation {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &simulation{byPeer: map[moverapi.Peer]*simulated{}, origin: &simulated{position: dataBytes, up: linkRate}}
	for i := range nodes {
		m := s.add(fmt.Sprint("mover-", i), random.IntN(zones))
		m.starts, s.movers = 1+i/startsPerSecond, append(s.movers, m)
		switch roll := random.IntN(100); {
		case !faults:
		case i == 0 || roll == 0:
			m.dies = m.starts + 10 + random.IntN(100)
		case roll == 1:
			m.up /= 10
		}
	}
	return s
}

func (s *simulation) add(name string, zone int) *simulated {
	m := &simulated{Member: Member{Pod: name, Peer: moverapi.Peer{Node: name}, Zone: fmt.Sprint(zone)}, up: linkRate, down: linkRate}
	s.byPeer[m.Peer] = m
	return m
}

// control is a pass of the controller, if anything has changed.
func (s *simulation) control(t *testing.T) {
	var f Facts
	var last string
	for _, m := range s.movers {
		if s.now >= m.starts && m.ended == 0 && (m.dies == 0 || s.now < m.dies+lostAfter) {
			f.Movers, last = append(f.Movers, m.Member), m.Pod
		}
	}
	if since := s.now - s.firstEnd; s.firstEnd > 0 {
		if f.Pending = since < publishAfter+serveAfter; since >= publishAfter {
			f.List, f.Digest = "list", "digest"
		}
		for zone := len(s.servers); zone < zones && !f.Pending; zone++ {
			server := s.add(fmt.Sprint("server-", zone), zone)
			server.isServer, server.position, s.servers = true, dataBytes, append(s.servers, server)
		}
	}
	for _, server := range s.servers {
		f.Servers = append(f.Servers, server.Member)
	}
	seen := fmt.Sprint(len(f.Movers), last, f.Pending, f.List)
	if seen == s.seen {
		return
	}
	s.seen = seen
	for pod, text := range Assign(f) {
		m := s.byPeer[moverapi.Peer{Node: pod}]
		var err error
		if m.assignment, err = moverapi.ParseAssignment(text); err != nil {
			t.Fatal(err)
		}
		m.Assignment, s.writes = text, s.writes+1
	}
}

func (s *simulation) choose(m *simulated) *simulated {
	if m.readsOrigin {
		return s.origin
	}
	own := Own{Position: m.position, Received: m.position}
	peer, ok := m.chooser.Choose(time.Unix(int64(s.now), 0), own, m.assignment.Peers, func(p moverapi.Peer) (Sighting, bool) {
		other := s.byPeer[p]
		other.asked = s.now
		return Sighting{Position: other.position, Rate: other.rate}, other.runs(s.now)
	})
	if ok {
		m.stuck = 0
		return s.byPeer[peer]
	}
	m.stuck++
	m.readsOrigin = !m.assignment.Pending && (len(m.assignment.Peers) == 0 || m.stuck > patience)
	return nil
}

// transfer shares each sender's link among those who are behind it, and lets bytes run down the chain.
func (s *simulation) transfer() {
	readers, moved := map[*simulated]int64{}, map[*simulated]bool{}
	for _, m := range s.movers {
		if m.source != nil && m.source.position+m.source.down >= m.position {
			readers[m.source]++
		}
	}
	var move func(m *simulated)
	move = func(m *simulated) {
		if m.source == nil || moved[m] {
			return
		}
		moved[m] = true
		move(m.source)
		available := m.source.position
		if available < dataBytes {
			available -= hopBytes
		}
		got := max(min(available-m.position, m.down, m.source.up/max(readers[m.source], 1)), 0)
		if m.position += got; m.position < dataBytes {
			m.rate = got
		}
		if m.source == s.origin {
			s.originBytes += got
		} else if m.source.Zone != m.Zone {
			s.crossZoneBytes += got
		}
	}
	for _, m := range s.movers {
		move(m)
	}
}

// run returns the seconds until every node that is not lost has its copy.
func (s *simulation) run(t *testing.T) int {
	for s.now = 1; s.now < 3600; s.now++ {
		s.control(t)
		left := 0
		for _, m := range s.movers {
			if m.source = nil; m.position < dataBytes && m.dies == 0 {
				left++
			}
			switch {
			case !m.runs(s.now):
			case m.position < dataBytes:
				m.source = s.choose(m)
			case m.whole == 0:
				m.whole, m.asked = s.now, s.now
			case s.now-m.asked >= quiet || s.now-m.whole >= maxLinger:
				if m.ended = s.now; s.firstEnd == 0 {
					s.firstEnd = s.now
				}
			}
		}
		if left == 0 {
			return s.now - 1
		}
		s.transfer()
	}
	t.Fatal("the copies were not made in an hour")
	return 0
}

// With -v, this prints the table of the manual.
func TestSimulatedChainScalesToAThousandNodes(t *testing.T) {
	one := float64(newSimulation(1, false, 1).run(t))
	t.Logf("one copy takes %.0f s", one)
	for _, faults := range []bool{false, true} {
		for _, nodes := range []int{6, 24, 100, 1000} {
			var times, reads, crossings, writes float64
			for seed := range uint64(3) {
				s := newSimulation(nodes, faults, seed)
				times = max(times, float64(s.run(t))/one)
				reads, crossings = max(reads, float64(s.originBytes)/dataBytes), max(crossings, float64(s.crossZoneBytes)/dataBytes)
				writes = max(writes, float64(s.writes)/float64(nodes))
			}
			t.Logf("%4d nodes, faults %-5t: %.2f times as long, %.2f reads of the origin, %.1f copies between zones, %.1f writes of assignments a node",
				nodes, faults, times, reads, crossings, writes)
			maxTimes, maxReads := 2.0, 1.0
			if faults {
				// What the first node has read and not yet passed on is lost with it.
				maxTimes, maxReads = 3, 1.25
			}
			if times > maxTimes || reads > maxReads || crossings > 2*zones || writes > 4 {
				t.Errorf("with %d nodes and faults %t, that is too much", nodes, faults)
			}
		}
	}
}
