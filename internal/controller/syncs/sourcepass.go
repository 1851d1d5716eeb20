package syncs

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// This file plans the passes of a Sync that reads snapshots. Each pass has a snapshot,
// a claim restored from it, and a sender of its own. The snapshot and the claim name
// their pass, and are removed unless it is the one under way.

const (
	// unremarkable is how long a step may have an obstacle before a healthy Sync tells of it.
	unremarkable = 20 * time.Second
	// A pass that may fall back gives up sooner: on a step that fails, and on a restore that may only be slow.
	optionalErrorsWithin  = 2 * time.Minute
	optionalRestoreWithin = 10 * time.Minute
)

// temporaryStep is what to do about the snapshot and the claim.
type temporaryStep int

const (
	removeTemporary temporaryStep = iota
	keepTemporary
	takeSnapshot
	restoreSnapshot
)

// sourcePass is the pass that is under way, or comes next.
type sourcePass struct {
	// id changes with each complete pass, each failure and each edit.
	id string
	// fallback is set if it reads the claim itself.
	fallback bool
}

// purpose stands for all that calls for a pass at once when it changes.
func (f *facts) purpose() string {
	return moverrun.Digest(f.sync.UID, f.sync.Generation, uidOf(f.ends[sender].claim), uidOf(f.ends[receiver].claim), resumeToken(f.sync))
}

func uidOf(claim *corev1.PersistentVolumeClaim) types.UID {
	if claim == nil {
		return ""
	}
	return claim.UID
}

func (f *facts) passOf(r attempts.Record) sourcePass {
	if !f.method.bySnapshot {
		return sourcePass{}
	}
	id := moverrun.Digest(f.purpose(), r.Source.Last.Number, r.Sender.FailedAt)
	return sourcePass{id: id, fallback: r.Source.Fallback.Pass == id && f.mayFallBack()}
}

func (f *facts) mayFallBack() bool {
	e := f.ends[sender]
	return !f.method.required && (!onePod(e.claim) || len(e.users) == 0)
}

func (f *facts) readsSnapshot() bool { return f.method.bySnapshot && !f.sourcePass.fallback }

// mounted is a side as its pod meets it. No other pod uses a temporary claim, which is nil until there is one.
func (f *facts) mounted(s side) end {
	if s == sender && f.readsSnapshot() {
		return end{claim: f.temporary.claim, pod: f.ends[s].pod}
	}
	return f.ends[s]
}

// forgetSource drops what the record has of another method or trigger.
func (p planner) forgetSource() {
	switch source := &p.record.Source; {
	case p.onRequest:
		// The promotion may yet be called off.
		*source = attempts.Source{Proven: source.Proven}
	case !p.method.bySnapshot:
		*source = attempts.Source{}
	case p.sync.Spec.Trigger.Manual != "":
		source.Last = attempts.SourcePass{}
	}
}

// judgePass says what the end of a pass's own sender means, unless that is the same as for any sender.
func (p planner) judgePass(end moverpod.State) (moverrun.Verdict, bool) {
	source, reason := &p.record.Source, moverapi.Reason(end.Cause.Reason)
	switch {
	case end.Phase == moverpod.Succeeded && p.sync.Spec.Trigger.Manual == "":
		began := p.ends[sender].pod.CreationTimestamp.Time
		if p.readsSnapshot() {
			began = p.temporary.takenAt()
		}
		source.Last = attempts.SourcePass{
			For: p.purpose(), Number: source.Last.Number + 1, Began: attempts.At(began), Ended: attempts.At(p.now), BytesSent: max(end.SyncResult.BytesSent, 0),
		}
		p.record.Sender = p.record.Sender.Restart(p.now)
		p.noteCopy(end.SyncResult.Copy)
		return moverrun.Verdict{}, true
	case p.readsSnapshot() && p.mayFallBack() && (reason == moverapi.ReasonPeerTooOld || reason == moverapi.ReasonNoSpace):
		// A pass from the claim itself needs neither a new receiver nor room for two versions.
		p.failPass(end.Cause.Message)
		return moverrun.Verdict{Blameless: true}, true
	case p.blamesPeer(sender):
		// The next sender would end the same way at once, until the receiver has been replaced.
		return moverrun.Verdict{Blameless: true, Pending: p.ends[receiver].pod.Live() && p.now.Sub(end.Finished) < 5*lookSoon}, true
	}
	return moverrun.Verdict{}, false
}

