package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Importer is one run of an import.
type Importer struct {
	spec     moverapi.ImportSpec
	owner    string
	redactor source.Redactor

	logMu     sync.Mutex
	log       io.Writer
	lastRetry time.Time

	phase, revision                              atomic.Value
	bytesDone, bytesTotal, filesDone, filesTotal atomic.Int64

	source *source.Source
	work   *workspace
	// device is nil unless the target is one.
	device *device
	// version and observed go into the result of a failed run.
	version, observed string
	// size is the whole room that the source needs, if that is known, and sample stands for its files.
	size   int64
	sample moverapi.Sample

	// filler is nil unless something else makes the copy.
	filler Filler
	// probed is a first response that is yet to be used.
	probed *probe
}

// New returns an importer that has done nothing yet.
func New(spec moverapi.ImportSpec) *Importer {
	if spec.Init && spec.Owner == "" {
		spec.Owner = moverapi.InitOwner
	}
	spec.URL = moverapi.TrimURL(spec.URL)
	im := &Importer{spec: spec, owner: ownerOf(spec)}
	im.phase.Store(moverapi.PhaseStarting)
	im.revision.Store("")
	return im
}

// Progress may be called at any time, from any goroutine.
func (im *Importer) Progress() moverapi.Progress {
	return moverapi.Progress{
		Phase:     im.phase.Load().(moverapi.Phase),
		BytesDone: im.bytesDone.Load(), BytesTotal: im.bytesTotal.Load(),
		FilesDone: im.filesDone.Load(), FilesTotal: im.filesTotal.Load(),
		Revision: im.revision.Load().(string),
	}
}

// Run imports, and writes lines of note to log. Call it once.
func (im *Importer) Run(ctx context.Context, log io.Writer) moverapi.Result {
	im.log = log
	credentials := credentialsStamp(im.spec.CredentialsDir)
	marker, already, err := im.run(ctx)
	if err != nil {
		reason, message := explain(ctx, err, im.spec)
		result := moverapi.Result{Version: moverapi.ResultVersion, Reason: reason, SourceVersion: im.version, ObservedDigest: im.observed}
		if errors.Is(err, errDamaged) {
			// The version is not at fault, so no controller should reject it.
			result.SourceVersion = ""
		}
		if result.Revision = im.Progress().Revision; reason == moverapi.ReasonTooLarge {
			result.Size = im.size
		}
		var whose string
		if reason == moverapi.ReasonTargetUnwritable {
			result.Target, whose = im.describeDenial(ctx, err)
		}
		result.Message = im.redactor.Clean(message + whose)
		if pause := im.spec.AwaitCredentials; pause > 0 && im.spec.CredentialsDir != "" && reason.MayBeCredentials() {
			im.note("%s: %s; waiting up to %s for the credentials to change", reason, result.Message, pause)
			result.PausedSeconds = int32(im.awaitCredentials(ctx, credentials) / time.Second)
		}
		return result
	}
	im.phase.Store(moverapi.PhaseDone)
	if im.spec.MeasureOnly {
		return moverapi.Result{Version: moverapi.ResultVersion, Succeeded: true, Revision: marker.Revision, Size: im.size, Sample: im.sample}
	}
	var otherSource string
	if im.spec.Init {
		if otherSource = marker.OtherSource(im.spec); otherSource != "" {
			im.note("The volume has data from %s, and is not filled again", otherSource)
		}
	}
	return moverapi.Result{
		Version: moverapi.ResultVersion, Succeeded: true, AlreadyDone: already, OtherPath: otherPath(marker, im.spec),
		Bytes: marker.Bytes, Files: marker.Files, ContentDigest: marker.ContentDigest, SourceVersion: marker.SourceVersion,
		Revision: marker.Revision, OtherSource: otherSource, Sample: im.sample,
	}
}

