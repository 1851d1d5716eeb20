package importer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"iter"
	"path"
	"regexp"
	"strings"

	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// listingName has, for a Sink's plan, what a request for each object needs.
const listingName = "listing"

// A Sink writes a source whose files are copied as they are.
type Sink interface {
	// Plan calls list once, which gives it each entry without its sum.
	Plan(list func(add func(filelist.Entry) error) error) error
	// Fill gets the files of the plan that it lacks, and returns all entries with their sums.
	Fill(context.Context, Fetch) (iter.Seq2[filelist.Entry, error], error)
	// Discard deletes all that it has.
	Discard() error
}

// ReadOrigin fills sink from the source and verifies it, for the Filler to
// publish. A source whose files are not known until it is here, such as an
// archive, is imported as ever in its place, and then published is true. So is
// one that an earlier run began to import in that way.
func (j *Job) ReadOrigin(ctx context.Context, sink Sink) (marker moverapi.Marker, published bool, err error) {
	im := j.im
	if err := im.openSource(ctx); err != nil {
		return marker, false, err
	}
	j.opened.Store(im.source)
	if err := im.resolve(ctx); err != nil {
		return marker, false, err
	}
	switch r := (&relay{im: im, sink: sink}); {
	case j.hasDownload(), im.source.Layers() != nil:
		err = errImportWhole
	case im.spec.Unpack && !im.source.IsTree():
		// What the sink has is given up only for an archive that is still there.
		if err = im.probeAhead(ctx); err == nil {
			err = cmp.Or(im.checkVersion(), errImportWhole)
		}
	default:
		err = im.untilStable(func(bool) (err error) {
			marker, err = r.run(ctx)
			return err
		})
	}
	if !errors.Is(err, errImportWhole) {
		return marker, false, err
	}
	if err := sink.Discard(); err != nil {
		return marker, false, err
	}
	marker, err = im.importSource(ctx)
	return marker, true, err
}

// errImportWhole leaves a source to the ordinary import, which copes with any server.
var errImportWhole = errors.New("the source cannot be passed on while it is read")

// relay takes a source to a Sink.
type relay struct {
	im      *Importer
	sink    Sink
	listing *planReader
	ring    []byte
	// resumed means that a file was completed from an earlier start, and wrong is a digest that was not the checksum.
	resumed bool
	wrong   string
}

func (r *relay) run(ctx context.Context) (marker moverapi.Marker, err error) {
	im := r.im
	if err := r.plan(ctx); err != nil {
		return marker, err
	}
	defer r.listing.close()
	im.phase.Store(moverapi.PhaseDownloading)
	entries, err := r.sink.Fill(ctx, r.fetch)
	if err == nil {
		marker, err = r.verify(entries)
	}
	switch {
	case !im.source.IsTree() && errors.Is(err, source.ErrChanged):
		return marker, errImportWhole
	case r.wrong == "":
		return marker, err
	case !im.source.IsTree() && im.spec.Checksum != "" && (im.source.StopMixing() || r.resumed):
		// A part may be of another version, so this says nothing about the source.
		return marker, errImportWhole
	}
	return marker, errors.Join(r.sink.Discard(), im.reject(r.wrong, err))
}

// plan tells the sink of the source's files, and keeps their versions for the requests.
func (r *relay) plan(ctx context.Context) error {
	im := r.im
	im.phase.Store(moverapi.PhaseListing)
	file, err := im.work.dir.Create(listingName)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	encoder := gob.NewEncoder(buffered)
	list := im.list
	if !im.source.IsTree() {
		list = r.listObject
	}
	var sampler moverapi.Sampler
	err = r.sink.Plan(func(add func(filelist.Entry) error) error {
		err := list(ctx, func(e *entry) error {
			listed := filelist.Entry{Path: e.Path, Kind: filelist.Dir}
			if !e.isFolder() {
				listed.Kind, listed.Size = filelist.File, e.Size
				listed.Key = im.keyOf(e)
				sample(&sampler, listed.Key, e.Size)
			}
			return errors.Join(add(listed), encoder.Encode(e))
		})
		if err != nil {
			return err
		}
		return im.checkVersion()
	})
	if err := errors.Join(err, buffered.Flush(), file.Close()); err != nil {
		return err
	}
	im.sample = sampler.Sample()
	if file, err = im.work.dir.Open(listingName); err != nil {
		return err
	}
	r.listing = &planReader{entries: gob.NewDecoder(file)}
	r.listing.files = append(r.listing.files, file)
	return r.listing.next()
}

