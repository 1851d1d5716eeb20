package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/policy/podintent"
)

// needlessDecimals are those of a figure that has two digits before them.
var needlessDecimals = regexp.MustCompile(`(\d\d)\.\d+`)

type transferTable struct {
	painter
	namespaces bool
}

func (tt transferTable) header() []string {
	return tt.withNamespace("NAMESPACE", "NAME", "STATE", "PROGRESS", "RATE", "LAG", "REASON")
}

func (tt transferTable) withNamespace(cells ...string) []string {
	if tt.namespaces {
		return cells
	}
	return cells[1:]
}

func (tt transferTable) row(t *transfer, now time.Time) []string {
	rate, lag := "-", "-"
	if t.Rate != nil {
		if rate = needlessDecimals.ReplaceAllString(podintent.FormatBytes(t.Rate.BytesPerSecond), "$1") + "/s"; t.Rate.Average {
			rate += " avg"
		}
	}
	if t.LagSeconds != nil {
		lag = humanAge(time.Duration(*t.LagSeconds * float64(time.Second)))
	}
	state := string(t.State)
	switch t.State {
	case transferReady:
		state = tt.paint(goodColour, state)
	case transferStalled:
		state = tt.paint(warningColour, state)
	case transferWaiting, transferRetrying, transferUnknown:
		state = tt.paint(doubtColour, state)
	}
	return tt.withNamespace(printable(t.Namespace), printable(t.title()), state, printable(cmp.Or(t.progress(now), "-")), rate, lag, printable(cmp.Or(t.Reason, "-")))
}

// render puts the messages below the table, as they are too long for a column.
func (tt transferTable) render(transfers []*transfer, now time.Time) string {
	rows := [][]string{tt.header()}
	var notes strings.Builder
	for _, t := range transfers {
		rows = append(rows, tt.row(t, now))
		if why := t.why(now); why != "" {
			title := t.title()
			if tt.namespaces {
				title += " in " + t.Namespace
			}
			notes.WriteString(printable(title+": "+why) + "\n")
		}
	}
	if notes.Len() == 0 {
		return align(rows)
	}
	return align(rows) + "\n" + notes.String()
}

func (t *transfer) progress(now time.Time) string {
	size := podintent.FormatBytes
	switch {
	case t.Copies != nil && t.Progress != "" && !strings.HasSuffix(t.Progress, "%"):
		return fmt.Sprintf("%d/%d copies, %s written", t.Copies.Ready, t.Copies.Wanted, t.Progress)
	case t.Copies != nil && t.Progress != "":
		return fmt.Sprintf("%d/%d copies, rest at %s", t.Copies.Ready, t.Copies.Wanted, t.Progress)
	case t.Copies != nil:
		return fmt.Sprintf("%d/%d copies", t.Copies.Ready, t.Copies.Wanted)
	case t.LastPassTime != nil:
		return "last pass " + humanAge(now.Sub(t.LastPassTime.Time)) + " ago"
	case t.Kind == syncKind && t.BytesDone > 0:
		return size(t.BytesDone) + " sent"
	case t.BytesTotal > 0 && strings.HasSuffix(t.Progress, "%"):
		return t.Progress + " of " + size(t.BytesTotal)
	}
	return t.Progress
}

// why is empty while all is well.
func (t *transfer) why(now time.Time) string {
	var parts []string
	// Movers that are under way have a message that says no more than the row, unless they have failed before.
	if routine := t.State == transferReady || t.State == transferWorking && t.Attempts <= 1 && t.BytesDone > 0 && t.Reason != "ProgressUnknown"; !routine && t.Message != "" {
		parts = append(parts, t.Message)
	}
	if t.State == transferRetrying {
		parts = append(parts, "next try in "+humanAge(t.NextRetryTime.Sub(now)))
	}
	if t.SnapshotProblem != "" {
		parts = append(parts, "snapshots: "+t.SnapshotProblem)
	}
	return strings.Join(parts, "; ")
}