func (im *Importer) run(ctx context.Context) (marker moverapi.Marker, already bool, err error) {
	if err := im.spec.Validate(); err != nil {
		return marker, false, failure.New(moverapi.ReasonInvalidSpec, "%w", err)
	}
	defer im.closeSource()
	if im.spec.ResolveOnly || im.spec.MeasureOnly {
		marker.Revision, err = im.measure(ctx)
		return marker, false, err
	}
	if im.work, err = openWorkspace(im.spec.Dir, im.owner); err != nil {
		return marker, false, err
	}
	defer im.work.close()
	// Before anything is written: a filled volume may be full, or read-only.
	if marker, already, err = im.finished(); already || err != nil {
		return marker, already, err
	}
	// A filler may never need the source, which may be gone.
	if im.filler == nil {
		if err := im.openSource(ctx); err != nil {
			return marker, false, err
		}
	}
	target, err := im.target()
	if err != nil {
		return marker, false, err
	}
	if err := im.checkAccess(target); err != nil {
		return marker, false, err
	}
	if err := im.lock(ctx, target); err != nil {
		return marker, false, err
	}
	// The mover that had the lock may have done the job.
	if marker, already, err = im.finished(); already || err != nil {
		return marker, already, err
	}
	if err := im.work.begin(target); err != nil {
		return marker, false, err
	}
	if im.spec.Device != "" {
		if im.device, err = openDevice(im.spec.Device, im.owner); err != nil {
			return marker, false, err
		}
		defer im.device.close()
		if done := im.device.journal.Record.Finished; done != nil && im.honoursMarker() {
			return *done, true, im.work.discard()
		}
	}
	if im.work.journal.Record.Publish != nil {
		im.note("Completing what an earlier run began to publish")
		marker, err = im.completePublishing()
	} else if marker, err = im.makeCopy(ctx); err != nil {
		im.unpinAfter(ctx, err)
	}
	return marker, false, err
}

func (im *Importer) openSource(ctx context.Context) (err error) {
	im.source, err = source.Open(ctx, im.spec, &im.redactor, im.noteRetry)
	return err
}

func (im *Importer) closeSource() {
	if im.probed != nil {
		im.probed.Close()
	}
	if im.source != nil {
		im.source.Close()
	}
}

func (im *Importer) makeCopy(ctx context.Context) (moverapi.Marker, error) {
	if im.filler != nil {
		return im.filler(ctx, &Job{im: im})
	}
	if err := im.resolve(ctx); err != nil {
		return moverapi.Marker{}, err
	}
	return im.importSource(ctx)
}

func (im *Importer) importSource(ctx context.Context) (moverapi.Marker, error) {
	if im.source.Layers() != nil {
		return im.importLayers(ctx)
	}
	if im.source.IsTree() {
		return im.importPrefix(ctx)
	}
	return im.importObject(ctx)
}

func (im *Importer) note(format string, args ...any) {
	im.logMu.Lock()
	defer im.logMu.Unlock()
	_, _ = fmt.Fprintln(im.log, im.redactor.Clean(fmt.Sprintf(format, args...)))
}

// noteRetry says at most one line a second, however many connections fail.
func (im *Importer) noteRetry(err error) {
	im.logMu.Lock()
	due := time.Since(im.lastRetry) >= time.Second
	if due {
		im.lastRetry = time.Now()
	}
	im.logMu.Unlock()
	if due {
		im.note("Retrying: %v", err)
	}
}

// maxRounds is how often one run starts on a source that changes under it.
const maxRounds = 4

// untilStable repeats round while the source changes, and once after damage on the way.
func (im *Importer) untilStable(round func(last bool) error) error {
	var damaged bool
	for n := 1; ; n++ {
		err := round(n == maxRounds)
		if errors.Is(err, errDamaged) && !damaged && n < maxRounds {
			damaged = true
			im.note("Trying once more: %v", err)
			continue
		}
		if !errors.Is(err, source.ErrChanged) {
			return err
		}
		if n == maxRounds {
			return failure.New(moverapi.ReasonSourceUnstable, "%w (%d times in a row)", err, maxRounds)
		}
		im.note("Starting again: %v", err)
	}
}
