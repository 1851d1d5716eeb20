package receiver

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// rsync's time for checking a list of names grows with the square of its length. In the stage, only memory bounds it.
	maxBatch, maxStagedBatch = 2000, 10_000
	// For more names than manyWanted, it is quicker to let rsync go through the whole tree.
	manyWanted = 20_000
)

// manner is what the names of one transfer have in common.
type manner struct {
	blockBytes int64
	beside     bool
}

func mannerOf(it item) manner {
	m := manner{beside: it.marks&nested != 0}
	if it.Kind == tree.Regular {
		m.blockBytes = rsync.BlockBytesFor(it.Size)
	}
	return m
}

// copy has rsync bring what the plan wants, each file to its own place.
func (p *pass) copy() error {
	if p.listing.Full {
		if err := p.volume.gatherPartials(); err != nil {
			return err
		}
	}
	if p.state.FirstCopy != 0 {
		return p.firstCopy()
	}
	// Only rsync can find what else a sender of the first release has changed.
	wholeTree := p.listing.Full && (!p.peer.hello.Exact || p.plan.wanted.count > manyWanted && len(p.plan.groups) == 0)
	var err error
	if wholeTree {
		var special items
		for it := range p.plan.wanted.all() {
			if it.Kind == tree.Regular && mannerOf(it) != (manner{}) {
				special.add(it)
			}
		}
		err = p.fetch(p.peer.client, special, false)
	} else {
		err = p.fetch(p.peer.client, p.plan.wanted, p.plan.root)
	}
	if failure.ReasonOf(err) == moverapi.ReasonTransferFailed && p.peer.session.Alive(answerWithin) {
		// rsync is stricter about a list of names than about a tree.
		p.record.Logf("A pass over the whole tree takes the place of a list of names: %q", err)
		err, wholeTree, p.outcome.NeedFull = nil, p.listing.Full, p.outcome.NeedFull || !p.listing.Full
	}
	if wholeTree && mayGoOn(err) {
		return cmp.Or(p.copyTree(), err)
	}
	return err
}

func (p *pass) copyTree() error {
	client, links := p.peer.client, len(p.plan.groups) > 0
	// Either keeps rsync from a deadlock. A link that is made meanwhile is left to the next pass.
	client.ListFirst, client.Options.NoLinks = links, !links && p.peer.hello.Exact
	client.Beside, p.copiedTree = len(p.plan.mounts) > 0, true
	// It brings what has changed since the listing too, so that the listing no longer proves what the target is.
	p.plan.differs = true
	return p.transfer(client, nil)
}

// mayGoOn reports whether a transfer has failed, if at all, only for some of its files.
func mayGoOn(err error) bool {
	reason := failure.ReasonOf(err)
	return err == nil || reason == moverapi.ReasonSourceUnreadable || reason == moverapi.ReasonTargetUnwritable
}

// fetch runs as few transfers as it can for some names. With root, it runs one even if there are none.
func (p *pass) fetch(client rsync.Client, names items, root bool) (err error) {
	if names.count == 0 && root {
		return p.heed(p.rsync.PullRoot(p.peer.session.Context, client))
	}
	limit, batches := maxBatch, map[manner][]string{}
	if len(client.Bases) > 0 {
		limit = maxStagedBatch
	}
	run := func(m manner) {
		if mayGoOn(err) {
			client.BlockBytes, client.Beside = m.blockBytes, m.beside
			err = cmp.Or(p.transfer(client, batches[m]), err)
		}
		delete(batches, m)
	}
	add := func(m manner, paths ...string) {
		if batches[m] = append(batches[m], paths...); len(batches[m]) >= limit {
			run(m)
		}
	}
	// rsync keeps only the links within one transfer.
	linked, linkedManner := map[uint64][]string{}, map[uint64]manner{}
	for it := range names.all() {
		if it.Inode == 0 {
			add(mannerOf(it), it.path())
		} else {
			linked[it.Inode], linkedManner[it.Inode] = append(linked[it.Inode], it.path()), mannerOf(it)
		}
	}
	for inode, paths := range linked {
		add(linkedManner[inode], paths...)
	}
	// Small files do not wait for large ones.
	for _, m := range slices.SortedFunc(maps.Keys(batches), func(a, b manner) int { return cmp.Compare(a.blockBytes, b.blockBytes) }) {
		run(m)
	}
	return err
}

// transfer runs one rsync.
func (p *pass) transfer(client rsync.Client, paths []string) error {
	return p.heed(p.rsync.Pull(p.peer.session.Context, client, paths))
}

// heed takes how an rsync went.
func (p *pass) heed(report rsync.Report, err error) error {
	if err != nil {
		return failure.New(moverapi.ReasonTransferFailed, "%w", err)
	}
	if report != (rsync.Report{}) {
		_ = p.volume.unlockPartials() // This is for small passes. The next full one meets any error again.
	}
	if report.Changed > 0 {
		p.changed += report.Changed
		p.warn(moverapi.Warning{Kind: moverapi.WarningFilesChanged, Message: fmt.Sprintf(
			"%d files vanished or changed during a pass, and are left to the next; one of them: %s", p.changed, report.Example)})
	}
	switch report.Reason {
	case "":
		return nil
	case moverapi.ReasonSourceUnreadable:
		return passes.Unreadable(report.Message, p.peer.hello.UID)
	case moverapi.ReasonTargetUnwritable:
		return passes.Unwritable(report.Message, os.Geteuid())
	case moverapi.ReasonNoSpace:
		return noSpace(report.Message)
	default:
		return failure.New(report.Reason, "%s", report.Message)
	}
}
