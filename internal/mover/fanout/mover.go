package fanout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A whole copy is served until nobody has asked for quiet, but no longer than
// maxLinger, as it is published only once its mover has ended.
const (
	quiet     = 2 * time.Second
	maxLinger = 15 * time.Second
)

// Mover is one run of an import that has ImportSpec.Peers.
type Mover struct {
	spec     moverapi.ImportSpec
	importer *importer.Importer
	counts   tally

	// These belong to Run, and are set as it goes.
	work   *os.Root
	client *client
	bases  *catalog
	// draft is nil while there is no plan.
	draft *draft
	// cleanups are called when Run ends, the last first.
	cleanups []func()

	// mu guards what Progress reads. Run reads it without.
	mu            sync.Mutex
	job           *importer.Job
	server        *server
	from, problem string
}

// New returns a mover that has done nothing yet.
func New(spec moverapi.ImportSpec) *Mover {
	m := &Mover{spec: spec}
	m.importer = importer.NewWithFiller(spec, m.fill)
	return m
}

// Progress may be called at any time, from any goroutine.
func (m *Mover) Progress() moverapi.Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.importer.Progress()
	if m.server == nil {
		return p
	}
	p.Revision, p.From, p.PeerProblem = cmp.Or(p.Revision, m.spec.Revision), m.from, m.problem
	p.Sources = moverapi.Sources{Origin: m.job.OriginBytes(), Peers: m.counts.peers.Load(), Base: m.counts.base.Load()}
	if o, _ := m.server.current(); o.tree != nil {
		at := o.tree.position()
		p.BytesDone, p.BytesTotal, p.FilesDone, p.FilesTotal = at.bytes+at.offset, o.tree.plan.bytes, at.files, o.tree.plan.files
	}
	return p
}

func (m *Mover) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// readingFrom notes where the bytes come from now.
func (m *Mover) readingFrom(place string) {
	if m.job.SetPhase(moverapi.PhaseDownloading); m.from != place {
		m.update(func() { m.from = place })
	}
}

// Run makes the copy, and writes lines of note to log. Call it once.
func (m *Mover) Run(ctx context.Context, log io.Writer) moverapi.Result {
	defer func() {
		m.setDraft(nil)
		for i := range m.cleanups {
			m.cleanups[len(m.cleanups)-1-i]()
		}
	}()
	result := m.importer.Run(ctx, log)
	if result.Succeeded && m.server != nil {
		m.linger(ctx)
	}
	p := m.Progress()
	if result.Sources, result.PeerProblem = p.Sources, p.PeerProblem; !result.Succeeded && p.PeerProblem != "" {
		result.Message += "; no peer could be used: " + p.PeerProblem
	}
	return result
}

func (m *Mover) linger(ctx context.Context) {
	m.job.SetPhase(moverapi.PhaseServing)
	defer m.job.SetPhase(moverapi.PhaseDone)
	// Peers that have only just been told of this one get their chance too.
	m.server.noteRequest()
	for end := time.Now().Add(maxLinger); time.Now().Before(end) && !m.server.quietFor(quiet) && pause(ctx) == nil; {
	}
}

// pause is the wait between two looks at something that gives no sign when it changes.
func pause(ctx context.Context) error {
	select {
	case <-time.After(100 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// fill is the importer's Filler.
func (m *Mover) fill(ctx context.Context, job *importer.Job) (moverapi.Marker, error) {
	if err := m.start(ctx, job); err != nil {
		return moverapi.Marker{}, err
	}
	f := &follower{Mover: m, began: time.Now()}
	marker, err := f.run(ctx)
	if !errors.Is(err, errReadOrigin) {
		return marker, err
	}
	if m.problem != "" {
		job.Note("Reading the origin, as no peer can be used: %s", m.problem)
	}
	return (&leader{Mover: m, assignment: f.assignment}).run(ctx)
}

func (m *Mover) start(ctx context.Context, job *importer.Job) error {
	config, err := loadTLS(m.spec.Peers.KeyDir)
	if err != nil {
		return err
	}
	s, err := startServer(m.spec.Peers.Address, config, m.source(), &m.counts)
	if err != nil {
		return failure.New(moverapi.ReasonNetwork, "%w", err)
	}
	m.update(func() { m.job, m.server = job, s })
	m.client = newClient(config, m.spec.BandwidthLimit, &m.counts)
	m.cleanups = append(m.cleanups, s.close, m.client.transport.CloseIdleConnections)
	if m.work, err = job.Volume().OpenRoot(job.WorkDir()); err != nil {
		return err
	}
	m.cleanups = append(m.cleanups, func() { _ = m.work.Close() })
	if m.bases, err = newCatalog(ctx, m.work, m.openBases()); err != nil {
		return err
	}
	m.cleanups = append(m.cleanups, m.bases.close)
	d, err := openDraft(m.work, m.bases)
	if m.setDraft(d); d != nil {
		at := d.position()
		job.Note("Resuming after %d bytes", at.bytes+at.offset)
	}
	return err
}

// source is the same for all movers that make the same copy.
func (m *Mover) source() string { return fmt.Sprint(m.spec.Path, m.spec.Revision) }

// openBases leaves out what cannot be read, whose files are then fetched.
func (m *Mover) openBases() (trees []*tree) {
	dir, err := os.OpenRoot(m.spec.Peers.BaseDir)
	if err != nil {
		return nil
	}
	defer func() { _ = dir.Close() }()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		t, err := openPublished(dir, entry.Name())
		if err != nil {
			m.job.Note("Taking no files from the copy %s: %v", entry.Name(), err)
			continue
		}
		trees, m.cleanups = append(trees, t), append(m.cleanups, t.close)
	}
	return trees
}

// setDraft closes the one before, and offers the new one to peers.
func (m *Mover) setDraft(d *draft) {
	if m.server != nil {
		var o offer
		if d != nil && d.refuted() == "" {
			o = offer{tree: d.tree, list: d.plan}
		}
		m.server.setOffer(o)
	}
	if m.draft != nil && m.draft != d {
		m.draft.close()
	}
	m.draft = d
}

// Discard deletes the draft.
func (m *Mover) Discard() error {
	m.setDraft(nil)
	return discardDraft(m.work)
}

// adopt goes on with the plan from writeNextPlan. trusted is as for replaceDraft.
func (m *Mover) adopt(ctx context.Context, p *plan, trusted bool) error {
	d, err := replaceDraft(ctx, m.work, m.draft, trusted, p, m.bases)
	if err == nil {
		m.setDraft(d)
	}
	return err
}

// fillDraft begins by looking at what this node has.
func (m *Mover) fillDraft(ctx context.Context, fetch func(context.Context, *batch) error) error {
	if m.bases != nil {
		m.readingFrom(moverapi.FromBase)
	}
	return m.draft.fill(ctx, &m.counts, fetch)
}
