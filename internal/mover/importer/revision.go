package importer

import (
	"cmp"
	"context"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// resolve fixes the source's revision. It is saved before the first byte is
// fetched, so that every later run gets the same files, wherever the branch or
// tag has moved.
func (im *Importer) resolve(ctx context.Context) error {
	pin, j := journal.Pin{Source: identity(im.spec)}, im.pinJournal()
	if saved := j.Record.Pin; saved != nil && saved.Source == pin.Source {
		pin = *saved
	}
	revision, err := im.source.Resolve(ctx, cmp.Or(im.spec.Revision, pin.Revision))
	if err != nil || revision == "" {
		return err
	}
	if im.device != nil {
		// The journal is on the device, which must be ours before it is written.
		if im.source.IsTree() {
			return failure.New(moverapi.ReasonInvalidSpec, "%s has many files, and a block device takes one", im.source)
		}
		if err := im.device.claim(im.spec.Overwrite); err != nil {
			return err
		}
	}
	if pin.Revision != revision {
		pin.Revision = revision
		if err := j.Commit(func(r *journal.Record) { r.Pin = &pin }); err != nil {
			return err
		}
	}
	im.revision.Store(revision)
	im.note("Fetching revision %s", revision)
	return nil
}

// unpinAfter lets the next run resolve the URL again, if this revision can only fail.
func (im *Importer) unpinAfter(ctx context.Context, cause error) {
	reason, _ := explain(ctx, cause, im.spec)
	if j := im.pinJournal(); j.Record.Pin != nil && (moverapi.Result{Reason: reason, ObservedDigest: im.observed}).RulesOutRevision() {
		if err := j.Commit(func(r *journal.Record) { r.Pin = nil }); err != nil {
			im.note("Could not forget the revision: %v", err)
		}
	}
}

// pinJournal is the one that outlives the pod.
func (im *Importer) pinJournal() *journal.Journal {
	if im.device != nil {
		return im.device.journal
	}
	return im.work.journal
}
