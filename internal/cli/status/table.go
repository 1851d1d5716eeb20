package status

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
)

// needlessDecimals are those of a figure that has two digits before them.
var needlessDecimals = regexp.MustCompile(`(\d\d)\.\d+`)

type table struct {
	output.Painter
	namespaces bool
	scope      scope
}

func (tt table) header() []string {
	return tt.withNamespace("NAMESPACE", "NAME", "STATE", "PROGRESS", "RATE", "LAG", "REASON")
}

func (tt table) withNamespace(cells ...string) []string {
	if tt.namespaces {
		return cells
	}
	return cells[1:]
}

func (tt table) row(t *transfer.Status, now time.Time) []string {
	rate, lag := "-", "-"
	if t.Rate != nil {
		if rate = roughly(t.Rate.BytesPerSecond) + "/s"; t.Rate.Average {
			rate += " avg"
		}
	}
	if t.LagSeconds != nil {
		lag = output.Age(time.Duration(*t.LagSeconds * float64(time.Second)))
	}
	state := string(t.State)
	switch t.State {
	case transfer.Ready:
		state = tt.Paint(output.GoodColour, state)
	case transfer.Stalled:
		state = tt.Paint(output.WarningColour, state)
	case transfer.Waiting, transfer.Retrying, transfer.Unknown:
		state = tt.Paint(output.DoubtColour, state)
	}
	return tt.withNamespace(output.Printable(t.Namespace), output.Printable(t.Title()), state, output.Printable(cmp.Or(t.DescribeProgress(now), "-")), rate, lag, output.Printable(cmp.Or(t.Reason, "-")))
}

// render puts the messages below the table, as they are too long for a column.
func (tt table) render(transfers []*transfer.Status, now time.Time) string {
	rows := [][]string{tt.header()}
	var notes strings.Builder
	for _, t := range transfers {
		rows = append(rows, tt.row(t, now))
		if why := t.Why(now); why != "" {
			title := t.Title()
			if tt.namespaces {
				title += " in " + t.Namespace
			}
			notes.WriteString(output.Printable(title+": "+why) + "\n")
		}
	}
	if notes.Len() == 0 {
		return output.Align(rows) + tt.renderCopies(transfers)
	}
	return output.Align(rows) + "\n" + notes.String() + tt.renderCopies(transfers)
}
