package demo

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

// The demo is a check, so it must be able to fail.
func TestLayoutVerdict(t *testing.T) {
	const message = "0/6 nodes are available: 2 node(s) had too little disk headroom, 4 node(s) had no slot left. needs 300Mi, node-2 has 224Mi free"
	for _, test := range []struct {
		name    string
		ours    [6]int
		waiting []string
		want    string
	}{
		{"as promised", [6]int{1, 0, 1, 1, 0, 1}, []string{message, message}, "<nil>"},
		{"doubled up", [6]int{2, 0, 1, 1, 0, 1}, []string{message}, "node-1 has 2 of our replicas"},
		{"on a full node", [6]int{1, 1, 1, 1, 0, 1}, []string{message}, "node-2 is full and has one of our replicas"},
		{"room unused", [6]int{1, 0, 1, 1, 0, 0}, []string{"", "", ""}, `node-6 has room and none of our replicas; those that wait say ["" "" ""]`},
		{"a replica lost", [6]int{1, 0, 1, 1, 0, 1}, []string{message}, "4 of our replicas have a node and 1 wait, want 6 in all"},
		{
			"no bytes in the message", [6]int{1, 0, 1, 1, 0, 1}, []string{message, strings.TrimSuffix(message, " free")},
			fmt.Sprintf("a waiting replica's message does not say the bytes free: %q", strings.TrimSuffix(message, " free")),
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			l := layout{oursWaiting: test.waiting}
			for i, used := range []int64{0, 800, 0, 0, 800, 0} {
				l.nodes = append(l.nodes, nodeLayout{name: fmt.Sprint("node-", i+1), usedBytes: used * mebibyte, stock: 1, ours: test.ours[i]})
			}
			if got := fmt.Sprint(cmp.Or(l.violation(), l.unsettled())); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
