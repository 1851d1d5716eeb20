package syncs

import (
	"errors"
	"slices"
	"strings"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	reasonPromoted = "TargetPromoted"
	resumeHint     = "set the annotation " + v1alpha1.AnnotationResume + " to a new value"
)

// halted says why neither mover may run.
func (p planner) halted() (reconcile.Outcome, bool) {
	spec := p.sync.Spec
	switch guard := p.record.Guard; {
	case spec.Trigger.Manual != "" && spec.Trigger.Manual == p.record.Manual.Token:
		return p.manualOutcome(), true
	case p.rival != "":
		return reconcile.Stalled("TargetTaken", "claim %s is the target of the older Sync %s; delete one of the two", spec.Target.ClaimName, p.rival), true
	case p.promoted != "":
		return p.promotedOutcome(), true
	case guard.Reason != "":
		return reconcile.Stalled(moverpod.KnownReason(guard.Reason), "%s; to go ahead, %s", guard.Message, resumeHint), true
	case spec.Suspend:
		return reconcile.Waiting("Suspended", "spec.suspend is set, so no mover runs"), true
	case p.profile == nil:
		return p.noProfile, true
	}
	if err := validate(spec); err != nil {
		return moverrun.InvalidSpec(err), true
	}
	if outcome, mixed := p.mixedModes(); mixed {
		return outcome, true
	}
	for _, s := range sides {
		if s.claimName(p.sync) == "" {
			continue
		}
		if outcome, givenUp := p.movers[s].GivenUp(); givenUp {
			return outcome, true
		}
		if outcome, unfit := p.unfit(s); unfit {
			return outcome, true
		}
	}
	return reconcile.Outcome{}, false
}

// noSnapshots is for a Sync that requires them.
func (p planner) noSnapshots() reconcile.Outcome {
	outcome := reconcile.Stalled(reasonNoAPI, "the source cannot be read from snapshots, as %s. To make a copy that is no point in time, set source.copyMethod to Direct", p.method.unavailable)
	if p.ends[sender].claim.Spec.VolumeName == "" {
		outcome.State = reconcile.StateWaiting
	}
	// No watch tells of snapshot classes.
	return outcome.After(5 * lookSoon)
}

// manualOutcome is for a manual pass that is over.
func (p planner) manualOutcome() reconcile.Outcome {
	last := p.record.Manual
	switch {
	case last.OwnersLost:
		return p.ownersLost()
	case last.SourceChanged:
		return reconcile.Ready("SyncedWhileChanging",
			"the pass for the token %q is over, but the source kept changing, so the copy is not of one moment; stop what writes it, and set another token", last.Token)
	}
	return reconcile.Ready("Synced", "the pass for the token %q is complete; set another token for another pass", last.Token)
}

// validate finds what the schema cannot, such as the 30th of February.
func validate(spec v1alpha1.SyncSpec) (err error) {
	if spec.Trigger.Schedule != "" {
		_, err = moverapi.ParseSchedule(spec.Trigger.Schedule)
	}
	return errors.Join(err, moverapi.ValidateExcludes(spec.Exclude))
}

// unfit says why a side's claim cannot be used.
func (p planner) unfit(s side) (reconcile.Outcome, bool) {
	e, name := p.ends[s], s.claimName(p.sync)
	if outcome, unfit := moverrun.UnfitClaim(kind, name, e.claim, s == receiver); unfit {
		return outcome, true
	}
	switch {
	case len(e.imports) > 0:
		return reconcile.Waiting("WaitingForImport", "claim %s waits for Import %.300s; the Sync starts once that has finished, or is deleted", name, strings.Join(e.imports, ", ")), true
	case s == sender && p.method.required && p.method.unavailable != "":
		return p.noSnapshots(), true
	}
	for _, u := range e.users {
		switch {
		case u.Mover != "" && slices.Contains(u.Writable, name) && (s == receiver || !isSyncMover(u)):
			return reconcile.Waiting(moverrun.ReasonClaimInUse, "pod %s may still be writing to claim %s; the Sync goes on once that has stopped", u.Name, name), true
		case s == sender && p.readsSnapshot():
		case onePod(e.claim) && (!isSyncMover(u) || !e.pod.Live()):
			return reconcile.Stalled("ReadWriteOncePod", "claim %s is ReadWriteOncePod and pod %s uses it, so no mover can; stop that pod, use a ReadWriteOnce claim, or for a source use the copyMethod Snapshot", name, u.Name), true
		}
	}
	return reconcile.Outcome{}, false
}
