package status

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
)

// A display shows a watch. trouble says why what it shows may be old.
type display interface {
	show(transfers []*transfer.Status, trouble string, now time.Time) error
}

func (o *options) display(out, errOut io.Writer) display {
	rows := table{output.PainterFor(out), o.allNamespaces, o.scope}
	// A terminal that does not tell its size cannot be redrawn, as nobody knows where it wraps.
	if columns, _ := output.TerminalSize(out); columns == 0 || o.output != output.Text || os.Getenv("TERM") == "dumb" {
		return &changeLog{out: out, errOut: errOut, format: o.output, table: rows}
	}
	return &screen{out: out, table: rows, empty: "Nothing yet in " + o.scope.place() + ".\n", size: func() (int, int) { return output.TerminalSize(out) }}
}

func outOfTouch(trouble string) string {
	return "out of touch with the cluster, and trying again: " + trouble
}

// screen draws each frame over the last.
type screen struct {
	out   io.Writer
	table table
	empty string
	size  func() (columns, lines int)

	// frame is on the screen, in so many lines of so many columns.
	frame          string
	columns, lines int
}

func (s *screen) show(transfers []*transfer.Status, trouble string, now time.Time) error {
	frame := s.empty
	if len(transfers) > 0 {
		frame = s.table.render(transfers, now)
	}
	if trouble != "" {
		frame = s.table.Paint(output.WarningColour, output.Printable(outOfTouch(trouble))) + "\n" + frame
	}
	columns, height := s.size()
	if columns == 0 {
		return nil
	}
	frame, lines := fitFrame(frame, columns, height)
	var erase string
	switch {
	case s.frame == "":
	case columns != s.columns:
		erase = "\x1b[H\x1b[J" // The terminal may have wrapped the old frame anew.
	case frame == s.frame:
		return nil
	default:
		erase = fmt.Sprintf("\r\x1b[%dA\x1b[J", s.lines)
	}
	s.frame, s.columns, s.lines = frame, columns, lines
	_, err := io.WriteString(s.out, erase+frame)
	return err
}

// fitFrame cuts a frame to the screen, as the cursor cannot go back to what has scrolled away.
func fitFrame(frame string, columns, height int) (fitted string, lines int) {
	taken := func(line string) int { return max(1, (output.Width(line)+columns-1)/columns) }
	all := strings.Split(strings.TrimSuffix(frame, "\n"), "\n")
	for i, line := range all {
		more := fmt.Sprintf("… and %s", output.Count(len(all)-i, "more line"))
		// One line is the cursor's.
		room := height - 1
		if i < len(all)-1 {
			room -= taken(more)
		}
		if lines+taken(line) > room {
			return strings.Join(append(all[:i], more), "\n") + "\n", lines + taken(more)
		}
		lines += taken(line)
	}
	return frame, lines
}

// A changeEvent is one document of --watch -o json, and a public format.
type changeEvent struct {
	Type   watch.EventType  `json:"type"`
	Time   metav1.Time      `json:"time"`
	Object *transfer.Status `json:"object"`
}

// changeLog appends what has changed.
type changeLog struct {
	out, errOut io.Writer
	format      output.Format
	table       table

	shown   []*transfer.Status
	widths  []int
	trouble string
}

func (l *changeLog) show(transfers []*transfer.Status, trouble string, now time.Time) error {
	if trouble != "" && l.trouble == "" {
		output.PrintNotes(l.errOut, []string{outOfTouch(trouble)})
	} else if trouble == "" && l.trouble != "" {
		output.PrintNotes(l.errOut, []string{"in touch with the cluster again"})
	}
	events := l.changes(transfers, now)
	l.shown, l.trouble = transfers, trouble
	if l.format == output.Text {
		return l.writeRows(events, now)
	}
	for _, event := range events {
		if l.format == output.YAML {
			_, _ = io.WriteString(l.out, "---\n")
		}
		if err := l.format.Encode(l.out, event); err != nil {
			return err
		}
	}
	return nil
}

// changes has deletions first, as a new object may have taken an old one's name.
func (l *changeLog) changes(transfers []*transfer.Status, now time.Time) []changeEvent {
	before := map[types.UID]*transfer.Status{}
	for _, t := range l.shown {
		before[t.UID] = t
	}
	var gone, changed []changeEvent
	for _, t := range transfers {
		if old := before[t.UID]; old == nil {
			changed = append(changed, changeEvent{watch.Added, metav1.NewTime(now), t})
		} else if l.differs(*old, *t, now) {
			changed = append(changed, changeEvent{watch.Modified, metav1.NewTime(now), t})
		}
		delete(before, t.UID)
	}
	for _, t := range l.shown {
		if before[t.UID] != nil {
			gone = append(gone, changeEvent{watch.Deleted, metav1.NewTime(now), t})
		}
	}
	return append(gone, changed...)
}

func (l *changeLog) differs(a, b transfer.Status, now time.Time) bool {
	if a.Measured = b.Measured; reflect.DeepEqual(a, b) {
		return false
	}
	return l.format != output.Text || !slices.Equal(l.row(&a, now), l.row(&b, now))
}

func (l *changeLog) row(t *transfer.Status, now time.Time) []string {
	return slices.Concat([]string{now.UTC().Format(time.TimeOnly)}, l.table.row(t, now), []string{output.Printable(t.Why(now))})
}

func (l *changeLog) writeRows(events []changeEvent, now time.Time) error {
	var rows [][]string
	if l.widths == nil {
		header := slices.Concat([]string{"UTC"}, l.table.header(), []string{"MESSAGE"})
		// Room for what is to come, as rows that are printed cannot be moved.
		usual := map[string]int{"UTC": 8, "NAME": 16, "STATE": 9, "PROGRESS": 20, "RATE": 14, "LAG": 5, "REASON": 15}
		for _, name := range header {
			l.widths = append(l.widths, usual[name])
		}
		rows = append(rows, header)
	}
	for _, event := range events {
		t := event.Object
		if event.Type == watch.Deleted {
			t = &transfer.Status{Kind: t.Kind, Namespace: t.Namespace, Name: t.Name, State: "Gone"}
		}
		rows = append(rows, l.row(t, now))
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := io.WriteString(l.out, output.AlignTo(l.widths, rows))
	return err
}
