package syncs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// healthySpell is how long a mover must last for earlier failures to be
	// forgotten. It is well past the time that one takes to give up.
	healthySpell = 10 * time.Minute
	// lookSoon is for what no watch tells of.
	lookSoon = 2 * time.Second

	reasonStarting = "Starting"
	reasonPromoted = "TargetPromoted"
	resumeHint     = "set the annotation " + v1alpha1.AnnotationResume + " to a new value"
)

// plan is what to do about a Sync. Its record is stored before its steps are taken.
type plan struct {
	record record
	// promoted is the value that annotationPromoted should have on the target, or empty for none.
	promoted string
	steps    [len(sides)]step
	// outcome is Ready while the movers run, and their answers then have the last word.
	outcome reconcile.Outcome
	// running is set while every mover of this cluster runs.
	running bool
	retryAt time.Time
	// failures are those that the record did not have.
	failures []attempts.Failure
}

type step struct {
	remove, launch bool
	// node is the one that a new pod is held to, if any.
	node string
	// identity is a new pod's.
	identity moverpod.Identity
}

type planner struct {
	*facts
	plan
}

// decide does no I/O.
func decide(f *facts, stored record) plan {
	p := planner{facts: f, plan: plan{record: stored}}
	p.guardTarget()
	p.guardDeletions()
	for _, s := range sides {
		p.settle(s)
	}
	p.record.Identities[receiver] = p.record.Identities[receiver].At(p.now, p.promoted != "" || len(p.ends[receiver].imports) > 0)
	if outcome, halted := p.halted(); halted {
		for _, s := range sides {
			p.stop(s, outcome.State == reconcile.StateStalled)
		}
		p.outcome = outcome
	} else {
		p.outcome = reconcile.Worst(p.advance(receiver), p.advance(sender))
		p.running = p.outcome.State == reconcile.StateReady
	}
	for _, e := range p.ends {
		if !p.usersKnown || e.claim != nil && oneNode(e.claim) && slices.ContainsFunc(e.users, func(u user) bool { return u.node == "" && !u.isSyncMover() }) {
			p.outcome = p.outcome.After(5 * lookSoon)
		}
	}
	if p.awaitsTurn() {
		p.outcome = p.outcome.After(5 * lookSoon)
	}
	return p.plan
}

// guardTarget runs in every state, so that a writer is noted even while no receiver runs.
func (p *planner) guardTarget() {
	target := p.ends[receiver]
	if target.claim == nil {
		return
	}
	p.promoted = target.claim.Annotations[annotationPromoted]
	if p.rival != "" {
		return
	}
	old, tripped := promotionOf(target.claim)
	// A token that another Sync came with is no answer to this promotion.
	own := old.Sync == p.sync.UID
	if tripped && own && !resumed(p.sync, old.Resume) {
		return
	}
	writer := slices.IndexFunc(target.users, func(u user) bool { return u.Mover == "" && u.writes(target.claim.Name) })
	switch now := (promotion{Version: recordVersion, Pod: cmp.Or(old.Pod, "(unknown)"), Sync: p.sync.UID, Resume: resumeToken(p.sync)}); {
	case writer >= 0:
		now.Pod = target.users[writer].Name
		p.promoted = encode(now)
	case tripped && !own:
		p.promoted = encode(now)
	case p.usersKnown:
		p.promoted = ""
	}
}

// guardDeletions takes a resume for the deletion guard only if that is the guard which the status shows.
func (p *planner) guardDeletions() {
	guard, target := &p.record.Guard, p.ends[receiver].claim
	switch {
	case guard.Reason == "":
	case p.rival != "" || p.promoted != "" || target != nil && target.Annotations[annotationPromoted] != "":
		guard.Resume = resumeToken(p.sync)
	case resumed(p.sync, guard.Resume):
		*guard, p.record.Approved = trip{}, resumeToken(p.sync)
	}
}

