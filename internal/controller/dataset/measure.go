package dataset

import (
	"cmp"
	"slices"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/datasetrecord"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// The manager reads no user's source. Where it must know something of one before
// it places a copy, a probe finds that out: a mover that only looks. It tells the
// size, the commit that a branch names, which all copies then get, and a sample
// of the files, by which an earlier version is recognised.

// revision is empty if the source has none, or is yet to be resolved.
func (p *pass) revision() string { return p.owner.Record.Revision.For(p.ds.Spec.Source.URL) }

// measured returns what is known of the source. Until the content is pinned, an edit that replaces movers has it looked at again.
func (r *record) measured(ds *v1alpha1.Dataset) (datasetrecord.Measurement, bool) {
	switch m := r.Measured; {
	case m.Source != fingerprint(ds.Spec.Source.Source):
		return datasetrecord.Measurement{}, false
	case m.Spec != moverDigest(ds) && r.Pinned == content{}:
		// The sample is only a hint, which reservations already count on.
		return datasetrecord.Measurement{Sample: m.Sample}, false
	default:
		return m, true
	}
}

// size is the room for each copy, or zero if that is not known.
func (r *record) size(ds *v1alpha1.Dataset) int64 {
	m, _ := r.measured(ds)
	size := cmp.Or(podintent.QuantityBytes(ds.Spec.Size), m.Size)
	if size == 0 && r.Pinned != (content{}) {
		// The spec had a size once, or the record was lost. The source may be another by now.
		return podintent.QuantityBytes(ds.Status.Size)
	}
	return size
}

// learn takes what the pods that have ended say of the source, and marks those of another revision as outdated.
func (p *pass) learn(f *facts) {
	resolve := func(id string) {
		if p.revision() == "" {
			p.owner.Record.Revision = attempts.Resolved(p.ds.Spec.Source.URL, id)
		}
	}
	// kubectl replace drops the record and keeps the status, whose digest freezes the source.
	if p.ds.Status.ContentDigest != "" {
		resolve(p.ds.Status.Revision)
	}
	note := func(pod pod) {
		m, _ := p.record.measured(p.ds)
		m.Source, m.Spec, m.Sample = f.source, moverDigest(p.ds), cmp.Or(pod.state.Result.Sample, m.Sample)
		if p.record.Pinned == (content{}) || m.Size == 0 {
			m.Size = max(m.Size, min(pod.state.Result.Size, podintent.MaxBytes))
		}
		p.record.Measured = m
	}
	for _, probe := range f.probes {
		if probe.current() && probe.state.Phase == moverpod.Succeeded {
			resolve(probe.state.Result.Revision)
			note(probe)
		}
	}
	for i := range f.pods {
		pod := &f.pods[i]
		pod.outdated = pod.outdated || pod.revision != p.revision()
		switch result := pod.state.Result; {
		case !pod.current():
		case result.Succeeded && result.ContentDigest != "":
			note(*pod)
		case result.Reason == moverapi.ReasonTooLarge && result.Size > p.record.size(p.ds) && p.record.Pinned == (content{}):
			// It has not failed: it has told the size, which now either stalls the Dataset or is used.
			note(*pod)
			pod.outdated = true
		}
	}
	f.size = p.record.size(p.ds)
	_, measured := p.record.measured(p.ds)
	fresh := len(f.pods) == 0 && p.record.Pinned == (content{}) && !slices.ContainsFunc(f.nodes, func(n node) bool { return n.hasCopy() })
	f.unmeasured = p.revision() == "" && moverapi.HasRevisions(moverapi.TrimURL(p.ds.Spec.Source.URL)) ||
		!measured && (f.size == 0 || fresh && len(p.siblings) > 0)
}

// sizeProblem says why no copy could be made with the spec's size, if so.
func (p *pass) sizeProblem(f *facts) *reconcile.Outcome {
	switch m, _ := p.record.measured(p.ds); {
	case f.unmeasured:
	case f.size == 0:
		return new(reconcile.Stalled(reasonSizeRequired,
			"the source cannot say how much room a copy needs, as it is unpacked or gives no length; set spec.size, with room for an archive beside its files"))
	case m.Size > f.size:
		const mebibyte = 1 << 20
		return new(reconcile.Stalled(string(moverapi.ReasonTooLarge), "a copy needs %s (%d bytes), and size is %s; set size to %dMi, or leave it out",
			podintent.FormatBytes(m.Size), m.Size, podintent.FormatBytes(f.size), (m.Size+mebibyte-1)/mebibyte))
	}
	return nil
}

// probe puts one probe in the place of all launches while the source is unmeasured.
func (p *planner) probe() {
	wanted := p.unmeasured && !p.settled()
	if p.unmeasured {
		p.launches = nil
	}
	for i := range p.probes {
		switch pod := &p.probes[i]; {
		case pod.deleting:
		case pod.state.Phase == moverpod.Failed && !pod.outdated:
			p.drop(pod)
			p.failures = append(p.failures, failure{Failure: pod.state.Cause, node: pod.node, pod: pod.name, attempt: pod.attempt})
		case !wanted || pod.outdated || p.halted || pod.state.Ended(), pod.elsewhere && pod.state.Phase == moverpod.Stuck && !p.backingOff:
			p.drop(pod)
		case pod.bound && pod.state.Phase < moverpod.Running && pod.state.Cause.Reason != moverpod.ReasonSecretMissing && p.past(pod.since, kubeletPatience):
			p.drop(pod)
			p.plan.unresponsive = append(p.plan.unresponsive, pod.node)
		default:
			if wanted = false; pod.state.Phase == moverpod.Stuck {
				p.waits = append(p.waits, pod.state.Cause)
			}
		}
	}
	if wanted {
		p.launches = []launch{{probe: true}}
	}
}

// ruledOut reports whether the revision has proved useless, with no copy of it made or under way.
func ruledOut(f *facts, next *plan) bool {
	var failed bool
	for _, pod := range slices.Concat(f.pods, f.probes) {
		switch {
		case pod.outdated:
		case pod.state.Phase == moverpod.Running, pod.state.Phase == moverpod.Succeeded:
			return false
		case pod.state.Result.RulesOutRevision():
			failed = true
		}
	}
	return failed && next.pinned == (content{}) && !slices.ContainsFunc(f.nodes, func(n node) bool { return n.is(v1alpha1.NodeCopyFilled) })
}
