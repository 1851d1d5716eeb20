package importer

import (
	"strings"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// mismatchPause is how long an init container leaves a version alone that gave
// the same wrong digest twice.
const mismatchPause = time.Hour

// checkVersion refuses, before any download, a version that is known to be wrong.
func (im *Importer) checkVersion() error {
	if im.version == "" {
		return nil
	}
	if im.version == im.spec.RejectVersion {
		return failure.New(moverapi.ReasonVersionRejected, "%s has not changed since it gave the wrong digest; not downloading it again", im.source)
	}
	m := im.work.journal.Record.Mismatch
	if im.spec.Init && m != nil && m.Times >= 2 && m.Version == im.version && m.Wanted == im.wanted() && time.Since(m.At).Abs() < mismatchPause {
		im.observed = m.Observed
		return failure.New(moverapi.ReasonVersionRejected, "%s gave %s twice, not %s; not downloading it again until it changes, or until %s",
			im.source, m.Observed, m.Wanted, m.At.Add(mismatchPause).UTC().Format(time.RFC3339))
	}
	return nil
}

func (im *Importer) wanted() string {
	return strings.TrimSpace(im.spec.Checksum + " " + im.spec.ExpectDigest)
}

// compareChecksum returns what was observed, with the error.
func (im *Importer) compareChecksum(d *digester) (string, error) {
	if want, err := moverapi.ParseChecksum(im.spec.Checksum); err == nil {
		if got := d.sum(want.Algorithm); got != want.String() {
			return got, failure.New(moverapi.ReasonChecksumMismatch, "checksum mismatch: %s is %s, want %s", im.source, got, want)
		}
	}
	return im.compareContent(d.sum(contentAlgorithm))
}

// compareTree is compareChecksum for many files, whose checksum is their content digest.
func (im *Importer) compareTree(got string) (string, error) {
	if want, err := moverapi.ParseChecksum(im.spec.Checksum); err == nil && got != want.String() {
		return got, failure.New(moverapi.ReasonChecksumMismatch, "checksum mismatch: the %d files of %s have the content digest %s, want %s",
			im.filesTotal.Load(), im.source, got, want)
	}
	return im.compareContent(got)
}

func (im *Importer) compareContent(got string) (string, error) {
	if want, err := moverapi.ParseChecksum(im.spec.ExpectDigest); err == nil && got != want.String() {
		return got, failure.New(moverapi.ReasonContentChanged, "%s is now %s, and the earlier copy was %s", im.source, got, want)
	}
	return "", nil
}

// reject deletes wrong content, remembers it, and returns cause.
func (im *Importer) reject(observed string, cause error) error {
	im.observed = observed
	m := journal.Mismatch{Wanted: im.wanted(), Observed: observed, Version: im.version, Times: 1, At: time.Now()}
	if last := im.work.journal.Record.Mismatch; last != nil && last.Wanted == m.Wanted && last.Observed == m.Observed && last.Version == m.Version {
		m.Times = last.Times + 1
	}
	if err := im.restart(); err != nil {
		return err
	}
	if err := im.work.journal.Commit(func(r *journal.Record) { r.Mismatch = &m }); err != nil {
		return err
	}
	return cause
}

// restart forgets what was downloaded, wherever it went.
func (im *Importer) restart() error {
	if im.device != nil {
		if err := im.device.restart(); err != nil {
			return err
		}
	}
	return im.work.restart()
}

// checkSize refuses a total that the import may not write.
func (im *Importer) checkSize(size int64) error {
	if limit := im.spec.MaxSize; limit > 0 && size > limit {
		return failure.New(moverapi.ReasonTooLarge, "%s needs at least %d bytes, more than the size limit of %d", im.source, size, limit)
	}
	return nil
}
