package importer

import (
	"context"
	"os"
	"sync/atomic"

	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A Filler makes the copy in the importer's place, and ends with one of the
// job's ways to publish it. The importer still takes the locks, skips a finished
// copy, completes an interrupted publication and explains a failure.
type Filler func(context.Context, *Job) (moverapi.Marker, error)

// NewWithFiller is New for a spec whose Path is a directory.
func NewWithFiller(spec moverapi.ImportSpec, fill Filler) *Importer {
	im := New(spec)
	im.filler = fill
	return im
}

// A Job is what a Filler has of the importer.
type Job struct {
	im     *Importer
	opened atomic.Pointer[source.Source]
}

// Volume is ImportSpec.Dir. It is closed when the importer's Run ends.
func (j *Job) Volume() *os.Root { return j.im.work.volume }

// WorkDir is relative to Volume. The importer deletes what is in it whenever it
// starts afresh, and once it has published.
func (j *Job) WorkDir() string { return j.im.work.path("") }

// Note writes a line to the log.
func (j *Job) Note(format string, args ...any) { j.im.note(format, args...) }

// SetPhase sets that of the importer's Progress.
func (j *Job) SetPhase(phase moverapi.Phase) { j.im.phase.Store(phase) }

// OriginBytes is how much has been read from the source. Any goroutine may ask.
func (j *Job) OriginBytes() int64 {
	if s := j.opened.Load(); s != nil {
		return s.Received()
	}
	return 0
}

// hasDownload reports whether an earlier run began an ordinary import.
func (j *Job) hasDownload() bool {
	r := j.im.work.journal.Record
	return r.Object != nil || r.Prefix != nil
}

// DropDownload frees the room that an earlier run's ordinary import takes.
func (j *Job) DropDownload() error {
	if !j.hasDownload() {
		return nil
	}
	return j.im.restart()
}

// Publish moves a flushed directory, which is relative to WorkDir, to its place.
func (j *Job) Publish(ctx context.Context, dir string, marker moverapi.Marker) (moverapi.Marker, error) {
	return j.im.publish(ctx, dir, treeDestination(j.im.spec), marker)
}
