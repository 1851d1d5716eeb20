package switchover

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// errWriterCame sends a promotion back to its start.
var errWriterCame = errors.New("a pod came to write the source")

// A promotion takes these steps, and ends with the fifth:
//
//  1. The target goes on standby, so that a pod which comes early waits.
//  2. Once the source's writers have stopped, the source goes on standby too.
//  3. A request on the target has the manager make the last pass, and answer.
//  4. If the source has had a writer since step 2, the answer is withdrawn.
//  5. The target leaves standby.
//
// Only this process can vouch for step 4, so another run makes a request of its own.
type promotion struct {
	*follower
	claims, targetSyncs, sourceSyncs, sourcePods *view
}

func (s *switchover) promote(ctx context.Context, force bool) error {
	mark, _ := s.to.promotion()
	ended := s.to.inUse() && !mark.Finishing
	if !s.to.inUse() || force && mark.Finishing {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		p := &promotion{follower: s.newFollower()}
		p.claims, p.targetSyncs = p.watch(watching, s.to, &corev1.PersistentVolumeClaim{}, nil), p.watch(watching, s.to, &v1alpha1.Sync{}, nil)
		run := p.planned
		if force {
			run = p.forced
		}
		if err := run(watching); err != nil {
			return err
		}
	}
	switch mark, _ = s.to.promotion(); {
	case force:
		s.say("%s", s.to.describeCopy())
		s.say("The receiver has stopped: %s may be used. Make sure that nothing writes the source any more.", s.to)
	case mark.Source == "":
		return fmt.Errorf("%s was promoted with no last pass, and may have newer data than the source; --force says what is known of the copy, and kubectl stow reverse copies it back", s.to)
	case !ended:
		s.say("The copy equals the source%s, and the receiver has stopped: %s may be used.", s.exceptions(), s.to)
	case s.from.whyUnvouched(mark) != "":
		return fmt.Errorf("%s was promoted earlier, and each side may now have changes that the other lacks, as %s", s.to, s.from.whyUnvouched(mark))
	default:
		s.say("The promotion has ended already: %s may be used.", s.to)
	}
	return s.tidySource(ctx, mark)
}

// exceptions names what a last pass does not compare.
func (s *switchover) exceptions() string {
	if to := s.to.receives.Spec; len(to.Exclude)+len(s.from.sends.Spec.Exclude) > 0 || to.DeletionPolicy == v1alpha1.SyncRetain {
		return " but for the files that the Sync excludes or retains"
	}
	return ""
}

// whyUnvouched says why an old source may differ from what its copy was when that got the mark. It is empty if the records give no reason.
func (e *end) whyUnvouched(mark claimmark.Promotion) string {
	if mark.Source != e.claim.UID {
		return "no last pass has read " + e.String()
	}
	if _, onStandby := e.standby(); !onStandby {
		return e.String() + " is no longer on standby"
	}
	return ""
}

// tidySource stops a sender that has nobody left to send to. The source stays on standby.
func (s *switchover) tidySource(ctx context.Context, mark claimmark.Promotion) error {
	if s.from == nil {
		return nil
	}
	if standby, _ := s.from.standby(); standby.Request == "" || standby.Request != mark.Request {
		return nil
	}
	if !s.isLocal() {
		if err := s.from.suspend(ctx, s.from.sends); err != nil {
			return err
		}
	}
	if err := s.from.setStandby(ctx, s.from.onStandby(s.from.sends, "", false)); err != nil {
		return err
	}
	s.say("The source is on standby. To keep it up to date for the way back, run kubectl stow reverse.")
	return nil
}

func (p *promotion) planned(ctx context.Context) error {
	if err := p.checkPlanned(ctx); err != nil {
		return err
	}
	p.sourcePods, p.sourceSyncs = p.watchWriters(ctx, p.from), p.targetSyncs
	if !p.isLocal() {
		p.sourceSyncs = p.watch(ctx, p.from, &v1alpha1.Sync{}, nil)
	}
	p.say("Promoting %s, the target of Sync %s.", p.to, p.to.receives.Name)
	p.report(p.to.receives)
	for {
		if err := p.ask(ctx, "", false); err != nil {
			return err
		}
		// An application that still runs must be able to restart.
		seen, err := p.awaitNoWriters(ctx, p.from, p.sourcePods, func() error { return p.releaseSource(ctx) })
		if err == nil {
			err = p.lastPass(ctx, seen)
		}
		if !errors.Is(err, errWriterCame) {
			return err
		}
		p.say("A pod may have written the source again, so that pass does not count.")
	}
}

