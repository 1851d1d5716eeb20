package syncs

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// This file says whether the copy is a point in time. The movers know, but do not always
// run or answer. Then what they said last stands only if nothing can have made a mix of it.

const reasonFromSnapshot = "FromSnapshot"

// sane makes a mover's word fit for a record and a status. It is zero for none.
func sane(c *moverapi.Copy) moverapi.Copy {
	if c == nil {
		return moverapi.Copy{}
	}
	if (c.State == moverapi.CopyPointInTime || c.State == moverapi.CopySwitching) && c.Time.Unix() > 0 {
		return moverapi.Copy{State: c.State, Time: c.Time.UTC(), Snapshot: c.Snapshot}
	}
	return moverapi.Copy{State: moverapi.CopyMixed, Why: clip(c.Why)}
}

func (f *facts) targetID() string {
	return moverrun.Digest(uidOf(f.ends[receiver].claim), f.sync.Spec.Target.Remote)
}

// hasAnotherTarget reports whether the target is gone, or is not that of the last receiver or the last recorded pass.
func (f *facts) hasAnotherTarget(r attempts.Record) bool {
	received := r.Identities[receiver].Claim
	return received != "" && received != uidOf(f.ends[receiver].claim) || r.Copy.Target != "" && r.Copy.Target != f.targetID()
}

// noteCopy records what a complete pass left, as its mover will not be there to ask.
func (p planner) noteCopy(c *moverapi.Copy) {
	p.record.Copy = attempts.Copy{Copy: sane(c), Target: p.targetID(), At: attempts.At(p.now)}
	if p.readsSnapshot() {
		p.record.Source.Proven, p.record.Source.Fallback = p.ends[sender].claim.UID, attempts.Fallback{}
	}
}

// forgetCopy drops that record before anything but a snapshot's pass can change the target.
func (p planner) forgetCopy() {
	unforeseen := p.movers[sender].Start && !p.readsSnapshot() || p.movers[receiver].Start && p.sync.Spec.Source.Listen != nil
	if unforeseen || p.promoted != "" || p.record.Copy.Target != p.targetID() {
		p.record.Copy = attempts.Copy{}
	}
}

// shownCopy reads back the point in time that a status shows of a snapshot.
func shownCopy(status v1alpha1.SyncStatus) moverapi.Copy {
	c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionPointInTime)
	if c == nil || c.Reason != reasonFromSnapshot || status.PointInTime == nil {
		return moverapi.Copy{}
	}
	return moverapi.Copy{State: moverapi.CopyPointInTime, Time: status.PointInTime.Time, Snapshot: true}
}

// knownCopy chooses between the record and the last answer of that mover. It is nil if neither stands.
func (p planner) knownCopy(heard reading, mover moverrun.Address) *moverapi.Copy {
	_, lost := heard.Lost(mover)
	onlySnapshots := heard.copy.Snapshot && (p.readsSnapshot() || p.sync.Spec.Source.Listen != nil && !lost)
	stands := heard.Fresh(mover) || !heard.copy.IsPointInTime() || onlySnapshots
	switch recorded := p.record.Copy; {
	case heard.copy.State != "" && stands && (recorded.State == "" || heard.Answered.After(recorded.At.Time())):
		return &heard.copy
	case recorded.State != "":
		return new(sane(&recorded.Copy))
	}
	return nil
}

// describeCopy fills in the status, and returns its condition.
func (p planner) describeCopy(status *v1alpha1.SyncStatus, c *moverapi.Copy) metav1.Condition {
	condition := metav1.Condition{Type: v1alpha1.ConditionPointInTime, Status: metav1.ConditionFalse, Message: c.String(), ObservedGeneration: p.sync.Generation}
	switch {
	case p.promoted != "":
		condition.Reason, condition.Message = reasonPromoted, "The copy has been promoted, and an application may have changed it"
		if p.mark.Copy != nil {
			condition.Message += ". Until then: " + new(sane(p.mark.Copy)).String()
		}
	case c == nil:
		condition.Status, condition.Reason = metav1.ConditionUnknown, "NotKnown"
	case c.IsPointInTime():
		condition.Status, condition.Reason, status.PointInTime = metav1.ConditionTrue, "SourceStoodStill", reconcile.WholeSeconds(c.Time)
		if c.Snapshot {
			condition.Reason = reasonFromSnapshot
		}
	default:
		condition.Reason = string(c.State)
	}

	switch fallback := p.record.Source.Fallback; {
	case p.sync.Spec.Source.ClaimName == "":
	case fallback.Why != "" && !p.method.required:
		status.CopyMethod = v1alpha1.CopyDirect
		condition.Message += ". The claim itself is read, as no snapshot could be used: " + clip(fallback.Why)
	case p.method.bySnapshot || asksForSnapshots(p.sync.Spec.Source):
		status.CopyMethod = v1alpha1.CopySnapshot
	default:
		if status.CopyMethod = v1alpha1.CopyDirect; p.method.unavailable != "" {
			condition.Message += ". The claim itself is read, as " + p.method.unavailable
		}
	}
	return condition
}
