// Package importer copies an object or a prefix into a directory or onto a
// block device: in parallel, resumably, and visible only once it is verified
// and flushed. An import goes through these files in order:
//
//	importer.go    the steps of a run
//	target.go      whose import it is, and where its output belongs
//	workspace*.go  the owner's work directory on the volume, and the locks
//	revision.go    resolve a branch or tag once, for all runs
//	object*.go     one object: probe, download to a file or device, unpack
//	prefix*.go     or a prefix: list into a plan, download the tree
//	layers*.go     or an image: download its layers as a prefix, put them together
//	filler*.go     or a Dataset's copy: let package fanout write it, and read the source for that
//	measure.go     or nothing: only say how large the source is
//	verify*.go     compare digests, and remember a version that was wrong
//	publish*.go    share the output, move it into place, write the marker
//	result.go      put a failure into a reason and words
//
// A run may be killed between any two system calls, and the next must end with
// the same result. So data is flushed before the journal claims it, the intent
// to publish is recorded before the first rename, and the marker is written last.
//
// All state is in moverapi.StateDir, where KEY is the owner's moverapi.OwnerKey:
//
//	finished-KEY.json          the marker, which stays
//	lock-*                     empty files for flock
//	work-KEY/journal           its version covers the whole work directory
//	work-KEY/download          the object
//	work-KEY/output            the unpacked file, the tree, or an image's blobs
//	work-KEY/layer, merged     an image's layer, and those before it put together
//	work-KEY/wrapped-disk      the disk of an ova or another archive, before its conversion
//	work-KEY/replaced          what Overwrite set aside
//	work-KEY/listing, copy*    a filler's listing as gob, and its own state
//	work-KEY/plan-N, sums-N    a prefix's listing as gob, and each finished entry's SHA-256
package importer
