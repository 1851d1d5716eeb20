package receiver

import (
	"errors"
	"fmt"
	"os"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// copy has rsync fetch the whole tree in a full pass, and otherwise the plan's paths.
func (p *pass) copy() error {
	if p.listing.Full {
		if err := p.volume.gatherPartials(); err != nil {
			return err
		}
		if p.state.FirstCopy != 0 {
			if done, err := p.firstCopy(); done || err != nil {
				return err
			}
		}
	} else if len(p.plan.paths) == 0 {
		// As with rsync, it is no failure if the root is another's.
		_ = p.volume.root.SetMTime(".", p.plan.rootTime)
		return nil
	}
	switch report, err := p.transfer(p.peer.client, p.plan.paths); {
	case err != nil:
		return err
	case report.Reason == "":
		return nil
	case !p.listing.Full && report.Reason == moverapi.ReasonTransferFailed && p.peer.session.Alive(answerWithin):
		// rsync is stricter about a list of names than about a tree.
		p.record.Logf("A full pass takes the place of a small one: %q", report.Message)
		p.outcome.NeedFull = true
		return nil
	case report.Reason == moverapi.ReasonSourceUnreadable:
		return passes.Unreadable(report.Message, p.peer.hello.UID)
	case report.Reason == moverapi.ReasonTargetUnwritable:
		return passes.Unwritable(report.Message, os.Geteuid())
	case report.Reason == moverapi.ReasonNoSpace:
		return noSpace(report.Message)
	default:
		return failure.New(report.Reason, "%s", report.Message)
	}
}

// transfer runs one rsync, and fails only if that does not start.
func (p *pass) transfer(client rsync.Client, paths []string) (rsync.Report, error) {
	report, err := p.rsync.Pull(p.peer.session.Context, client, paths)
	if err != nil {
		return report, failure.New(moverapi.ReasonTransferFailed, "%w", err)
	}
	if report != (rsync.Report{}) {
		_ = p.volume.unlockPartials() // This is for small passes. The next full one meets any error again.
	}
	if report.Changed > 0 {
		p.warn(moverapi.Warning{Kind: moverapi.WarningFilesChanged, Message: fmt.Sprintf(
			"%d files vanished or changed during a pass, and are left to the next; the first: %s", report.Changed, report.Example)})
	}
	return report, nil
}

// gatherPartials makes rsync's directories, and turns what a killed rsync was writing into something to resume from.
func (v *volume) gatherPartials() error {
	partial, err := v.state.Make(partialName, 0o700)
	if err != nil {
		return err
	}
	defer partial.Close()
	temp, err := v.state.Make(tempName, 0o700)
	if err != nil {
		return err
	}
	defer temp.Close()
	names, err := temp.Names()
	for _, n := range names {
		info, _ := temp.Stat(n.Name)
		// rsync appends a dot and six letters to the file's own name.
		stem := n.Name[:max(len(n.Name)-7, 0)]
		if earlier, _ := partial.Stat(stem); info.Kind != tree.Regular || info.Size <= earlier.Size || temp.Rename(n.Name, partial, stem) != nil {
			err = errors.Join(err, os.RemoveAll(temp.Path(n.Name)))
		}
	}
	return errors.Join(err, v.unlockPartials())
}

// hasPartials reports whether there is anything to resume.
func (v *volume) hasPartials() (found bool) {
	for _, name := range []string{tempName, partialName} {
		// gatherPartials meets any error again.
		_ = v.state.Within(name, (*tree.Dir).Child, func(dir *tree.Dir) error {
			return dir.Scan(func(tree.Name) bool { found = true; return false })
		})
	}
	return found
}

// dropPartials is for when nothing is left to resume.
func (v *volume) dropPartials() error {
	return v.state.Within(partialName, (*tree.Dir).Child, func(dir *tree.Dir) error {
		names, err := dir.Names()
		for _, n := range names {
			err = errors.Join(err, os.RemoveAll(dir.Path(n.Name)))
		}
		return err
	})
}

// unlockPartials is for whenever there may be new ones, which have their source's mode.
// If rsync 3.4.1 or older may not write one, it writes the target's own file, and then renames the partial one over that.
func (v *volume) unlockPartials() error {
	return v.state.Within(partialName, makePrivate, func(dir *tree.Dir) error {
		names, err := dir.Names()
		for _, n := range names {
			if info, _ := dir.Stat(n.Name); info.Kind != tree.Regular || info.Links > 1 || os.Chmod(dir.Path(n.Name), 0o600) != nil {
				err = errors.Join(err, os.RemoveAll(dir.Path(n.Name)))
			}
		}
		return err
	})
}
