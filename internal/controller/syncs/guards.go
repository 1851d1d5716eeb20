package syncs

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// readRecord brings the Sync's record up to its spec. It refuses records that
// another release wrote, as they may contain a tripped guard.
func (f *facts) readRecord() (attempts.Record, error) {
	r, err := attempts.Read(f.sync, f.now)
	err = cmp.Or(err, claimmark.CheckSyncRecords(f.ends[receiver].claim), claimmark.CheckSyncRecords(f.ends[sender].claim))
	r.Sender, r.Receiver = r.Sender.For(f.sync, f.now), r.Receiver.For(f.sync, f.now)
	return r, err
}

// guardTarget runs in every state, so that a writer is noted even while no receiver runs.
func (p planner) guardTarget() {
	target := p.ends[receiver]
	if target.claim == nil {
		return
	}
	p.promoted = target.claim.Annotations[claimmark.PromotionKey]
	// readRecord has refused another version.
	old, marked, _ := claimmark.ReadPromotion(target.claim)
	if p.mark = old; p.rival != "" {
		return
	}
	// A token that another Sync came with is no answer to this promotion.
	own := marked && old.Sync == p.sync.UID
	isResumed := own && resumed(p.sync, old.Resume)
	mark, writer := &p.mark, target.promoter()
	switch {
	case p.request.Force:
		mark.Request, mark.Source, mark.Finishing = p.request.Request, "", mark.Finishing || !marked
	case !marked && p.last.isFor(p.facts) && p.last.answer.Done:
		mark.Request, mark.Source, mark.Copy = p.request.Request, types.UID(p.last.answer.SourceID), p.last.answer.Copy
	case writer != nil:
		mark.Finishing = mark.Finishing || !marked
	case isResumed && p.usersKnown:
		p.promoted, p.mark = "", claimmark.Promotion{}
		return
	case isResumed, !marked:
		return
	}
	if writer != nil && (mark.Pod == "" || isResumed) {
		mark.Pod = writer.Name
	}
	// No receiver may run beside a writer that the lock does not stop, and none has written a claim that has no volume.
	mark.Finishing = mark.Finishing && (writer == nil || writer.SyncGate) && target.claim.Spec.VolumeName != ""
	if mark.Finishing && !old.Finishing {
		// The application must not wait out the backoff of earlier failures.
		p.record.Receiver = p.record.Receiver.Restart(p.now)
	}
	if !own || isResumed {
		mark.Sync, mark.Resume = p.sync.UID, resumeToken(p.sync)
	}
	if *mark != old {
		p.promoted = mark.Encode()
	}
}

// promotedOutcome is for a target that has a mark.
func (p planner) promotedOutcome() reconcile.Outcome {
	claim := p.sync.Spec.Target.ClaimName
	switch {
	case p.mark.Request != "" && p.requestOn(receiver).Request == p.mark.Request:
		return reconcile.Waiting(reasonPromoted, "the promotion of claim %s has not ended, and nothing copies to it; if kubectl stow promote was interrupted, run it again, or with --cancel", claim)
	case p.mark.Request != "" && p.sync.Spec.Suspend:
		return reconcile.Waiting(reasonPromoted, "claim %s was promoted, and the Sync is suspended until kubectl stow reverse needs it again", claim)
	case p.mark.Request != "":
		return reconcile.Stalled(reasonPromoted, "claim %s was promoted, and nothing copies it; to copy it back, run kubectl stow reverse, or to overwrite it, %s", claim, resumeHint)
	}
	return reconcile.Stalled(reasonPromoted,
		"pod %.253s mounted the target claim %s writable, so the claim may have the only copy of newer data; to overwrite it, remove that pod and then %s",
		cmp.Or(p.mark.Pod, "(unknown)"), claim, resumeHint)
}

// guardDeletions takes a resume for the deletion guard only if that is the guard which the status shows.
func (p planner) guardDeletions() {
	guard, target := &p.record.Guard, p.ends[receiver].claim
	switch {
	case guard.Reason == "":
	case p.mark.Request != "":
		// The volume remembers it too, and forgets it only with a new turn.
		*guard = attempts.Trip{}
	case p.rival != "" || p.promoted != "" || target != nil && target.Annotations[claimmark.PromotionKey] != "":
		guard.Resume = resumeToken(p.sync)
	case resumed(p.sync, guard.Resume):
		*guard, p.record.Approved = attempts.Trip{}, resumeToken(p.sync)
	}
}

// resumeToken stands for the annotation, which may be of any length.
func resumeToken(sync *v1alpha1.Sync) string {
	if value := sync.Annotations[v1alpha1.AnnotationResume]; value != "" {
		return moverrun.Digest(value)
	}
	return ""
}

// resumed reports whether the annotation has a new value. Its removal is none.
func resumed(sync *v1alpha1.Sync, atTrip string) bool {
	token := resumeToken(sync)
	return token != "" && token != atTrip
}
