// Package datasetdir is what the Dataset controller and the agents agree on:
// where a copy lies, what leads to it, and how a node is told to keep one.
// Everything is keyed by the Dataset's UID, which no tenant can choose.
//
//	POOL/kubestow-datasets/v1/UID/staging/   the mover's volume; it fills staging/SOURCE
//	POOL/kubestow-datasets/v1/UID/data/      the published copy
//	POOL/kubestow-datasets/v1/UID/copy.json  what was published
//	POOL/kubestow-datasets/v1/UID/list       its files; see List and Base
//	POOL/kubestow-datasets/v1/UID.removing/  a copy that is being deleted
//
// The chart's admission policies repeat these names.
package datasetdir

import (
	"path"
	"regexp"
	"strings"
)

// Names on disk.
const (
	// Root is relative to the pool. Its last element is the layout's version.
	Root           = "kubestow-datasets/v1"
	Staging        = "staging"
	Data           = "data"
	Record         = "copy.json"
	RemovingSuffix = ".removing"
)

var (
	uidPattern    = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	sourcePattern = regexp.MustCompile(`^[0-9a-f]{32}$`)
)

// IsUID reports whether text is a UID, and so safe as a file name.
func IsUID(text string) bool { return uidPattern.MatchString(text) }

// IsSource reports whether text is the fingerprint of a source.
func IsSource(text string) bool { return sourcePattern.MatchString(text) }

// Dir is a copy's directory, relative to the pool.
func Dir(uid string) string { return path.Join(Root, uid) }

// Holds reports whether a path on a node lies in some copy's directory.
func Holds(p string) bool { return strings.Contains(p, "/"+Root+"/") }

// Owner is the id under which movers write a Dataset's copies.
func Owner(uid string) string { return "dataset/" + uid }

// StagingName names both the claim that movers write and its volume.
func StagingName(uid string) string { return "kubestow-staging-" + uid }

// ReaderVolume names the volume behind the claim that consumers read.
func ReaderVolume(uid string) string { return "kubestow-dataset-" + uid }

// IsReaderVolume reports whether consumers read a copy through a volume. The
// volumes of namespaces that share the Dataset have names that start like its own.
func IsReaderVolume(volume, uid string) bool { return strings.HasPrefix(volume, ReaderVolume(uid)) }

// KeyPrefix starts the labels and annotations that belong to Datasets.
const KeyPrefix = "dataset.kubestow.io/"