// failPass gives up on the snapshot. The pass reads the claim itself if it may, and otherwise counts as a failed attempt.
func (p planner) failPass(why string) {
	if p.mayFallBack() {
		p.record.Source.Fallback = attempts.Fallback{Pass: p.sourcePass.id, Why: clip(why)}
		return
	}
	m := &p.movers[sender]
	*m.Count = m.Count.Begin()
	m.Fail(attempts.Failure{Reason: moverpod.ReasonSnapshotFailed, Message: why}, 0)
}

// untilDue is not above zero once a pass is due.
func (p planner) untilDue() time.Duration {
	last := p.record.Source.Last
	next, err := moverapi.ParseSchedule(cmp.Or(p.sync.Spec.Trigger.Schedule, defaultSchedule))
	if err != nil || last.For != p.purpose() {
		return 0
	}
	return next(last.Began.Time()).Sub(p.now)
}

// advancePass is advance for the sender, given how the receiver stands.
// Once a pass is complete, the ordinary steps of the next leave the Sync Ready.
func (p planner) advancePass(target reconcile.Outcome) reconcile.Outcome {
	outcome, ordinary := p.nextStep(target)
	switch healthy := p.record.Source.Last.For == p.purpose() && p.record.Sender.Failures == 0; {
	case healthy && ordinary:
		return reconcile.Outcome{}.After(outcome.RequeueAfter)
	case outcome.State == reconcile.StateReady:
		return reconcile.Waiting(reasonFirstPass, "pod %s has yet to complete a pass", p.movers[sender].PodName)
	}
	return outcome
}

func (p planner) nextStep(target reconcile.Outcome) (outcome reconcile.Outcome, ordinary bool) {
	m, t, name := &p.movers[sender], p.temporary, claims.SnapshotName(p.sync.Name)
	// This leaves the step at removeTemporary.
	withoutSender := func(why reconcile.Outcome) (reconcile.Outcome, bool) {
		m.Halt(reconcile.Outcome{})
		return why, why.State <= reconcile.StateWaiting
	}
	again := moverrun.Starting("the next pass is starting").After(lookSoon)
	if left := p.untilDue(); left > 0 {
		return withoutSender(reconcile.Outcome{}.After(left))
	}
	if why, waits := m.BackOff(); waits {
		return withoutSender(why)
	}
	switch {
	case p.passOf(p.record) != p.sourcePass:
		return withoutSender(again)
	case p.sourcePass.fallback:
		outcome = p.advance(sender)
		return outcome, outcome.State == reconcile.StateReady || outcome.Reason == moverrun.ReasonStarting
	case t.foreign:
		p.failPass(fmt.Sprintf("the name %s is taken by a claim or a VolumeSnapshot that is not this Sync's", name))
		return withoutSender(again)
	case !t.isFor(p.sourcePass.id):
		m.Halt(reconcile.Outcome{})
		return p.await(t.removal(name, p.now))
	case target.State >= reconcile.StateRetrying && !m.Pod.Live():
		return withoutSender(moverrun.Starting("the next pass starts once the receiver runs"))
	case t.claim != nil:
		p.step, outcome = keepTemporary, p.advance(sender)
		if d, delayed := t.restoring(m.Pod); delayed {
			return p.await(d)
		}
		return outcome, outcome.State <= reconcile.StateWaiting
	}

	m.Halt(reconcile.Outcome{})
	if t.snapshot == nil {
		if why, early := p.tooEarly(sender); early {
			return why, true
		}
		p.step = takeSnapshot
		return p.await(delay{reason: reasonTaking, what: "VolumeSnapshot " + name + " is not ready yet", since: p.now})
	}
	if p.step = keepTemporary; isReady(t.snapshot) {
		p.step = restoreSnapshot
		return p.await(delay{reason: reasonRestoring, what: "claim " + name + " is not restored from its snapshot yet", since: p.now})
	}
	return p.await(t.taking())
}

