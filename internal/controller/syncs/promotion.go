package syncs

import (
	"slices"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/claimmark"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A target is promoted by a pod that comes to write it, or by a request of kubectl stow
// promote. Either way its claim gets a claimmark.Promotion, and only then may gates.go let a
// writer start. The receiver has by then made a last pass, or is run once more to settle the copy.

const reasonPromoting = "Promoting"

// promotion is what the claims' records ask of a Sync. Records of another release read as none, and readRecord refuses them.
type promotion struct {
	// request is the target's, until its mark answers it.
	request claimmark.Standby
	// onRequest has the sender read the source itself, and for the last pass only.
	onRequest bool
	// settling is set while the target's stored mark is Finishing.
	settling bool
	turn     int
	// last is what the receiver has said to a request for a last pass.
	last lastPass
}

func (f *facts) requestOn(s side) claimmark.Standby {
	if standby, _, _ := claimmark.ReadStandby(f.ends[s].claim); standby.Sync == f.sync.Name {
		return standby
	}
	return claimmark.Standby{}
}

func wantsLastPass(request claimmark.Standby) bool { return request.Request != "" && !request.Force }

// readPromotion also replaces f.sync by a copy with the spec that a promotion needs, if that is another.
func (f *facts) readPromotion(last lastPass) {
	f.promotion = promotion{last: last}
	if target := f.ends[receiver].claim; target != nil {
		mark, _, _ := claimmark.ReadPromotion(target)
		turn, _ := claimmark.ReadTurn(target)
		f.settling, f.turn = mark.Finishing && f.rival == "", turn.Number
		if request := f.requestOn(receiver); request.Request != mark.Request {
			f.request = request
		}
	}
	spec := f.sync.Spec
	manual := spec.Trigger.Manual != ""
	// Any other sender may be reading an old snapshot, or not be running.
	continuous := !manual && spec.Trigger.Schedule == "" && !asksForSnapshots(spec.Source)
	f.onRequest = wantsLastPass(f.requestOn(sender)) && !continuous
	if !f.onRequest && !f.settling && (!manual || !wantsLastPass(f.request)) {
		return
	}
	f.sync = f.sync.DeepCopy()
	f.sync.Spec.Trigger, f.sync.Spec.Snapshots, f.sync.Spec.Source.CopyMethod = v1alpha1.SyncTrigger{}, nil, v1alpha1.CopyDirect
}

// writersOf returns the applications that write a claim or wait to, those that no lock stops first.
func writersOf(claim string, pods []*mounts.Pod) []*mounts.Pod {
	var free, locked []*mounts.Pod
	for _, pod := range pods {
		switch {
		case pod.Mover != "" || !slices.Contains(pod.Writable, claim):
		case pod.SyncGate:
			locked = append(locked, pod)
		default:
			free = append(free, pod)
		}
	}
	return append(free, locked...)
}

// promoter returns the pod that takes the target from the Sync, or nil. One at the lock of a claim on standby only waits.
func (e end) promoter() *mounts.Pod {
	_, onStandby, _ := claimmark.ReadStandby(e.claim)
	if len(e.writers) == 0 || onStandby && e.writers[0].SyncGate {
		return nil
	}
	return e.writers[0]
}

// settle runs the receiver that leaves a promoted copy whole, whatever else has stopped the Sync.
func (p planner) settle() reconcile.Outcome {
	target := p.ends[receiver].claim
	outcome := reconcile.Waiting(reasonPromoting, "claim %s is being promoted, and a receiver makes sure that the copy is whole before any pod may write it", target.Name)
	p.movers[sender].Halt(outcome)
	why, unfit := p.unfit(receiver)
	if p.profile == nil {
		why, unfit = p.noProfile, true
	} else if !unfit {
		why, unfit = p.movers[receiver].GivenUp()
	}
	if unfit {
		p.movers[receiver].Halt(why)
		return why
	}
	if p.promoted != target.Annotations[claimmark.PromotionKey] {
		// The change to the claim brings the next pass.
		p.movers[receiver].Halt(outcome)
		return outcome
	}
	if own := p.advance(receiver); own.State != reconcile.StateReady && own.Reason != moverrun.ReasonStarting {
		return own
	}
	return outcome.After(lookSoon)
}

// noteSettled takes the result of a receiver that settle ran.
func (p planner) noteSettled(result moverapi.SyncResult) {
	if p.promoted != "" && p.mark.Finishing {
		p.mark.Finishing, p.mark.Copy = false, result.Copy
		p.promoted = p.mark.Encode()
	}
}

// answersAnother reports whether the receiver was asked for a last pass that is no longer wanted. It may never write again.
func (f *facts) answersAnother(s side) bool {
	pod := f.ends[s].pod
	return s == receiver && pod.Live() && pod.UID == f.last.pod && f.last.request != f.request.Request
}

// lastPassTrouble says why the last pass that is wanted does not end, if that is known.
func (f *facts) lastPassTrouble() (reconcile.Outcome, bool) {
	return reconcile.Waiting(reasonPromoting, "the last pass is not complete: %s", f.last.trouble), f.last.isFor(f) && f.last.trouble != ""
}