// isCurrent reports whether the side's pod is that of its open attempt.
func (p *planner) isCurrent(s side) bool {
	pod, record := p.ends[s].pod, p.record.of(s)
	return pod != nil && record.Open && attemptOf(p.sync, pod) == record.Attempts
}

// settle records the end of a side's pod.
func (p *planner) settle(s side) {
	e, record := p.ends[s], p.record.of(s)
	if e.pod == nil {
		return
	}
	if attempt := attemptOf(p.sync, e.pod); attempt > record.Attempts {
		// The record was lost.
		record.Attempts, record.Open = attempt, true
	}
	holdsTarget := p.sync.Spec.Target.ClaimName != ""
	if token := e.pod.Annotations[annotationManual]; e.state.Phase == moverpod.Succeeded && (s == receiver || !holdsTarget) &&
		token != "" && token != p.record.Manual.Token && metav1.IsControlledBy(e.pod, p.sync) {
		p.record.Manual = manualPass{Token: token, ID: p.record.manualID(token), At: attempts.At(p.now), BytesSent: max(e.exit.Result.BytesSent, 0)}
		p.record.Manual.OwnersLost, p.record.Manual.SourceChanged = moverpod.IdentityOf(e.pod).LosesOwners(), e.exit.Result.SourceChanged
	}
	if !p.isCurrent(s) || !e.state.Ended() {
		return
	}
	switch cause := e.state.Cause; {
	case p.outdated(s):
	case e.state.Phase == moverpod.Succeeded && p.ends[receiver].live():
		// The sender's part is done, and the receiver has the last word.
		return
	case e.state.Phase == moverpod.Succeeded:
	case moverapi.Reason(cause.Reason).IsGuard() && holdsTarget:
		// A sender only repeats its receiver's verdict, which may be from before the resume.
		if s == receiver {
			p.record.Guard = trip{Failure: attempts.Failure{Reason: cause.Reason, Message: clip(cause.Message)}, Resume: resumeToken(p.sync)}
		} else if p.ends[receiver].live() && p.now.Sub(e.exit.Finished.Time) < 5*lookSoon {
			return
		}
	case p.blamesPeer(s):
	default:
		remedy := p.remedy(s)
		if p.record.Identities[s] = remedy.Next; !remedy.Retry {
			cause.Message = remedy.Explain(cause.Message)
			p.fail(s, cause)
		}
	}
	*record = record.Abandon()
}

func (p *planner) fail(s side, cause attempts.Failure) {
	record, exit := p.record.of(s), p.ends[s].exit
	healthy := !exit.Started.IsZero() && exit.Finished.Sub(exit.Started.Time) >= healthySpell
	if p.sync.Spec.Trigger.Manual == "" && (healthy || record.Failures == 0) {
		*record = record.Restart(p.now)
		record.Open = true
	}
	*record = record.Fail(cause, p.now)
	p.failures = append(p.failures, record.Last)
}

func (p *planner) retryPlan(s side) attempts.Plan {
	record, policy := *p.record.of(s), attempts.PolicyOf(p.sync.Spec.Retry, v1alpha1.Backoff{})
	if p.sync.Spec.Trigger.Manual == "" && (record.Open || record.Failures == 0) {
		// A mover that is meant to run for ever has no deadline while it does.
		policy.Deadline = 0
	}
	return record.Plan(policy, p.now)
}

