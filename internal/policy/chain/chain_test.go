package chain

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// members are named by their zone and a digit.
func members(names ...string) (all []Member) {
	for _, name := range names {
		all = append(all, Member{Pod: name, Peer: moverapi.Peer{Node: name}, Zone: name[:1]})
	}
	return all
}

// apply stores the changes in f, and returns the peers of each mover that changed.
func apply(t *testing.T, f *Facts) map[string][]string {
	changes, peers := Assign(*f), map[string][]string{}
	for i, m := range f.Movers {
		text, changed := changes[m.Pod]
		if !changed {
			continue
		}
		a, err := moverapi.ParseAssignment(text)
		if err != nil {
			t.Fatal(err)
		}
		f.Movers[i].Assignment, peers[m.Pod] = text, nil
		for _, p := range a.Peers {
			peers[m.Pod] = append(peers[m.Pod], p.Node)
		}
	}
	return peers
}

func TestAssignKeepsZonesTogetherAndPlacesFixed(t *testing.T) {
	f := &Facts{Movers: members("b1", "a1", "b2", "a2")}
	for _, step := range []struct {
		name   string
		change func()
		want   map[string][]string
	}{
		{"at first", func() {}, map[string][]string{"b1": nil, "b2": {"b1"}, "a1": {"b2", "b1"}, "a2": {"a1", "b2", "b1"}}},
		{"with no change", func() {}, map[string][]string{}},
		{"with one more", func() { f.Movers = append(f.Movers, members("b3")...) }, map[string][]string{"b3": {"b2", "b1"}, "a1": {"b3", "b2", "b1"}}},
		{"without the first", func() { f.Movers = f.Movers[1:] }, map[string][]string{"b2": nil, "b3": {"b2"}, "a1": {"b3", "b2"}, "a2": {"a1", "b3", "b2"}}},
		{"with servers", func() { f.Servers, f.List = members("c9", "a9"), "list" }, map[string][]string{
			"b2": {"c9", "a9"}, "b3": {"b2", "c9", "a9"}, "a1": {"a9", "b3", "b2", "c9"}, "a2": {"a1", "a9", "b3", "b2", "c9"},
		}},
	} {
		step.change()
		if diff := cmp.Diff(step.want, apply(t, f)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", step.name, diff)
		}
	}
}

func TestChooser(t *testing.T) {
	const rate = 1 << 20
	near, far := moverapi.Peer{Node: "near"}, moverapi.Peer{Node: "far"}
	// Each case gives the rates of the mover and its two peers, and the second in which it turns to the far one.
	for name, c := range map[string]struct {
		own, near, far int64
		start          int64
		want           int
	}{
		"all are as fast":             {own: rate, near: rate, far: rate, want: -1},
		"all wait for the origin":     {want: -1},
		"the link is slow":            {own: rate / 10, near: rate, far: rate, want: 5},
		"the peer receives slowly":    {own: rate / 10, near: rate / 10, far: rate, want: 15},
		"the peer is far behind":      {own: rate, near: rate, far: 1000 * rate, start: 500 * rate, want: 0},
		"the peer is a little behind": {own: rate, near: rate, far: rate, start: rate, want: -1},
	} {
		var chooser Chooser
		got := -1
		for second := int64(0); second < 30 && got < 0; second++ {
			own := Own{Position: c.start + second*c.own, Received: second * c.own}
			chosen, _ := chooser.Choose(time.Unix(second, 0), own, []moverapi.Peer{near, far}, func(p moverapi.Peer) (Sighting, bool) {
				rate := map[moverapi.Peer]int64{near: c.near, far: c.far}[p]
				return Sighting{Position: second * rate, Rate: rate}, true
			})
			if chosen == far {
				got = int(second)
			}
		}
		if got != c.want {
			t.Errorf("%s: turned in second %d, want %d", name, got, c.want)
		}
	}
}

func TestChooserStaysAfterABurstThatItKeptUpWith(t *testing.T) {
	var chooser Chooser
	peers := []moverapi.Peer{{Node: "near"}, {Node: "far"}}
	chooser.Choose(time.Unix(0, 0), Own{}, peers, func(moverapi.Peer) (Sighting, bool) { return Sighting{}, true })
	got, _ := chooser.Choose(time.Unix(5, 0), Own{Position: 1 << 20, Received: 1 << 20}, peers, func(moverapi.Peer) (Sighting, bool) {
		return Sighting{Position: 3 << 19, Rate: 1 << 20}, true
	})
	if got != peers[0] {
		t.Errorf("it turned to %s", got.Node)
	}
}

func TestChooserLeavesAloneAPeerThatWasWrong(t *testing.T) {
	var chooser Chooser
	only, now := []moverapi.Peer{{Node: "only"}}, time.Now()
	answers := func(moverapi.Peer) (Sighting, bool) { return Sighting{}, true }
	chooser.Wrong(now, only[0])
	for after, want := range map[time.Duration]bool{time.Second: false, longAvoid: true} {
		if _, got := chooser.Choose(now.Add(after), Own{}, only, answers); got != want {
			t.Errorf("after %s it is chosen: %t", after, got)
		}
	}
}
