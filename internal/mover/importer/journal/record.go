package journal

import (
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Record is all that one run hands to the next.
type Record struct {
	Version  int    `json:"version"`
	Sequence uint64 `json:"sequence"`
	// Owner is a moverapi.OwnerKey.
	Owner  string `json:"owner"`
	Target string `json:"target,omitempty"`

	Pin    *Pin    `json:"pin,omitempty"`
	Object *Object `json:"object,omitempty"`
	Prefix *Prefix `json:"prefix,omitempty"`
	// Publish is set once the output is verified and flushed.
	Publish  *Publish  `json:"publish,omitempty"`
	Mismatch *Mismatch `json:"mismatch,omitempty"`

	// Doubt is used only for a copy that is filled from peers.
	Doubt Doubt `json:"doubt,omitzero"`

	// Head and Finished are used only on a block device.
	Head     string           `json:"head,omitempty"`
	Finished *moverapi.Marker `json:"finished,omitempty"`
}

// Doubt is why files may be wrong, though each had the sum that its peer sent with it.
type Doubt struct {
	// Secondhand means that some came from another peer than the first mover.
	Secondhand bool `json:"secondhand,omitempty"`
	// Refuted is the digest of their list, once that has proved wrong.
	Refuted string `json:"refuted,omitempty"`
}

// Pin is the commit or digest that a source's URL was first resolved to.
type Pin struct {
	// Source is a fingerprint of the URL.
	Source   string `json:"source"`
	Revision string `json:"revision"`
}

// Position is how much of an object is flushed, and its hashes' state there.
type Position struct {
	Offset int64             `json:"offset,omitempty"`
	Hashes map[string][]byte `json:"hashes,omitempty"`
	// Published is the store's digest, which only the response with the object's start may have.
	Published string `json:"published,omitempty"`
}

// Object is how far the download of one object is.
type Object struct {
	// Source is a fingerprint of the object's address, version and size.
	Source   string   `json:"source"`
	At       Position `json:"at"`
	Complete bool     `json:"complete,omitempty"`
	// Name and Version are set for a file that was taken out of an image, as no request would tell them.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
}

// Prefix is how far the download of a prefix is.
type Prefix struct {
	Source string `json:"source"`
	// Plan numbers the plan file and its file of sums.
	Plan int `json:"plan"`
	// Done is how many of the plan's entries are flushed. At is within the next.
	Done   int64    `json:"done"`
	At     Position `json:"at"`
	Shards Shards   `json:"shards,omitzero"`
}

// Shards is how far a plan's large files are, which are fetched ahead of their turn.
// Each before the index Next is flushed and has its sum written, unless it is Open.
type Shards struct {
	Next int64              `json:"next"`
	Open map[int64]Position `json:"open,omitempty"`
}

// Publish is the intent to move the output to its place.
type Publish struct {
	// From is relative to the work directory, To to the volume.
	From   string          `json:"from"`
	To     string          `json:"to"`
	Marker moverapi.Marker `json:"marker"`
	// Filling is a directory of the volume that was empty, while entries move into it. Its name need not be UTF-8.
	Filling []byte `json:"filling,omitempty"`
}

// Mismatch remembers a version of the source that gave the wrong digest.
type Mismatch struct {
	Wanted   string    `json:"wanted"`
	Observed string    `json:"observed"`
	Version  string    `json:"version"`
	Times    int       `json:"times"`
	At       time.Time `json:"at"`
}
