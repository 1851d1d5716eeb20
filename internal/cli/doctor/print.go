package doctor

import (
	"strings"

	"kubestow.io/kubestow/internal/cli/internal/output"
)

// mostProblems is how many problems of one check are shown to people.
const mostProblems = 10

func (all report) render(p output.Painter) string {
	labels := map[checkStatus]string{
		statusOK: p.Paint(output.GoodColour, "ok"), statusProblem: p.Paint(output.WarningColour, "PROBLEM"),
		statusNotChecked: p.Paint(output.DoubtColour, "not checked"), statusSkipped: "skipped",
	}
	rows := [][]string{{"CHECK", "RESULT", "DETAIL"}}
	below := &output.Page{Painter: p}
	for _, result := range all {
		detail := result.Summary + strings.Join(result.NotChecked, "; ")
		if len(result.Problems) > 0 {
			if detail = output.Count(len(result.Problems), "problem") + ", below"; len(result.NotChecked) > 0 {
				detail += "; partly not checked: " + strings.Join(result.NotChecked, "; ")
			}
			result.renderProblems(below)
		}
		rows = append(rows, []string{result.Check, labels[result.Status], output.Printable(detail)})
	}
	return output.Align(rows) + below.String()
}

// renderProblems gives a fix once for a run of problems that share it.
func (result checkResult) renderProblems(p *output.Page) {
	p.Heading(result.Check)
	shown := result.Problems[:min(len(result.Problems), mostProblems)]
	for i, a := range shown {
		if p.Line(1, "%s: %s", a.Object, a.Message); i+1 == len(shown) || shown[i+1].Fix != a.Fix {
			p.Line(2, "fix: %s", a.Fix)
		}
	}
	if more := len(result.Problems) - len(shown); more > 0 {
		p.Line(1, "and %d more, which -o json lists", more)
	}
}
