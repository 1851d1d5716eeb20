package fanout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// checkState refuses a peer that cannot be making the copy that is wanted.
func (f *follower) checkState(peer moverapi.Peer, s state) error {
	a, d := f.assignment, f.draft
	switch {
	case s.Source != "" && s.Source != f.source():
		return failed(peer, errors.New("it copies another source"))
	case !f.needsPlanOf(s):
		return nil
	case d.refuted() != "" && (s.List == "" || s.List == d.refuted()),
		a.List != "" && d != nil && d.plan.digest == a.List,
		a.List != "" && a.Head == nil && s.List != "" && s.List != a.List:
		return failed(peer, errors.New("it has other files than the Dataset"))
	}
	return nil
}

// needsPlanOf reports whether the draft must give way before a peer's files are of use.
func (f *follower) needsPlanOf(s state) bool {
	switch d := f.draft; {
	case s.Plan == "":
		return false
	case d == nil || d.refuted() != "" || s.Plan != d.plan.id:
		return true
	default:
		// The same names with other sums would make every good peer look wrong.
		return d.plan.digest != "" && s.List != d.plan.digest && s.List != "" && s.List == f.assignment.List
	}
}

// checkPlan takes a plan on trust, to be confirmed at the end, unless it would
// take too much room or follows one that has proved wrong.
func (f *follower) checkPlan(ctx context.Context, p *plan) error {
	// With holes and hard links, files take less room than their sizes.
	tooLarge := f.spec.MaxSize > 0 && p.bytes > f.spec.MaxSize
	if !tooLarge && f.draft.refuted() == "" {
		return nil
	}
	if digest, _, _ := f.verdict(ctx, p.digest); p.digest == "" || digest == "" {
		return failed(f.peer, fmt.Errorf("nothing vouches for its list of %d files and %d bytes", p.files, p.bytes))
	}
	return nil
}

// verdict returns the content digest of a copy with this list, if that is the
// right one. known is false while nobody can say, and then err may say why.
func (f *follower) verdict(ctx context.Context, list string) (digest string, known bool, err error) {
	f.readAssignment()
	switch a := f.assignment; {
	case a.List != "" && a.List == list:
		digest = a.Digest
	case a.Head == nil && a.List == "":
		return "", false, errors.New("no mover is the first")
	case a.Head != nil:
		s, err := f.client.state(ctx, *a.Head, false)
		if err == nil && s.Source != f.source() {
			err = failed(*a.Head, errors.New("it copies another source"))
		}
		if err != nil || s.Digest == "" {
			return "", false, err
		}
		if s.List == list && (a.Digest == "" || a.Digest == s.Digest) {
			digest = s.Digest
		}
	}
	got, err := moverapi.ParseChecksum(digest)
	if want, wantErr := moverapi.ParseChecksum(f.spec.ExpectDigest); err != nil || wantErr == nil && got != want {
		return "", true, nil
	}
	return digest, true, nil
}

// confirm publishes a whole draft once its list is vouched for. If another is, it returns errOtherPlan.
func (f *follower) confirm(ctx context.Context) (moverapi.Marker, error) {
	list, err := f.writeList(f.draft.tree)
	if err != nil {
		return moverapi.Marker{}, err
	}
	for f.stuckSince = (time.Time{}); ; {
		digest, known, err := f.verdict(ctx, list.digest)
		switch {
		case digest != "":
			return f.publish(ctx, list, moverapi.Marker{Bytes: list.bytes, Files: list.files, ContentDigest: digest, Revision: f.spec.Revision})
		case known:
			f.job.Note("The files from peers are not the Dataset's; fetching those that differ again")
			if err := f.draft.setDoubt(journal.Doubt{Refuted: list.digest}); err != nil {
				return moverapi.Marker{}, err
			}
			f.setDraft(f.draft)
			f.stuckSince = time.Time{}
			return moverapi.Marker{}, errOtherPlan
		case err == nil:
			f.stuckSince = time.Time{}
		default:
			// A first mover that has ended is soon replaced by the list of its published copy.
			if err := f.giveUp(f.publishPatience(), err); err != nil {
				return moverapi.Marker{}, err
			}
		}
		f.job.SetPhase(moverapi.PhaseWaiting)
		if err := errors.Join(pause(ctx), pause(ctx)); err != nil {
			return moverapi.Marker{}, err
		}
	}
}
