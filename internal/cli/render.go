package cli

import (
	"math"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"kubestow.io/kubestow/internal/policy/podintent"
)

const barWidth = 20

// A segment is one part of a bar. Its glyph tells it apart without colour.
type segment struct{ name, glyph, colour string }

var segments = [...]segment{
	{"used", "█", "34"},
	{"promised", "▒", "33"},
	{"free", "·", "32"},
	{"margin", "░", "2"},
}

func renderNodes(nodes []nodeView, now time.Time, colour bool) string {
	p := painter(colour)
	rows := [][]string{{"NODE", "POOL", "USAGE", "SIZE", "USED", "PROMISED", "FREE", "MARGIN", "NOTE"}}
	for _, node := range nodes {
		var notes []string
		if node.Report == reportStale {
			age := "undated"
			if !node.ReportedAt.IsZero() {
				age = duration.HumanDuration(now.Sub(node.ReportedAt.Time)) + " old"
			}
			notes = []string{p.paint(warningColour, "stale: report is "+age)}
		}
		switch {
		case node.Report == reportMissing:
			rows = append(rows, unknownRow(node.Name, "-", p.paint(warningColour, "no report; is stow-agent running there?")))
		case len(node.Pools) == 0:
			rows = append(rows, unknownRow(node.Name, "-", append(notes, "no pools")...))
		}
		for _, pool := range node.Pools {
			rows = append(rows, poolRow(p, node.Name, pool, notes))
		}
	}
	var legend []string
	for _, s := range segments {
		legend = append(legend, p.paint(s.colour, s.glyph)+" "+s.name)
	}
	return align(rows) + "\n" + strings.Join(legend, "  ") + "\n"
}

func unknownRow(node, pool string, notes ...string) []string {
	return []string{node, pool, "-", "-", "-", "-", "-", "-", strings.Join(notes, "; ")}
}

func poolRow(p painter, node string, pool poolView, nodeNotes []string) []string {
	notes := append([]string(nil), nodeNotes...)
	s := pool.Space
	if s == nil {
		return unknownRow(node, printable(pool.Name), append(notes, p.paint(warningColour, "not measured: "+printable(pool.Problem)))...)
	}
	size := podintent.FormatBytes
	if s.HeadroomBytes < 0 {
		notes = append(notes, p.paint(warningColour, size(-s.HeadroomBytes)+" past its margin"))
	}
	if s.OutOfInodes {
		notes = append(notes, p.paint(warningColour, "out of inodes"))
	}
	if s.capped && s.Limit == limitFilesystem {
		notes = append(notes, "its filesystem is tighter than its cap")
	}
	if len(s.SharedWith) > 0 {
		notes = append(notes, "shared with "+printable(strings.Join(s.SharedWith, ", ")))
	}
	return []string{
		node, printable(pool.Name), bar(p, s), size(s.CapacityBytes), size(s.UsedBytes), size(s.PromisedBytes),
		size(max(0, s.HeadroomBytes)), size(s.MarginBytes), strings.Join(notes, "; "),
	}
}

// bar rounds the segments' ends and not their lengths, so that its width never varies.
func bar(p painter, s *spaceFigures) string {
	var b strings.Builder
	var sum float64
	drawn := 0
	for i, bytes := range [len(segments)]int64{s.UsedBytes, s.PromisedBytes, max(0, s.HeadroomBytes), s.MarginBytes} {
		sum += float64(bytes)
		end := int(math.Round(min(1, sum/float64(max(1, s.CapacityBytes))) * barWidth))
		if i == len(segments)-1 {
			end = barWidth
		}
		end = max(end, drawn)
		b.WriteString(p.paint(segments[i].colour, strings.Repeat(segments[i].glyph, end-drawn)))
		drawn = end
	}
	return b.String()
}
