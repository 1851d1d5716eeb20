package cli

import (
	"fmt"
	"strings"

	"kubestow.io/kubestow/internal/policy/podintent"
)

// A page is text under headings. It keeps control characters out of all that it is given.
type page struct {
	strings.Builder
	painter
}

func (p *page) heading(text string) {
	p.WriteString("\n" + p.paint(headingStyle, printable(text)) + "\n")
}

func (p *page) line(depth int, format string, args ...any) {
	p.WriteString(strings.Repeat("  ", depth) + printable(fmt.Sprintf(format, args...)) + "\n")
}

func (e *explanation) render(colour painter) string {
	p := &page{painter: colour}
	p.line(0, "Pod %s in %s %s.", e.Name, e.Namespace, e.headline())
	if len(e.Waits) > 0 {
		p.heading("Why it waits")
	}
	for _, w := range e.Waits {
		p.line(1, "%s", w.Message)
		for _, n := range w.Nodes {
			p.line(2, "%s", n)
		}
		for _, detail := range w.Details {
			p.line(2, "%s", detail)
		}
	}
	e.renderPlacement(p)

	p.heading("What the webhook changed")
	for _, c := range e.Changes {
		p.line(1, "%s: %s", c.Name, c.Message)
	}
	if len(e.Changes) == 0 {
		p.line(1, "%s", e.unchanged)
	}
	if e.NodeLoss != nil {
		e.NodeLoss.render(p)
	}
	if len(e.NotRead) > 0 {
		p.heading("Not read")
	}
	for _, u := range e.NotRead {
		p.line(1, "%s: %s", u.Part, u.Reason)
	}
	p.heading("What to do")
	for _, r := range e.Advice {
		if p.line(1, "%s", r.Text); r.Command != "" {
			p.line(2, "%s", r.Command)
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
		return "has waited " + humanAge(e.age) + " behind a scheduling gate"
	case podUnscheduled:
		return "has waited " + humanAge(e.age) + " for a node"
	case podSucceeded, podFailed:
		return "has " + strings.ToLower(string(e.State)) + on
	}
	return "is " + strings.ToLower(string(e.State)) + on
}

func (e *explanation) renderPlacement(p *page) {
	at := e.Placement
	plain := at.Group == nil && len(at.Disks)+len(at.Problems) == 0
	switch {
	case e.Node == "" && plain:
		return
	case e.Node == "":
		p.heading("What it asks for")
	case at.Scheduler == "":
		p.heading("Why it is there")
		p.line(1, "It was created with that nodeName, so no scheduler was asked.")
	default:
		p.heading("Why it is there")
		p.line(1, "The scheduler %s chose the node.", at.Scheduler)
	}
	if at.Group != nil {
		at.Group.render(p)
	}
	size := podintent.FormatBytes
	for _, d := range at.Disks {
		if d.Claim == "" {
			p.line(1, "It needs %s in pool %s.", size(d.Bytes), d.Pool)
		} else {
			p.line(1, "Its claim %s takes %s in pool %s.", d.Claim, size(d.Bytes), d.Pool)
		}
		if s := d.Space; s != nil {
			left := size(s.HeadroomBytes) + " is left for other pods"
			if s.HeadroomBytes < 0 {
				left = "the pool is " + size(-s.HeadroomBytes) + " past its margin"
			}
			p.line(2, "%s: of %s, %s is used, %s promised and %s margin", left, size(s.CapacityBytes), size(s.UsedBytes), size(s.PromisedBytes), size(s.MarginBytes))
		}
	}
	for _, problem := range at.Problems {
		p.line(1, "Problem: %s", problem)
	}
	if at.Ignored {
		p.line(1, "KubeStow's scheduler has no say in this pod, so it checks none of that.")
	}
}

func (g *replicaGroup) render(p *page) {
	verb, per := "prefers", "node"
	if g.Required {
		verb = "allows"
	}
	if g.SpreadBy != "" {
		per = g.SpreadBy
	}
	p.line(1, "Replica group %s %s at most %d per %s.", g.Name, verb, g.MaxPerDomain, per)
	if g.SpreadBy != "" && g.Domain != "" {
		p.line(2, "its domain is %s", g.Domain)
	}
	var nodes []string
	for _, other := range g.Others {
		if other.Terminating {
			other.Node += " (terminating)"
		}
		nodes = append(nodes, other.Node)
	}
	if len(nodes) > 0 {
		p.line(2, "%s: on %s", count(len(nodes), "other replica"), someOf(nodes))
	} else if g.Others != nil {
		p.line(2, "no other replica has a node")
	}
}

func (l *nodeLoss) render(p *page) {
	p.heading("If its node is lost")
	switch {
	case l.Outcome == "":
		p.line(1, "Not known.")
	case *l.Selected:
		p.WriteString("  " + paintVerdict(p.painter, l.Verdict) + ": " + printable(l.Outcome) + ".\n")
	default:
		p.line(1, "%s", sentence(l.Outcome))
	}
	for _, v := range l.blamed {
		p.line(2, "%s", describeVolume(v))
	}
	for _, detail := range l.Details {
		p.line(1, "%s", detail)
	}
}