// The reasons of a pass whose sender does not run yet.
const (
	reasonRemoving  = "RemovingSnapshot"
	reasonTaking    = "TakingSnapshot"
	reasonRestoring = "RestoringSnapshot"
)

// delay is a step that a pass waits for.
type delay struct {
	reason, what string
	// obstacle is empty if none is known.
	obstacle string
	since    time.Time
	// The pass fails after limit, or optionalLimit if it may fall back. Zero is no limit.
	limit, optionalLimit time.Duration
}

func (p planner) await(d delay) (outcome reconcile.Outcome, ordinary bool) {
	age, limit := p.now.Sub(d.since), d.limit
	if p.mayFallBack() {
		limit = d.optionalLimit
	}
	outcome = reconcile.Waiting(d.reason, "%s", d.what)
	if d.obstacle != "" {
		outcome.Message += ": " + clip(d.obstacle)
	}
	if limit > 0 && age >= limit {
		p.failPass(fmt.Sprintf("after %d minutes, %s", limit/time.Minute, outcome.Message))
		p.movers[sender].Step, p.step = moverrun.Step{Delete: p.movers[sender].Pod != nil}, removeTemporary
	}
	if ordinary = d.obstacle == "" || age < unremarkable; !ordinary {
		outcome.State = reconcile.StateRetrying
	}
	// No watch tells of snapshots or events.
	return outcome.After(min(max(age/5, 250*time.Millisecond), 30*time.Second)), ordinary
}

func (t temporary) removal(name string, now time.Time) delay {
	d := delay{reason: reasonRemoving, what: "the claim and the VolumeSnapshot " + name + " of the last pass are not gone yet", since: now, optionalLimit: optionalRestoreWithin}
	for _, object := range t.objects() {
		if deleted := object.GetDeletionTimestamp(); deleted != nil {
			d.since, d.obstacle = deleted.Time, "waiting for "+strings.Join(object.GetFinalizers(), ", ")
		}
	}
	return d
}

// taking allows much time for a snapshot that is cut, as some drivers then upload all of it.
func (t temporary) taking() delay {
	v := t.snapshot
	d := delay{reason: reasonTaking, what: "VolumeSnapshot " + v.Name + " is not ready yet", since: v.CreationTimestamp.Time, limit: errorsWithin, optionalLimit: optionalErrorsWithin}
	switch status := cmp.Or(v.Status, &snapshotv1.VolumeSnapshotStatus{}); {
	case status.Error != nil:
		d.obstacle = *cmp.Or(status.Error.Message, new("its driver reports an error"))
	case status.CreationTime != nil:
		d.limit, d.optionalLimit = readyWithin, readyWithin
	case v.Status == nil:
		d.obstacle = "the snapshot controller has yet to take it up"
	}
	return d
}

// restoring reports whether the temporary claim keeps the sender, which may be nil, from running.
// Drivers report a slow restore as a failure too, so that has much time whatever they say.
func (t temporary) restoring(pod *moverrun.Pod) (delay, bool) {
	stuck := pod.Live() && pod.IsFor(t.claim) && (pod.State.Cause.Reason == moverpod.ReasonUnschedulable || pod.State.Cause.Reason == moverpod.ReasonMountFailed)
	d := delay{reason: reasonRestoring, what: "claim " + t.claim.Name + " is not restored from its snapshot yet"}
	if stuck {
		d.obstacle = pod.State.Cause.Message
	}
	if t.claim.Spec.VolumeName == "" {
		d.since, d.obstacle, d.limit, d.optionalLimit = t.claim.CreationTimestamp.Time, cmp.Or(t.warning, d.obstacle), readyWithin, optionalRestoreWithin
		return d, true
	}
	if stuck {
		// Some drivers bind the claim first, and refuse to attach it until it is restored.
		d.since, d.limit, d.optionalLimit = pod.CreationTimestamp.Time, readyWithin, optionalRestoreWithin
	}
	return d, stuck
}