// halted says why neither mover may run.
func (p *planner) halted() (reconcile.Outcome, bool) {
	spec := p.sync.Spec
	switch guard := p.record.Guard; {
	case spec.Trigger.Manual != "" && spec.Trigger.Manual == p.record.Manual.Token:
		return p.manualOutcome(), true
	case p.rival != "":
		return reconcile.Stalled("TargetTaken", "claim %s is the target of the older Sync %s; delete one of the two", spec.Target.ClaimName, p.rival), true
	case p.promoted != "":
		return promotedOutcome(spec.Target.ClaimName, p.promoted), true
	case guard.Reason != "":
		return reconcile.Stalled(moverpod.KnownSyncReason(guard.Reason), "%s; to go ahead, %s", guard.Message, resumeHint), true
	case spec.Suspend:
		return reconcile.Waiting("Suspended", "spec.suspend is set, so no mover runs"), true
	case p.profile == nil:
		return p.noProfile, true
	}
	if err := validate(spec); err != nil {
		return reconcile.Stalled(string(moverapi.ReasonInvalidSpec), "%s", strings.ReplaceAll(err.Error(), "\n", "; ")), true
	}
	for _, s := range sides {
		if giveUp := p.retryPlan(s).GiveUp; giveUp.Reason != "" && s.claimName(p.sync) != "" {
			return reconcile.Stalled(giveUp.Reason, "the %s %s", s, giveUp.Message), true
		}
		if outcome, unfit := p.unfit(s); unfit {
			return outcome, true
		}
	}
	return reconcile.Outcome{}, false
}

// manualOutcome is for a manual pass that is over.
func (p *planner) manualOutcome() reconcile.Outcome {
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

func promotedOutcome(claim, annotation string) reconcile.Outcome {
	by, _ := promotionOf(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotationPromoted: annotation}}})
	return reconcile.Stalled(reasonPromoted, "pod %.253s mounted the target claim %s writable, so the claim may hold the only copy of newer data; to overwrite it, remove that pod and then %s",
		by.Pod, claim, resumeHint)
}

// validate finds what the schema cannot, such as the 30th of February.
func validate(spec v1alpha1.SyncSpec) (err error) {
	if spec.Trigger.Schedule != "" {
		_, err = moverapi.ParseSchedule(spec.Trigger.Schedule)
	}
	return errors.Join(err, moverapi.ValidateExcludes(spec.Exclude))
}

// unfit says why a side's claim cannot be used.
func (p *planner) unfit(s side) (reconcile.Outcome, bool) {
	e, name := p.ends[s], s.claimName(p.sync)
	switch {
	case name == "":
		return reconcile.Outcome{}, false
	case e.claim == nil:
		return reconcile.Waiting("ClaimNotFound", "claim %s does not exist; the Sync starts once it does", name), true
	case e.claim.DeletionTimestamp != nil:
		return reconcile.Waiting("ClaimDeleting", "claim %s is being deleted; the Sync goes on once there is a new one", name), true
	case e.claim.Spec.VolumeMode != nil && *e.claim.Spec.VolumeMode == corev1.PersistentVolumeBlock:
		return reconcile.Stalled("BlockClaim", "claim %s has volumeMode Block, and a Sync copies files; use Filesystem claims", name), true
	case s == receiver && !writable(e.claim):
		return reconcile.Stalled("ClaimNotWritable", "claim %s is read-only, or belongs to a Dataset; use another target", name), true
	case len(e.imports) > 0:
		return reconcile.Waiting("WaitingForImport", "claim %s waits for Import %.300s; the Sync starts once that has finished, or is deleted", name, strings.Join(e.imports, ", ")), true
	}
	for _, u := range e.users {
		switch {
		case u.Mover != "" && u.writes(name) && (s == receiver || !u.isSyncMover()):
			return reconcile.Waiting("ClaimInUse", "pod %s may still be writing to claim %s; the Sync goes on once that has stopped", u.Name, name), true
		case onePod(e.claim) && (!u.isSyncMover() || !e.live()):
			return reconcile.Stalled("ReadWriteOncePod", "claim %s is ReadWriteOncePod and pod %s uses it, so no mover can; stop that pod, or use a ReadWriteOnce claim", name, u.Name), true
		}
	}
	return reconcile.Outcome{}, false
}

func writable(claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadOnlyMany }) &&
		!slices.ContainsFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return owner.Kind == "Dataset" && strings.HasPrefix(owner.APIVersion, v1alpha1.KeyPrefix)
		})
}

