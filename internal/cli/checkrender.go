package cli

import (
	"fmt"
	"strings"

	"kubestow.io/kubestow/internal/policy/fencing"
)

func renderFindings(findings []finding, p painter) string {
	if len(findings) == 0 {
		return ""
	}
	rows := [][]string{{"NAMESPACE", "WORKLOAD", "VERDICT", "WHEN ITS NODE IS LOST"}}
	for _, f := range findings {
		outcome := f.whenLost
		if f.NoHold {
			outcome = p.paint(warningColour, outcome)
		}
		rows = append(rows, []string{printable(f.Namespace), printable(f.title()), paintVerdict(p, f.Verdict), outcome})
	}
	var text strings.Builder
	text.WriteString(align(rows))
	for _, f := range findings {
		if lines := f.details(); len(lines) > 0 {
			text.WriteString("\n" + printable(f.title()+" in "+f.Namespace) + "\n")
			for _, line := range lines {
				text.WriteString("  " + printable(line) + "\n")
			}
		}
	}
	return text.String()
}

func (f *finding) details() (lines []string) {
	for _, v := range f.blamed {
		lines = append(lines, describeVolume(v))
	}
	for _, verdict := range fencing.Verdicts {
		var names []string
		for _, r := range f.Replicas {
			if r.Verdict == verdict {
				names = append(names, r.Name)
			}
		}
		if len(names) > 0 {
			lines = append(lines, string(verdict)+" replicas: "+someOf(names))
		}
	}
	for _, violation := range f.Violations {
		lines = append(lines, "violation: "+violation)
	}
	switch {
	case f.NoHold && isExempt(f.Namespace):
		lines = append(lines, "no hold: the webhook never sees this namespace; move the workload to another")
	case f.NoHold:
		lines = append(lines, "no hold: it was created before the Profile selected it, or with another verdict; replace the pod")
	}
	return lines
}

func someOf(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
