package fanout

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer"
	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// leader fills the copy from the origin, except for the files that another
// Dataset has on some node. It is the importer's Sink.
type leader struct {
	*Mover
	ctx        context.Context
	assignment moverapi.Assignment
	// remote has the files of the servers, and servers those that have not failed.
	remote  *catalog
	servers map[*tree]moverapi.Peer
	// rotten is the last file of which a server has sent wrong bytes.
	rotten string
}

func (l *leader) run(ctx context.Context) (moverapi.Marker, error) {
	l.ctx = ctx
	if err := l.meetBases(ctx); err != nil {
		return moverapi.Marker{}, err
	}
	l.readingFrom(moverapi.FromOrigin)
	marker, published, err := l.job.ReadOrigin(ctx, l)
	if err != nil {
		return marker, err
	}
	if published {
		// The agent makes a list for a copy that has none, so only the peers lose by a failure here.
		if err := l.listPublished(ctx, marker); err != nil {
			l.job.Note("Not serving the copy: %v", err)
		}
		return marker, nil
	}
	list, err := l.writeList(l.draft.tree)
	if err != nil {
		return marker, err
	}
	return l.publish(ctx, list, marker)
}

// meetBases fetches the lists of other Datasets' copies. One that cannot be had only costs its download.
func (l *leader) meetBases(ctx context.Context) (err error) {
	l.servers = map[*tree]moverapi.Peer{}
	var trees []*tree
	// A server that has only just started may still be reading its list.
	deadline := time.Now().Add(l.patience())
	for _, peer := range l.assignment.Bases[:min(len(l.assignment.Bases), moverapi.MaxBases)] {
		p, err := l.fetchBasePlan(ctx, peer)
		for err != nil && time.Now().Before(deadline) && pause(ctx) == nil {
			p, err = l.fetchBasePlan(ctx, peer)
		}
		if err != nil {
			l.job.Note("Taking no files from another Dataset: %v", err)
			continue
		}
		t := wholeTree(p, nil)
		l.servers[t], trees, l.cleanups = peer, append(trees, t), append(l.cleanups, t.close)
	}
	l.remote, err = newCatalog(ctx, l.work, trees)
	l.cleanups = append(l.cleanups, l.remote.close)
	return err
}

func (l *leader) fetchBasePlan(ctx context.Context, peer moverapi.Peer) (*plan, error) {
	const name = "base-list"
	defer func() { _ = l.work.Remove(name) }()
	p, err := l.client.fetchPlan(ctx, peer, func(write func(io.Writer) error) (*plan, error) { return writePlan(l.work, name, write) })
	if err == nil && (p.digest == "" || p.digest != peer.List) {
		p.close()
		return nil, wrong(peer, "its list of files is not %s", peer.List)
	}
	return p, err
}

// Plan keeps the draft, and so its position, if the origin lists the same files.
func (l *leader) Plan(list func(add func(filelist.Entry) error) error) error {
	p, err := writeNextPlan(l.work, encode(list))
	if err != nil {
		return err
	}
	d := l.draft
	if d == nil {
		return l.adopt(l.ctx, p, false)
	}
	// The first mover may be gone, and then only a digest can vouch for what came from the others.
	pinned := d.plan.digest != "" && d.plan.digest == l.assignment.List
	checksum, _ := moverapi.ParseChecksum(l.spec.Checksum)
	vouched := pinned || l.spec.ExpectDigest != "" || checksum.Algorithm == "sha256"
	trusted := d.refuted() == "" && (vouched || !d.doubt().Secondhand)
	// Sums that only a peer has given must not overrule the origin.
	if trusted && d.plan.id == p.id && (d.plan.digest == "" || pinned) {
		p.close()
		return nil
	}
	return l.adopt(l.ctx, p, trusted)
}

// Fill completes the draft.
func (l *leader) Fill(ctx context.Context, fromOrigin importer.Fetch) (iter.Seq2[filelist.Entry, error], error) {
	err := l.fillDraft(ctx, func(ctx context.Context, b *batch) error { return l.fetch(ctx, b, fromOrigin) })
	if errors.Is(err, errWrongSum) {
		err = failure.New(moverapi.ReasonContentChanged, "the origin no longer has the Dataset's files: %w", err)
	}
	return func(yield func(filelist.Entry, error) bool) {
		for at, err := range l.draft.summed() {
			if !yield(at.Entry, err) {
				return
			}
		}
	}, err
}

// fetch gets the batch's next files that all come from one place.
func (l *leader) fetch(ctx context.Context, b *batch, fromOrigin importer.Fetch) error {
	files, offset := b.wanted()
	var (
		// base is nil for the origin.
		base   *tree
		ours   []filelist.Entry
		theirs []located
	)
	for i, f := range files {
		m, err := l.remote.find(f.Entry)
		if err != nil {
			return err
		}
		if m == nil || l.servers[m.tree] == (moverapi.Peer{}) || f.Path == l.rotten {
			m = &match{}
		}
		if i > 0 && m.tree != base {
			break
		}
		base, ours, theirs = m.tree, append(ours, f.Entry), append(theirs, m.located)
	}
	if base == nil {
		l.readingFrom(moverapi.FromOrigin)
		return fromOrigin(ctx, ours, offset, b)
	}
	peer, before := l.servers[base], b.position().done
	l.readingFrom(peer.Node)
	err := l.client.fetchFiles(ctx, peer, base.plan.id, theirs, b, func() {})
	fault, isPeers := errors.AsType[*peerError](err)
	if !isPeers || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	l.job.Note("Taking a file from another Dataset failed: %v", fault)
	if errors.Is(fault.err, errWrongSum) {
		l.rotten = b.rest[0].Path
	} else if b.position().done == before {
		delete(l.servers, base)
	}
	// The origin may publish nothing by which a wrong start could be found out.
	return b.discard()
}
