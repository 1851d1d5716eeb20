package dataset

import (
	"slices"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Copies that start together could each see another commit of a branch. So while
// no revision is recorded, a pod only resolves the URL. The first answer is stored,
// and every pod then gives way to one that fetches that revision.

// revision is empty if the source has none, or is yet to be resolved.
func (p *pass) revision() string { return p.owner.Record.Revision.For(p.ds.Spec.Source.URL) }

// learnRevision takes the first answer, and marks the pods of any other revision as outdated.
func (p *pass) learnRevision(pods []pod) {
	learn := func(id string) {
		if p.revision() == "" {
			p.owner.Record.Revision = attempts.Resolved(p.ds.Spec.Source.URL, id)
		}
	}
	// kubectl replace drops the record and keeps the status, whose digest freezes the source.
	if p.ds.Status.ContentDigest != "" {
		learn(p.ds.Status.Revision)
	}
	for _, pod := range pods {
		if !pod.outdated && !pod.deleting && pod.state.Phase == moverpod.Succeeded {
			learn(pod.state.Result.Revision)
		}
	}
	for i := range pods {
		pods[i].outdated = pods[i].outdated || pods[i].revision != p.revision()
	}
}

// ruledOut reports whether the revision has proved useless, with no copy of it made or under way.
func ruledOut(f *facts, next *plan) bool {
	var failed bool
	for _, pod := range f.pods {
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

// setRevision has a mover fetch the revision, or find it out if there is none yet.
func setRevision(spec *moverapi.ImportSpec, revision string) {
	spec.Revision, spec.ResolveOnly = revision, revision == "" && moverapi.HasRevisions(spec.URL)
}
