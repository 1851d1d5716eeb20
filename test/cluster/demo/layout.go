package demo

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"
)

// These repeat the local cluster's values.yaml and manifests/examples/replicas.yaml.
const (
	poolBytes   = 1024 * mebibyte
	marginBytes = poolBytes * 5 / 100
	replicas    = 6
	needBytes   = 300 * mebibyte
)

// layout is where both schedulers' replicas are, and how full the nodes really are.
type layout struct {
	nodes []nodeLayout
	// The scheduler's messages for the replicas that have no node.
	stockWaiting, oursWaiting []string
}

type nodeLayout struct {
	name        string
	usedBytes   int64
	stock, ours int
}

func (n nodeLayout) full() bool { return poolBytes-marginBytes-n.usedBytes < needBytes }

// violation reports what our scheduler must never do, not even for a moment.
func (l layout) violation() error {
	var errs []error
	for _, n := range l.nodes {
		if n.ours > 1 {
			errs = append(errs, fmt.Errorf("%s has %d of our replicas", n.name, n.ours))
		}
		if n.ours > 0 && n.full() {
			errs = append(errs, fmt.Errorf("%s is full and has one of our replicas", n.name))
		}
	}
	return errors.Join(errs...)
}

// unsettled reports what is still to happen: every replica that fits has a
// node, and each of the others says why it has none.
func (l layout) unsettled() error {
	stock, ours := 0, 0
	for _, n := range l.nodes {
		if !n.full() && n.ours == 0 {
			return fmt.Errorf("%s has room and none of our replicas; those that wait say %q", n.name, l.oursWaiting)
		}
		stock, ours = stock+n.stock, ours+n.ours
	}
	if stock != replicas {
		return fmt.Errorf("the stock scheduler has placed %d of %d replicas", stock, replicas)
	}
	if ours+len(l.oursWaiting) != replicas {
		return fmt.Errorf("%d of our replicas have a node and %d wait, want %d in all", ours, len(l.oursWaiting), replicas)
	}
	for _, message := range l.oursWaiting {
		if err := l.explains(message); err != nil {
			return err
		}
	}
	return nil
}

// explains checks that a waiting replica's message has the counts and the bytes.
func (l layout) explains(message string) error {
	full := 0
	for _, n := range l.nodes {
		if n.full() {
			full++
		}
	}
	for _, fact := range []struct{ what, pattern string }{
		{"how many nodes there are", fmt.Sprintf(`\b0/%d nodes`, len(l.nodes))},
		{"how many are full", fmt.Sprintf(`\b%d node\(s\) had too little disk`, full)},
		{"how many have a replica", fmt.Sprintf(`\b%d node\(s\) had no slot`, len(l.nodes)-full)},
		{"the bytes needed", fmt.Sprintf(`needs %dMi`, needBytes/mebibyte)},
		{"the bytes free", `\dMi free`},
	} {
		if !regexp.MustCompile(fact.pattern).MatchString(message) {
			return fmt.Errorf("a waiting replica's message does not say %s: %q", fact.what, message)
		}
	}
	return nil
}

// String puts the two schedulers side by side.
func (l layout) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "NODE\tFILES IN POOL\tSTOCK SCHEDULER\tKUBESTOW")
	for _, n := range l.nodes {
		_, _ = fmt.Fprintf(table, "%s\t%4dMi of %dMi\t%s\t%s\n", n.name, n.usedBytes/mebibyte, poolBytes/mebibyte, n.cell(n.stock), n.cell(n.ours))
	}
	_, _ = fmt.Fprintf(table, "waiting\t\t%d\t%d\n", len(l.stockWaiting), len(l.oursWaiting))
	_ = table.Flush()
	return text.String()
}

func (n nodeLayout) cell(count int) string {
	switch {
	case count == 0:
		return "-"
	case n.full():
		return fmt.Sprintf("%d  <- no room", count)
	case count > 1:
		return fmt.Sprintf("%d  <- doubled up", count)
	}
	return "1"
}