func (p *promotion) checkPlanned(ctx context.Context) error {
	if _, promoted := p.to.promotion(); promoted && p.to.handedOver() {
		return fmt.Errorf("%s has handed its data over to the other side, and does not receive; run kubectl stow reverse first, or take it as it is with --force", p.to)
	}
	if standby, _ := p.from.standby(); p.from.heldByAnother() {
		return fmt.Errorf("%s is on standby for Sync %.63s, so the application's data may be elsewhere; to take this copy all the same, use --force", p.from, cmp.Or(standby.Sync, "(unknown)"))
	}
	for _, side := range []struct {
		*end
		sync *v1alpha1.Sync
	}{{p.from, p.from.sends}, {p.to, p.to.receives}} {
		if side.sync.Spec.Suspend {
			return fmt.Errorf("the Sync %s in %s is suspended, so it can make no last pass; lift spec.suspend, or take the copy as it is with --force", side.sync.Name, side.place())
		}
		if side.lacksLock(ctx) {
			p.sayOnce("lock", fmt.Sprintf("Nothing keeps a pod from starting too early in %s, as it lacks the label %s.", side.place(), v1alpha1.LabelProfile))
		}
	}
	return tripped(p.to.receives)
}

// ask puts the target on standby with a request, which may be empty. Unless it forces, it withdraws an earlier answer.
func (p *promotion) ask(ctx context.Context, request string, force bool) error {
	err := p.to.change(ctx, func() (annotations, error) {
		changes := annotations{claimmark.StandbyKey: p.to.onStandby(p.to.receives, request, force)}
		if force {
			if p.to.handedOver() {
				// The other side may have had the next turn, and reverse must not take that for the later one.
				changes[claimmark.TurnKey] = turnOf(p.to.turn() + 2)
			}
			return changes, nil
		}
		changes[claimmark.PromotionKey] = nil
		return changes, p.to.checkUnused()
	})
	p.begun = p.begun || err == nil
	return err
}

// checkUnused fails if the claim has a Promotion that an application may have made use of.
func (e *end) checkUnused() error {
	if mark, promoted := e.promotion(); e.inUse() || promoted && (mark.Pod != "" || mark.Request == "") {
		return fmt.Errorf("%s is promoted already, and may have been written, so no pass may overwrite it; take it as it is with --force", e)
	}
	return nil
}

// releaseSource undoes step 2, and leaves alone what was done for another Sync.
func (s *switchover) releaseSource(ctx context.Context) error {
	if standby, _ := s.from.standby(); standby.Sync != s.from.sends.Name {
		return nil
	}
	return s.from.setStandby(ctx, nil)
}

// lastPass is the steps from 2 on. seen is the count of the source's writers at a moment when it had none.
func (p *promotion) lastPass(ctx context.Context, seen int64) error {
	request := rand.Text()
	p.say("Nothing writes %s. Making the last pass, and comparing both sides.", p.from)
	if err := p.from.setStandby(ctx, p.from.onStandby(p.from.sends, request, false)); err != nil {
		return err
	}
	if err := p.ask(ctx, request, false); err != nil {
		return err
	}
	mark, err := p.awaitAnswer(ctx, request, func() error {
		if p.sourcePods.matches.Load() != seen {
			return errWriterCame
		}
		p.report(find[v1alpha1.Sync](p.sourceSyncs, p.from.sends.Name))
		return errors.Join(p.to.checkUnused(), tripped(find[v1alpha1.Sync](p.targetSyncs, p.to.receives.Name)))
	})
	if err != nil {
		return err
	}
	if mark.Source != p.from.claim.UID {
		return fmt.Errorf("the receiver's sender does not read %s; check --sender-context, --sender-namespace and --sender-sync", p.from)
	}
	// The watch may be behind.
	writing, gated, err := p.from.listWriters(ctx)
	switch {
	case err != nil:
		return err
	case len(writing) > 0 || p.sourcePods.matches.Load() != seen:
		return errWriterCame
	case len(gated) > 0:
		p.say("Pod %s came back to write the source, and stays gated.", output.SomeOf(gated))
	}
	return p.end(ctx, request)
}

