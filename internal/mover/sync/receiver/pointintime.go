package receiver

import (
	"errors"
	"time"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Why a copy is no point in time.
const (
	whyNoPass   = "no pass is known to be complete"
	whyLive     = "its files were read one after another from the live volume"
	whyChanging = "the source kept changing while it was read"
	whyRetained = "Retain has kept files that the source no longer has"
	whyWritten  = "something else has written the target since the last pass"
)

// mixed is the copy once it is no longer what the last complete pass left.
func (s *state) mixed(why string) moverapi.Copy {
	if s.Copy.Time.IsZero() {
		why = whyNoPass
	}
	return moverapi.Copy{State: moverapi.CopyMixed, Time: s.Copy.Time, Why: why}
}

// setCopy changes the state without saving it, and the status.
func (r *Receiver) setCopy(c moverapi.Copy) {
	r.state.Copy = c
	r.record.SetCopy(&c)
}

func (p *pass) fromSnapshot() bool { return !p.peer.hello.Snapshot.IsZero() }

// idle reports whether the pass will leave the target as it is.
func (p *pass) idle() bool { return p.peer.hello.Exact && !p.begin.Bare && p.plan.idle() }

// stoodStill reports whether the listing proves that the source has not changed since an earlier one, and that the
// target has all of it. The two were then equal when it began. A pass that fetches a file cannot be sure what it got.
func (p *pass) stoodStill() bool {
	return p.peer.hello.Exact && !p.live && p.begin.Clock != 0 && !p.plan.differs && (!p.plan.files || p.checksOnly)
}

// copyAfter is what the target is once the pass is complete.
func (p *pass) copyAfter() moverapi.Copy {
	c := moverapi.Copy{State: moverapi.CopyPointInTime, Time: time.Unix(0, p.listing.Clock).UTC()}
	switch {
	case p.device != nil:
		return p.state.Copy
	case p.fromSnapshot():
		c.Time, c.Snapshot = p.peer.hello.Snapshot, true
	case p.live && p.state.Copy.IsPointInTime():
		// Nothing has changed it.
		return p.state.Copy
	case p.outcome.SourceChanged:
		c.Why = whyChanging
	case !p.stoodStill():
		c.Why = whyLive
	}
	if c.Why == "" && p.plan.retained {
		c.Why = whyRetained
	}
	if c.Why != "" {
		c.State = moverapi.CopyMixed
	}
	return c
}

// seal saves what a flushed target is, and when, so that it shows if something else writes it.
func (r *Receiver) seal(c moverapi.Copy) error {
	now, err := r.volume.state.Touch(lockName)
	if err != nil {
		return err
	}
	before := r.state
	r.state.Copy, r.state.Settled, r.state.Sealed, r.state.Unflushed = c, true, now, 0
	if err := r.saveState(); err != nil {
		r.state = before
		return err
	}
	r.setCopy(c)
	return nil
}

// writtenSince goes by the modification time, as a new link or a chown changes the other too.
// No write leaves it later than the change time, so such a one is the source's.
func writtenSince(sealed int64, info tree.Info) bool {
	return sealed < info.MTime && info.MTime <= info.CTime
}

// usedSince reports whether something else has written or removed files while a switch was cut off. That has now been applied.
func (v *volume) usedSince(j *journal) bool {
	var files int64
	err := eachDeletable(v.root, "", tree.Name{Name: ".", IsDir: true}, exclude.New(j.Excludes), func(dir *tree.Dir, _ string, n tree.Name) error {
		if n.IsDir {
			return nil
		}
		files++
		if info, err := dir.Stat(n.Name); err == nil && writtenSince(j.Began, info) {
			return errEnough
		}
		return nil
	})
	return err != nil || files < j.Files
}

// checkSeal withdraws the point in time of a target that an application has used. It looks at the whole tree, or only at its root.
func (r *Receiver) checkSeal(wholeTree bool) {
	if !r.state.Copy.IsPointInTime() || r.device != nil {
		return
	}
	excludes, sealed := exclude.New(r.spec.Exclude), r.state.Sealed
	check := func(dir *tree.Dir, _ string, n tree.Name) error {
		if info, err := dir.Stat(n.Name); err == nil && writtenSince(sealed, info) {
			return errEnough
		}
		return nil
	}
	err := check(r.volume.root, "", tree.Name{Name: "."})
	if err == nil && wholeTree {
		err = eachDeletable(r.volume.root, "", tree.Name{Name: ".", IsDir: true}, excludes, check)
	}
	// A pass meets any other error again.
	if errors.Is(err, errEnough) {
		r.setCopy(r.state.mixed(whyWritten))
	}
}
