package syncs

import (
	"cmp"
	"fmt"
	"slices"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// readRecord brings the Sync's record up to its spec. It refuses records that
// another release wrote, as they may contain a tripped guard.
func (f *facts) readRecord() (attempts.Record, error) {
	r, err := attempts.Read(f.sync, f.now)
	if target := f.ends[receiver].claim; err == nil && target != nil {
		if _, _, err = claimmark.ReadPromotion(target); err != nil {
			err = fmt.Errorf("on claim %s, %w", target.Name, err)
		}
	}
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
	if p.rival != "" {
		return
	}
	// readRecord has refused another version.
	old, tripped, _ := claimmark.ReadPromotion(target.claim)
	p.promotedBy = old.Pod
	// A token that another Sync came with is no answer to this promotion.
	own := old.Sync == p.sync.UID
	if tripped && own && !resumed(p.sync, old.Resume) {
		return
	}
	writer := slices.IndexFunc(target.users, func(u *mounts.Pod) bool { return u.Mover == "" && slices.Contains(u.Writable, target.claim.Name) })
	switch now := (claimmark.Promotion{Pod: cmp.Or(old.Pod, "(unknown)"), Sync: p.sync.UID, Resume: resumeToken(p.sync)}); {
	case writer >= 0:
		now.Pod = target.users[writer].Name
		fallthrough
	case tripped && !own:
		p.promoted, p.promotedBy = now.Encode(), now.Pod
	case p.usersKnown:
		p.promoted = ""
	}
}

// guardDeletions takes a resume for the deletion guard only if that is the guard which the status shows.
func (p planner) guardDeletions() {
	guard, target := &p.record.Guard, p.ends[receiver].claim
	switch {
	case guard.Reason == "":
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