// stop ends a side's attempt without blame. With keepLog a failed pod stays,
// unless it would keep its claim from being deleted.
func (p *planner) stop(s side, keepLog bool) {
	e, record := p.ends[s], p.record.of(s)
	*record = record.Abandon()
	p.steps[s].remove = e.pod != nil && (!keepLog || e.pod.Status.Phase != corev1.PodFailed || e.claim == nil || e.claim.DeletionTimestamp != nil)
}

// advance keeps a side's mover, or starts the next when it may.
func (p *planner) advance(s side) reconcile.Outcome {
	e, record := p.ends[s], p.record.of(s)
	if s.claimName(p.sync) == "" {
		p.stop(s, false)
		return reconcile.Outcome{}
	}
	retry := p.retryPlan(s)
	switch {
	case p.isCurrent(s) && !p.outdated(s) && !p.rolls(s) && (!p.usersKnown || e.state.Ended() || !e.misplaced()):
		return e.outcome().After(retry.UntilDeadline)
	case e.pod != nil:
		p.stop(s, true)
		retry = p.retryPlan(s)
	}
	if !retry.RetryAt.IsZero() {
		p.retryAt = cmp.Or(p.retryAt, retry.RetryAt)
		return reconcile.Retrying(moverpod.KnownSyncReason(record.Last.Reason), "attempt %d of the %s failed: %s", record.Attempts, s, record.Last.Message).
			After(retry.RetryAt.Sub(p.now)).After(retry.UntilDeadline)
	}
	return p.launch(s).After(retry.UntilDeadline)
}

func (p *planner) launch(s side) reconcile.Outcome {
	e, name := p.ends[s], s.podName(p.sync.Name)
	if e.pod != nil {
		// Its name stays taken until kubelet has seen it stop.
		p.steps[s].remove = true
		if e.state.Cause.Reason == moverpod.ReasonNodeLost {
			return e.outcome()
		}
		return starting("a new %s starts once pod %s is gone", s, name)
	}
	if !p.usersKnown {
		return starting("the %s starts once the pods of claim %s are known", s, e.claim.Name).After(lookSoon)
	}
	if u, ok := e.unplaced(); ok {
		return reconcile.Waiting("WaitingForApplication", "pod %s uses claim %s and has no node yet; the %s follows it there", u.Name, e.claim.Name, s).After(lookSoon)
	}
	if target := p.ends[receiver]; s == sender && isLocal(p.sync) &&
		(p.service == nil || !p.isCurrent(receiver) || !target.live() || target.state.Phase != moverpod.Running) {
		return starting("the sender starts once the receiver runs")
	}
	anchor, _ := e.anchor()
	*p.record.of(s) = p.record.of(s).Begin()
	p.steps[s] = step{launch: true, node: anchor.node, identity: p.identity(s)}
	p.record.Identities[s] = p.steps[s].identity.Lasting()
	// No watch would tell of a pod that was deleted before the cache saw it.
	return starting("pod %s is starting", name).After(5 * lookSoon)
}

func starting(format string, args ...any) reconcile.Outcome {
	return reconcile.Waiting(reasonStarting, "%s", fmt.Sprintf(format, args...))
}

// outcome describes a pod that is kept.
func (e end) outcome() reconcile.Outcome {
	switch e.state.Phase {
	case moverpod.Starting:
		return starting("pod %s is starting", e.pod.Name)
	case moverpod.Stuck:
		// The pod's watch tells of the cure. The delay only keeps this from counting as an error.
		outcome := reconcile.Retrying(e.state.Cause.Reason, "%s", e.state.Cause.Message).After(10 * time.Minute)
		if e.state.Cause.Reason == moverpod.ReasonUnschedulable {
			return outcome.After(moverrun.SteerAgain)
		}
		return outcome
	case moverpod.Succeeded, moverpod.Failed:
		return reconcile.Waiting("Finishing", "pod %s has ended, and the receiver has yet to", e.pod.Name).After(lookSoon)
	}
	return reconcile.Outcome{}
}
