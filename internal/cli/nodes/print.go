package nodes

import (
	"math"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/cli/internal/disks"
	"kubestow.io/kubestow/internal/cli/internal/output"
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

func renderNodes(nodes []disks.Node, now time.Time, p output.Painter) string {
	rows := [][]string{{"NODE", "POOL", "USAGE", "SIZE", "USED", "PROMISED", "FREE", "MARGIN", "NOTE"}}
	for _, node := range nodes {
		var notes []string
		if node.Report == disks.ReportStale {
			age := "undated"
			if !node.ReportedAt.IsZero() {
				age = output.Age(now.Sub(node.ReportedAt.Time)) + " old"
			}
			notes = []string{p.Paint(output.WarningColour, "stale: report is "+age)}
		}
		switch {
		case node.Report == disks.ReportMissing:
			rows = append(rows, unknownRow(node.Name, "-", p.Paint(output.WarningColour, "no report; is stow-agent running there?")))
		case len(node.Pools) == 0:
			rows = append(rows, unknownRow(node.Name, "-", append(notes, "no pools")...))
		}
		for _, pool := range node.Pools {
			rows = append(rows, poolRow(p, node.Name, pool, notes))
		}
	}
	var legend []string
	for _, s := range segments {
		legend = append(legend, p.Paint(s.colour, s.glyph)+" "+s.name)
	}
	return output.Align(rows) + "\n" + strings.Join(legend, "  ") + "\n"
}

func unknownRow(node, pool string, notes ...string) []string {
	return []string{node, pool, "-", "-", "-", "-", "-", "-", strings.Join(notes, "; ")}
}

func poolRow(p output.Painter, node string, pool disks.Pool, nodeNotes []string) []string {
	notes := append([]string(nil), nodeNotes...)
	s := pool.Space
	if s == nil {
		return unknownRow(node, output.Printable(pool.Name), append(notes, p.Paint(output.WarningColour, "not measured: "+output.Printable(pool.Problem)))...)
	}
	size := podintent.FormatBytes
	if s.HeadroomBytes < 0 {
		notes = append(notes, p.Paint(output.WarningColour, size(-s.HeadroomBytes)+" past its margin"))
	}
	if s.OutOfInodes {
		notes = append(notes, p.Paint(output.WarningColour, "out of inodes"))
	}
	if s.Capped && s.Limit == disks.LimitFilesystem {
		notes = append(notes, "its filesystem is tighter than its cap")
	}
	if len(s.SharedWith) > 0 {
		notes = append(notes, "shared with "+output.Printable(strings.Join(s.SharedWith, ", ")))
	}
	return []string{
		node, output.Printable(pool.Name), bar(p, s), size(s.CapacityBytes), size(s.UsedBytes), size(s.PromisedBytes),
		size(max(0, s.HeadroomBytes)), size(s.MarginBytes), strings.Join(notes, "; "),
	}
}

// bar rounds the segments' ends and not their lengths, so that its width never varies.
func bar(p output.Painter, s *disks.Space) string {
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
		b.WriteString(p.Paint(segments[i].colour, strings.Repeat(segments[i].glyph, end-drawn)))
		drawn = end
	}
	return b.String()
}