// probeAhead leaves the first response in probed, for whichever download follows.
func (im *Importer) probeAhead(ctx context.Context) error {
	p, err := im.probe(ctx)
	if err == nil {
		im.probed = &p
		im.setVersion(p.Object)
	}
	return err
}

func (r *relay) listObject(ctx context.Context, visit func(*entry) error) error {
	im := r.im
	to, err := fileDestination(im.spec, path.Base(im.source.Key()))
	if err != nil {
		return err
	}
	if err := im.probeAhead(ctx); err != nil {
		return err
	}
	p := im.probed
	if p.Size < 0 || !im.canJoin(p.Object) {
		return errImportWhole
	}
	im.size = p.Size
	if err := im.checkSize(p.Size); err != nil {
		return err
	}
	return visit(&entry{Path: path.Base(to), Size: p.Size, Version: p.Version, Digest: p.Digest})
}

// verify gives the content digest that an ordinary import would.
func (r *relay) verify(entries iter.Seq2[filelist.Entry, error]) (marker moverapi.Marker, err error) {
	im, manifest := r.im, sha256.New()
	marker = moverapi.Marker{SourceVersion: im.version, Revision: im.Progress().Revision}
	var last filelist.Sum
	for e, err := range entries {
		if err != nil {
			return marker, err
		}
		if e.IsFile() {
			_, _ = fmt.Fprintf(manifest, "%x  %s\x00", e.Sum, e.Path)
			marker.Files, marker.Bytes, last = marker.Files+1, marker.Bytes+e.Size, e.Sum
		}
	}
	if im.source.IsTree() {
		marker.ContentDigest = formatDigest(contentAlgorithm, manifest)
		r.wrong, err = im.compareTree(marker.ContentDigest)
	} else {
		marker.ContentDigest = fmt.Sprintf("%s:%x", contentAlgorithm, last)
		r.wrong, err = im.compareContent(marker.ContentDigest)
	}
	return marker, err
}

// contentETag is what S3 derives from an object's bytes, or from those of its parts.
var contentETag = regexp.MustCompile(`^[0-9a-f]{32}(-[0-9]+)?$`)

// keyOf gives a file's filelist.Entry.Key.
func (im *Importer) keyOf(e *entry) string {
	digest := strings.ToLower(e.Digest)
	if sum, err := moverapi.ParseChecksum(im.spec.Checksum); err == nil && !im.source.IsTree() {
		digest = sum.String()
	}
	algorithm, _, _ := strings.Cut(digest, ":")
	scheme, _ := moverapi.CutScheme(im.spec.URL)
	// Some gateways give every file an ETag that is all or mostly zeros.
	isContent := scheme == "s3" && contentETag.MatchString(e.Version) && !strings.HasPrefix(e.Version, strings.Repeat("0", 16))
	switch {
	case isContent && im.spec.Checksum == "", isContent && im.source.IsTree():
		return "etag:" + e.Version
	case algorithms[algorithm] != nil && !strings.HasPrefix(algorithm, "crc"):
		return digest
	case e.Version == "":
		return filelist.WeakKey + rand.Text()
	}
	// Any other version says something only of one object at one address.
	key := fingerprint(im.source.String()+e.Path, im.spec.S3.Endpoint, e.Version)
	if !im.source.IsTree() {
		key = fingerprint(identity(im.spec), e.Version)
	}
	if scheme == "s3" || strings.HasPrefix(scheme, "http") && !strings.HasPrefix(e.Version, `"`) {
		// A date has whole seconds, and an odd ETag may be anything.
		return filelist.WeakKey + key
	}
	return "version:" + key
}