func (p *promotion) forced(ctx context.Context) error {
	request := rand.Text()
	p.say("Promoting %s with no last pass. Stopping the receiver, and having it leave the copy whole.", p.to)
	if p.from != nil && p.from.claim != nil && !p.from.heldByAnother() {
		if err := p.from.setStandby(ctx, p.from.onStandby(p.from.sends, request, true)); err != nil {
			return err
		}
	}
	if err := p.ask(ctx, request, true); err != nil {
		return err
	}
	if _, err := p.awaitAnswer(ctx, request, func() error { return nil }); err != nil {
		return err
	}
	return p.end(ctx, request)
}

var errOvertaken = errors.New("another command has changed the promotion")

// awaitAnswer calls check for as long as there is none.
func (p *promotion) awaitAnswer(ctx context.Context, request string, check func() error) (mark claimmark.Promotion, err error) {
	caughtUp := false
	err = p.await(ctx, func() (bool, error) {
		claim := find[corev1.PersistentVolumeClaim](p.claims, p.to.claimName())
		standby, _, _ := claimmark.ReadStandby(claim)
		if standby.Request == request {
			caughtUp, p.to.claim = true, claim
		} else if caughtUp {
			return false, errOvertaken
		}
		if mark, _ = p.to.promotion(); mark.Request == request && !mark.Finishing {
			return true, nil
		}
		p.report(find[v1alpha1.Sync](p.targetSyncs, p.to.receives.Name))
		return false, check()
	})
	return mark, err
}

// end is step 5.
func (p *promotion) end(ctx context.Context, request string) error {
	err := p.to.change(ctx, func() (annotations, error) {
		standby, _ := p.to.standby()
		if mark, _ := p.to.promotion(); standby.Request != request || mark.Request != request {
			return nil, errOvertaken
		}
		return annotations{claimmark.StandbyKey: nil}, nil
	})
	p.begun = err != nil
	return err
}

// cancel takes the target first, so that no promotion can end once the source is free.
func (s *switchover) cancel(ctx context.Context) error {
	writing, gated, err := s.to.listWriters(ctx)
	if err != nil {
		return err
	}
	// The receiver is the one writer that belongs there.
	waiting := slices.DeleteFunc(slices.Concat(writing, gated), func(pod string) bool { return pod == "sync-"+s.to.receives.Name+"-receiver" })
	err = s.to.change(ctx, func() (annotations, error) {
		if _, promoted := s.to.promotion(); s.to.checkUnused() != nil || promoted && s.to.handedOver() {
			return nil, fmt.Errorf("%s has been promoted, which cannot be cancelled; to go back, run kubectl stow reverse and promote again", s.to)
		}
		changes := annotations{claimmark.PromotionKey: nil, claimmark.StandbyKey: nil}
		if s.to.turn() > 0 {
			// It has been on standby since it was last the source.
			changes[claimmark.StandbyKey] = s.to.onStandby(s.to.receives, "", false)
		} else if len(waiting) > 0 {
			return nil, fmt.Errorf("pod %s would start on %s, beside the application on the source; remove it first", output.SomeOf(waiting), s.to)
		}
		return changes, nil
	})
	if err == nil {
		err = s.releaseSource(ctx)
	}
	if err == nil {
		s.say("No promotion is under way. The application may run on %s, and Sync %s goes on.", s.from, s.to.receives.Name)
	}
	return err
}

// describeCopy says what a promoted claim has, with no last pass to go by.
func (e *end) describeCopy() string {
	mark, _ := e.promotion()
	if mark.Pod == "" {
		return e.describeLeft(mark)
	}
	return fmt.Sprintf("Pod %.253s may have written the copy since its promotion. Until then: %s", mark.Pod, e.describeLeft(mark))
}

// describeLeft says what the receiver left.
func (e *end) describeLeft(mark claimmark.Promotion) string {
	now := e.client.Now()
	var when time.Time
	if mark.Copy != nil {
		when = mark.Copy.Time
	}
	// The status may tell of an earlier claim of that name.
	if last := e.receives.Status.LastPassTime; when.IsZero() && last != nil && !last.Before(&e.claim.CreationTimestamp) {
		when = last.Time
	}
	switch what := output.Sentence(mark.Copy.String()); {
	case when.IsZero():
		return what + " No pass is known to have been complete, so files may be missing."
	case mark.Copy.IsPointInTime():
		return fmt.Sprintf("%s It is %s old, and lacks all later changes.", what, output.Age(now.Sub(when)))
	default:
		return fmt.Sprintf("%s Its last complete pass is %s old, of %s, and it may lack any later change.", what, output.Age(now.Sub(when)), when.UTC().Format(time.RFC3339))
	}
}
