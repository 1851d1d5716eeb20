package explain

import (
	"strings"

	"kubestow.io/kubestow/internal/cli/internal/nodeloss"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/podintent"
)

func (e *explanation) render(colour output.Painter) string {
	p := &output.Page{Painter: colour}
	p.Line(0, "Pod %s in %s %s.", e.Name, e.Namespace, e.headline())
	if len(e.Waits) > 0 && e.State == podFailed {
		p.Heading("Why it failed")
	} else if len(e.Waits) > 0 {
		p.Heading("Why it waits")
	}
	for _, w := range e.Waits {
		p.Line(1, "%s", w.Message)
		for _, n := range w.Nodes {
			p.Line(2, "%s", n)
		}
		for _, detail := range w.Details {
			p.Line(2, "%s", detail)
		}
	}
	if len(e.Problems) > 0 {
		p.Heading("What is wrong with its data")
	}
	for _, problem := range e.Problems {
		p.Line(1, "%s", problem.Message)
	}
	e.renderPlacement(p)

	p.Heading("What the webhook changed")
	for _, c := range e.Changes {
		p.Line(1, "%s: %s", c.Name, c.Message)
	}
	if len(e.Changes) == 0 {
		p.Line(1, "%s", e.unchanged)
	}
	if e.NodeLoss != nil {
		e.NodeLoss.render(p)
	}
	if len(e.NotRead) > 0 {
		p.Heading("Not read")
	}
	for _, u := range e.NotRead {
		p.Line(1, "%s: %s", u.Part, u.Reason)
	}
	p.Heading("What to do")
	for _, r := range e.Advice {
		if p.Line(1, "%s", r.Text); r.Command != "" {
			p.Line(2, "%s", r.Command)
		}
	}
	return p.String()
}

func (e *explanation) headline() string {
	on := ""
	if e.Node != "" {
		on = " on node " + e.Node
	}
	if e.NodeLoss != nil && e.NodeLoss.NodeLost {
		return "is" + on + ", which is unreachable"
	}
	switch e.State {
	case podGated:
		return "has waited " + output.Age(e.age) + " behind a scheduling gate"
	case podUnscheduled:
		return "has waited " + output.Age(e.age) + " for a node"
	case podSucceeded, podFailed:
		return "has " + strings.ToLower(string(e.State)) + on
	}
	return "is " + strings.ToLower(string(e.State)) + on
}

func (e *explanation) renderPlacement(p *output.Page) {
	at := e.Placement
	plain := at.Group == nil && len(at.Disks)+len(at.Problems) == 0
	switch {
	case e.Node == "" && plain:
		return
	case e.Node == "":
		p.Heading("What it asks for")
	case at.Scheduler == "":
		p.Heading("Why it is there")
		p.Line(1, "It was created with that nodeName, so no scheduler was asked.")
	default:
		p.Heading("Why it is there")
		p.Line(1, "The scheduler %s chose the node.", at.Scheduler)
	}
	if at.Group != nil {
		at.Group.render(p)
	}
	size := podintent.FormatBytes
	for _, d := range at.Disks {
		if d.Claim == "" {
			p.Line(1, "It needs %s in pool %s.", size(d.Bytes), d.Pool)
		} else {
			p.Line(1, "Its claim %s takes %s in pool %s.", d.Claim, size(d.Bytes), d.Pool)
		}
		if s := d.Space; s != nil {
			left := size(s.HeadroomBytes) + " is left for other pods"
			if s.HeadroomBytes < 0 {
				left = "the pool is " + size(-s.HeadroomBytes) + " past its margin"
			}
			p.Line(2, "%s: of %s, %s is used, %s promised and %s margin", left, size(s.CapacityBytes), size(s.UsedBytes), size(s.PromisedBytes), size(s.MarginBytes))
		}
	}
	for _, sum := range sums(at.Disks) {
		p.Line(1, "%s", sum)
	}
	for _, problem := range at.Problems {
		p.Line(1, "Problem: %s", problem)
	}
	if at.Ignored {
		p.Line(1, "KubeStow's scheduler has no say in this pod, so it checks none of that.")
	}
}

// sums has a sentence for each pool in which the pod's own need comes on top of its claims.
func sums(needs []diskNeed) (sentences []string) {
	size := podintent.FormatBytes
	for _, own := range needs {
		total, parts := own.Bytes, []string{size(own.Bytes) + " of its own"}
		for _, d := range needs {
			if d.Claim != "" && d.Pool == own.Pool {
				total, parts = total+d.Bytes, append(parts, size(d.Bytes)+" for claim "+d.Claim)
			}
		}
		if own.Claim == "" && len(parts) > 1 {
			sentences = append(sentences, "In pool "+own.Pool+" these add up to "+size(total)+": "+strings.Join(parts, " + ")+".")
		}
	}
	return sentences
}

func (g *replicaGroup) render(p *output.Page) {
	verb, per := "prefers", "node"
	if g.Required {
		verb = "allows"
	}
	if g.SpreadBy != "" {
		per = g.SpreadBy
	}
	p.Line(1, "Replica group %s %s at most %d per %s.", g.Name, verb, g.MaxPerDomain, per)
	if g.SpreadBy != "" && g.Domain != "" {
		p.Line(2, "its domain is %s", g.Domain)
	}
	var nodes []string
	for _, other := range g.Others {
		if other.Terminating {
			other.Node += " (terminating)"
		}
		nodes = append(nodes, other.Node)
	}
	if len(nodes) > 0 {
		p.Line(2, "%s: on %s", output.Count(len(nodes), "other replica"), output.SomeOf(nodes))
	} else if g.Others != nil {
		p.Line(2, "no other replica has a node")
	}
}

func (l *nodeLoss) render(p *output.Page) {
	p.Heading("If its node is lost")
	switch {
	case l.Outcome == "":
		p.Line(1, "Not known.")
	case *l.Selected:
		p.WriteString("  " + nodeloss.PaintVerdict(p.Painter, l.Verdict) + ": " + output.Printable(l.Outcome) + ".\n")
	default:
		p.Line(1, "%s", output.Sentence(l.Outcome))
	}
	for _, v := range l.blamed {
		p.Line(2, "%s", nodeloss.DescribeVolume(v))
	}
	for _, detail := range l.Details {
		p.Line(1, "%s", detail)
	}
}
