package syncs

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/claimmark"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// lookSoon is for what no watch tells of.
const lookSoon = 2 * time.Second

// plan is what to do about a Sync. Its movers point into its record, so it is not copied.
type plan struct {
	record attempts.Record
	movers [len(sides)]moverrun.Mover
	// promoted is the mark that the target should have, or empty for none, and mark is what that says.
	promoted string
	mark     claimmark.Promotion
	// outcome is Ready while the movers run, and their answers then have the last word.
	outcome reconcile.Outcome
	// running is set while every mover of this cluster runs.
	running bool
	// retargeted is set if what the movers have said was about another target.
	retargeted bool
	// step is about the temporary snapshot and claim, which go unless a pass has a use for them.
	step temporaryStep
}

type planner struct {
	*facts
	*plan
}

// decide does no I/O.
func decide(f *facts, stored attempts.Record) *plan {
	p := planner{f, &plan{record: stored}}
	p.record.Image = attempts.Image{Name: f.image.Name, PullPolicy: string(f.image.PullPolicy), PullSecrets: f.image.PullSecrets}
	p.retargeted = f.hasAnotherTarget(stored)
	p.guardTarget()
	p.guardDeletions()
	p.forgetSource()
	for _, s := range sides {
		p.movers[s] = p.mover(s)
		p.noteManualPass(s)
		p.movers[s].Settle(func(pod *moverrun.Pod) moverrun.Verdict { return p.judge(s, pod.State) })
	}
	target := &p.movers[receiver]
	*target.Identity = target.Identity.At(p.now, p.promoted != "" || len(p.ends[receiver].imports) > 0)

	if p.settling {
		p.outcome = p.settle()
	} else if why, halted := p.halted(); halted {
		for _, s := range sides {
			p.movers[s].Halt(why)
		}
		p.outcome = why
	} else {
		if p.outcome = p.advance(receiver); p.method.bySnapshot {
			p.outcome = reconcile.Worst(p.outcome, p.advancePass(p.outcome))
		} else {
			p.outcome = reconcile.Worst(p.outcome, p.advance(sender))
		}
		p.running = p.outcome.State == reconcile.StateReady
		if why, troubled := p.lastPassTrouble(); troubled && p.running {
			p.outcome, p.running = why, false
		}
	}
	p.forgetCopy()

	if !p.usersKnown || p.awaitsTurn() {
		p.outcome = p.outcome.After(5 * lookSoon)
	}
	p.outcome = p.outcome.After(p.movers[receiver].LookAgain()).After(p.movers[sender].LookAgain())
	return p.plan
}

func (p planner) mover(s side) moverrun.Mover {
	count := &p.record.Receiver
	if s == sender {
		count = &p.record.Sender
	}
	return moverrun.Mover{
		Attempts: moverrun.Attempts{
			Count: count, Policy: retry.PolicyOf(p.sync.Spec.Retry, v1alpha1.Backoff{}), Now: p.now,
			Side: s.String(), Endless: p.sync.Spec.Trigger.Manual == "",
		},
		PodName: s.podName(p.sync.Name), Claim: p.mounted(s).claim, Pod: p.ends[s].pod, Digests: p.digests(s),
		Identity: (*moverpod.Identity)(&p.record.Identities[s]),
	}
}

// noteManualPass records the success of the side that has the last word: the receiver, if it is in this cluster.
func (p planner) noteManualPass(s side) {
	pod := p.ends[s].pod
	if !pod.Is(moverpod.Succeeded) || s == sender && isLocal(p.sync) || !metav1.IsControlledBy(pod, p.sync) {
		return
	}
	if token, result := pod.Annotations[annotationManual], pod.State.SyncResult; token != "" && token != p.record.Manual.Token {
		p.record.Manual = attempts.ManualPass{
			Token: token, ID: p.manualID(token), At: attempts.At(p.now), BytesSent: max(result.BytesSent, 0),
			OwnersLost: moverpod.IdentityOf(pod.Pod).LosesOwners(), SourceChanged: result.SourceChanged,
		}
		p.noteCopy(result.Copy)
	}
}

// manualID names the pass of a token, before and after its end. A token that
// comes again, or that an earlier Sync had, gets another.
func (p *plan) manualID(token string) string {
	switch token {
	case "":
		return ""
	case p.record.Manual.Token:
		return p.record.Manual.ID
	}
	return moverrun.Digest(p.record.UID, token, p.record.Manual.At)
}

// judge says what the end of a side's pod means.
func (p planner) judge(s side, end moverpod.State) moverrun.Verdict {
	if s == sender && p.method.bySnapshot {
		if verdict, judged := p.judgePass(end); judged {
			return verdict
		}
	}
	receiving := p.ends[receiver].pod.Live()
	tripped := moverapi.Reason(end.Cause.Reason).IsGuard() && p.sync.Spec.Target.ClaimName != ""
	switch {
	case end.Phase == moverpod.Succeeded && s == receiver && p.settling:
		p.noteSettled(end.SyncResult)
		return moverrun.Verdict{}
	case end.Phase == moverpod.Succeeded:
		// The sender's part is done, and the receiver has the last word.
		return moverrun.Verdict{Pending: receiving}
	case tripped && s == receiver:
		p.record.Guard = attempts.Trip{Failure: end.Cause.Clipped(), Resume: resumeToken(p.sync)}
		return moverrun.Verdict{Blameless: true}
	case tripped:
		// A sender only repeats its receiver's verdict, which may be from before the resume.
		return moverrun.Verdict{Blameless: true, Pending: receiving && p.now.Sub(end.Finished) < 5*lookSoon}
	}
	return moverrun.Verdict{Blameless: p.blamesPeer(s), Remedy: p.remedy(s)}
}

// advance keeps a side's mover, or starts the next when it may.
func (p planner) advance(s side) reconcile.Outcome {
	e, m := p.mounted(s), &p.movers[s]
	if s.claimName(p.sync) == "" {
		m.Halt(reconcile.Outcome{})
		return reconcile.Outcome{}
	}
	outcome := m.Advance(p.rolls(s) || p.answersAnother(s) || e.pod.Live() && p.outgrown(s) || e.pod != nil && !e.pod.State.Ended() && p.usersKnown && e.misplaced())
	if !m.Start {
		return outcome
	}
	if why, early := p.tooEarly(s); early {
		m.Start = false
		return why
	}
	// A receiver's first guess is the source's application too, as that is who the copy is for.
	*m.Identity = m.Identity.Next(p.ends[s].claim.UID, p.ends[sender].app, p.sync.Spec.Pod.SecurityContext, p.tenancy)
	return outcome
}

// tooEarly says what a side's next pod has to wait for.
func (p planner) tooEarly(s side) (reconcile.Outcome, bool) {
	e, target := p.mounted(s), &p.movers[receiver]
	if !p.usersKnown {
		return moverrun.Starting("the %s starts once the pods of claim %s are known", s, s.claimName(p.sync)).After(lookSoon), true
	}
	if u, ok := e.unplaced(); ok {
		return reconcile.Waiting("WaitingForApplication", "pod %s uses claim %s and has no node yet; the %s follows it there", u.Name, e.claim.Name, s), true
	}
	receiving := p.service != nil && target.Current() && target.Pod.Live() && target.Pod.Is(moverpod.Running)
	return moverrun.Starting("the sender starts once the receiver runs"), s == sender && isLocal(p.sync) && !receiving
}
