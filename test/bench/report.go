package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
)

// An outcome is what came of one benchmark.
type outcome struct {
	benchmark string
	figures   []figure
	failed    bool
}

func (o outcome) nameOf(f figure) string { return o.benchmark + "/" + f.name }

func printTable(out io.Writer, outcomes []outcome) error {
	rows := []string{"FIGURE\tKUBESTOW\tPEER\tRATIO\tTARGET\tRESULT"}
	for _, o := range outcomes {
		if o.failed {
			rows = append(rows, o.benchmark+"\t-\t-\t-\t-\tFAILED")
		}
		for _, f := range o.figures {
			goal, verdict := "-", "-"
			if f.target != nil {
				bound := "at least"
				if f.target.ceiling {
					bound = "at most"
				}
				goal, verdict = fmt.Sprintf("%s %gx", bound, f.target.ratio), "met"
			}
			if !f.met() {
				verdict = "MISSED"
			}
			rows = append(rows, fmt.Sprintf("%s\t%s %s\t%s %s\t%sx\t%s\t%s", o.nameOf(f),
				formatNumber(f.ours), f.unit, formatNumber(f.peer), f.unit, formatNumber(f.ratio()), goal, verdict))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	if _, err := fmt.Fprintln(table, strings.Join(rows, "\n")); err != nil {
		return err
	}
	return table.Flush()
}

// A result is one entry of the results file.
type result struct {
	Name   string   `json:"name"`
	Value  *float64 `json:"value"`
	Target *float64 `json:"target"`
	Met    bool     `json:"met"`
}

func writeResults(path string, outcomes []outcome) error {
	results := []result{}
	for _, o := range outcomes {
		if o.failed {
			results = append(results, result{Name: o.benchmark})
		}
		for _, f := range o.figures {
			r := result{Name: o.nameOf(f), Met: f.met()}
			if f.measured() {
				r.Value = new(f.ratio())
			}
			if f.target != nil {
				r.Target = &f.target.ratio
			}
			results = append(results, r)
		}
	}
	text, err := json.MarshalIndent(results, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
