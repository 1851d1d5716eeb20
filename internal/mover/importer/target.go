package importer

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// wholeDir as a destination spreads a tree over the directory itself.
	wholeDir     = "."
	lostAndFound = "lost+found"
	maxNameBytes = 255
)

// identity says which source a partial copy came from. A query may choose the
// object, so it counts, unless a checksum would catch that: then a renewed
// signed link keeps the progress.
func identity(spec moverapi.ImportSpec) string {
	address := spec.URL
	if _, _, inBucket := moverapi.SplitBucketURL(address); !inBucket && spec.Checksum != "" {
		address, _, _ = strings.Cut(address, "?")
	}
	return fingerprint(address, spec.S3.Endpoint)
}

// ownerOf makes the same command its own owner, if it names none.
func ownerOf(spec moverapi.ImportSpec) string {
	parts := []string{identity(spec), spec.Path, spec.Device, spec.Checksum, spec.ExpectDigest, fmt.Sprint(spec.Unpack)}
	// Markers on disk are named by the parts above, so these count only where they are set.
	if spec.Selects() || spec.Revision != "" {
		parts = append(parts, fingerprint(spec.Include...), fingerprint(spec.Exclude...), spec.Revision)
	}
	return cmp.Or(spec.Owner, "command-"+fingerprint(parts...))
}

func fingerprint(parts ...string) string { return moverapi.OwnerKey(fmt.Sprintf("%q", parts)) }

// pathIsDir reports whether a single file goes into Path, and not to it.
func pathIsDir(spec moverapi.ImportSpec) bool {
	return path.Clean(spec.Path) == wholeDir || strings.HasSuffix(spec.Path, "/")
}

// treeDestination is where a prefix or an archive goes.
func treeDestination(spec moverapi.ImportSpec) string { return path.Clean(spec.Path) }

// fileDestination is where one file of this name goes.
func fileDestination(spec moverapi.ImportSpec, name string) (string, error) {
	if !pathIsDir(spec) {
		return path.Clean(spec.Path), nil
	}
	to := path.Join(spec.Path, name)
	if name == "." || name == ".." || name == "/" || len(name) > maxNameBytes || moverapi.ValidatePath(to) != nil {
		return "", failure.New(moverapi.ReasonInvalidSpec, "the URL gives the file no usable name (%.60q): set the path", name)
	}
	return to, nil
}

// target is the narrowest place that is sure to contain the output.
func (im *Importer) target() (string, error) {
	switch {
	case im.spec.Device != "":
		return "device-" + fingerprint(im.spec.Device), nil
	case im.spec.MayBeTree() || im.spec.Unpack || im.filler != nil:
		return treeDestination(im.spec), nil
	default:
		return fileDestination(im.spec, path.Base(im.source.Key()))
	}
}
