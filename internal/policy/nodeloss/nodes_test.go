package nodeloss

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/policy/fencing"
)

func TestAllowedLost(t *testing.T) {
	for setting, want := range map[string]string{"34%": "[1 1 1 2 1700]", "2": "[2 2 2 2 2]", "100%": "[1 3 5 6 5000]"} {
		var got []int
		for _, nodes := range []int{1, 3, 5, 6, 5000} {
			got = append(got, (&Limits{MaxLostNodes: setting}).AllowedLost(nodes))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", setting, got, want)
		}
	}
}

func TestTheBrakeAffectsEveryUnreachableNode(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	lost := Node{UID: "uid", State: fencing.NodeLost, LostAt: 1}
	nodes := NewNodes(&Limits{MaxLostNodes: "1"}, nil, at(0))
	for i, step := range []struct {
		name string
		node Node
		want string
	}{
		{"a", lost, "[a] braked=false calm=0 since=1"},
		{"a", lost, "[a] braked=false calm=0 since=1"},
		{"b", lost, "[a b] braked=true calm=3 since=1"},
		{"b", Node{}, "[a b] braked=false calm=4 since=1"},
		{"a", Node{UID: "uid", State: fencing.NodeLost, LostAt: 2}, "[a] braked=false calm=4 since=5"},
	} {
		affected := slices.Compact(nodes.Set(step.name, step.node, at(int64(i+1))))
		a := nodes.Status("a")
		if got := fmt.Sprintf("%v braked=%t calm=%d since=%d", affected, a.Braked(), a.Calm.Unix(), a.Since.Unix()); got != step.want {
			t.Errorf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}
