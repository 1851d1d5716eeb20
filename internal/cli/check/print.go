package check

import (
	"strings"

	"kubestow.io/kubestow/internal/cli/internal/nodeloss"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/fencing"
)

func renderFindings(findings []finding, p output.Painter) string {
	if len(findings) == 0 {
		return ""
	}
	rows := [][]string{{"NAMESPACE", "WORKLOAD", "VERDICT", "WHEN ITS NODE IS LOST"}}
	for _, f := range findings {
		outcome := f.outcome
		if f.NoHold {
			outcome = p.Paint(output.WarningColour, outcome)
		}
		rows = append(rows, []string{output.Printable(f.Namespace), output.Printable(f.title()), nodeloss.PaintVerdict(p, f.Verdict), outcome})
	}
	var text strings.Builder
	text.WriteString(output.Align(rows))
	for _, f := range findings {
		if lines := f.details(); len(lines) > 0 {
			text.WriteString("\n" + output.Printable(f.title()+" in "+f.Namespace) + "\n")
			for _, line := range lines {
				text.WriteString("  " + output.Printable(line) + "\n")
			}
		}
	}
	return text.String()
}

func (f *finding) details() (lines []string) {
	for _, v := range f.blamed {
		lines = append(lines, nodeloss.DescribeVolume(v))
	}
	for _, verdict := range fencing.Verdicts {
		var names []string
		for _, r := range f.Replicas {
			if r.Verdict == verdict {
				names = append(names, r.Name)
			}
		}
		if len(names) > 0 {
			lines = append(lines, string(verdict)+" replicas: "+output.SomeOf(names))
		}
	}
	for _, violation := range f.Violations {
		lines = append(lines, "violation: "+violation)
	}
	switch {
	case f.NoHold && nodeloss.IsExempt(f.Namespace):
		lines = append(lines, "no hold: the webhook never sees this namespace; move the workload to another")
	case f.NoHold:
		lines = append(lines, "no hold: it was created before the Profile selected it, or with another verdict; replace the pod")
	}
	return lines
}
