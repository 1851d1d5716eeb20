// Package link is the connection between a sender and a receiver. The sender dials,
// and mutual TLS 1.3 carries yamux streams, all of which the receiver opens.
//
// The first stream has frames: a kind (J for a Message in JSON, E for entries of a
// listing), a 32-bit length and a body. After a Hello from each side, a pass goes:
//
//	sender    Offer                  there is cause for a pass
//	receiver  Begin                  go ahead, and whether it must be full
//	sender    Listing, Entries, End  the tree or its changed part
//	receiver  (further streams)      a frame that says what for, then digests of files or rsync's own protocol
//	receiver  Outcome                how it went, once rsync has ended
//
// A run with a single pass ends with Bye. If its sender was cut off before it heard
// the Outcome, it is told Done when it comes back.
//
// The two sides may be of different releases. A sender of the first does not say
// whose its files are, so a receiver cannot check their owners. What else the first
// lacks is in Hello, and is used only if both sides say that they have it.
package link

import (
	"time"

	"kubestow.io/kubestow/internal/mover/sync/rsync"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Version is the protocol's. Fields that a peer may ignore do not change it.
const Version = 1

// MaxSmallPass is the most entries that a pass may have and not be full.
const MaxSmallPass = 5000

// MaxPathBytes is the longest path in a listing, and about the longest that rsync takes.
const MaxPathBytes = 4095

// Message has one field set.
type Message struct {
	Hello *Hello `json:"hello,omitempty"`

	// From the sender.
	Offer   *Offer   `json:"offer,omitempty"`
	Listing *Listing `json:"listing,omitempty"`
	// Entries are encoded tree.Entry values, in a frame of their own kind.
	Entries []byte `json:"-"`
	End     *End   `json:"end,omitempty"`
	// Bye says that a sender has heard an Outcome that ends one of them.
	Bye bool `json:"bye,omitempty"`

	// From the receiver.
	Begin   *Begin   `json:"begin,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
	// Done tells a sender with Once that its pass was complete before this connection.
	Done bool `json:"done,omitempty"`

	// One of these starts every stream but the first.
	Rsync   *rsync.Options `json:"rsync,omitempty"`
	Digests bool           `json:"digests,omitempty"`
	// DeviceBytes is Listing's, and starts a stream of package blocks.
	DeviceBytes int64 `json:"deviceBytes,omitempty"`
	// Packed goes with it if what the sender writes on that stream is to come in packets, which it may compress.
	Packed bool `json:"packed,omitempty"`
}

// Hello is each side's first message, the sender's first.
type Hello struct {
	Version int `json:"version"`
	// Run is SyncStatus.Run.
	Run       string `json:"run"`
	Always    bool   `json:"always,omitempty"`
	Once      bool   `json:"once,omitempty"`
	Suspended bool   `json:"suspended,omitempty"`
	// Exclude is in bytes, which JSON leaves as they are.
	Exclude        [][]byte `json:"exclude,omitempty"`
	BandwidthLimit int64    `json:"bandwidthLimit,omitempty"`
	// Exact means that it knows Begin.Attributes, Begin.Last, Digests, Snapshot and rsync.Options.NoLinks.
	Exact bool `json:"exact,omitempty"`
	// Device means that it has a block device, and not a directory. Both sides must agree.
	Device bool `json:"device,omitempty"`
	// Packs means that it knows Message.Packed.
	Packs bool `json:"packs,omitempty"`

	// From the sender: who reads the source, and what its rsync can do.
	UID    int  `json:"uid,omitempty"`
	Xattrs bool `json:"xattrs,omitempty"`
	ACLs   bool `json:"acls,omitempty"`
	// Groups means that it knows rsync.Options.Groups.
	Groups bool `json:"groups,omitempty"`
	// Snapshot is moverapi.SenderSpec.SnapshotTime.
	Snapshot time.Time `json:"snapshot,omitzero"`

	// From the receiver: what the target is, or else why the connection ends.
	Copy    *moverapi.Copy    `json:"copy,omitempty"`
	Refused *moverapi.Problem `json:"refused,omitempty"`
}

// NewHello fills in what both sides say.
func NewHello(run string, o moverapi.SyncOptions) Hello {
	h := Hello{
		Version: Version, Run: run, Always: !o.Once && o.Schedule == "", Once: o.Once, Suspended: o.Suspend, BandwidthLimit: o.BandwidthLimit,
		Exact: true, Packs: true,
	}
	for _, pattern := range o.Exclude {
		h.Exclude = append(h.Exclude, []byte(pattern))
	}
	return h
}

// Patterns are Exclude as text.
func (h Hello) Patterns() []string {
	var patterns []string
	for _, pattern := range h.Exclude {
		patterns = append(patterns, string(pattern))
	}
	return patterns
}

// Live reports whether passes follow changes, as opposed to being full and flushed.
func Live(a, b Hello) bool { return a.Always && b.Always && !a.Suspended && !b.Suspended }

// Offer says that the sender wants a pass. It stands until the next Begin.
type Offer struct {
	// Lag is the sender's.
	Lag time.Duration `json:"lag"`
}

// Begin starts a pass. In a live session it may come without an Offer.
type Begin struct {
	Full bool `json:"full,omitempty"`
	// Bare says that the target is empty, so that only directories need listing.
	Bare bool `json:"bare,omitempty"`
	// Clock is a Listing.Clock. The target lacks no change from before it that size and time do not show.
	Clock int64 `json:"clock,omitempty"`
	// Attributes asks for those of every entry, so that rsync need only be given the names that differ.
	Attributes *tree.Kept `json:"attributes,omitempty"`
	// Last is the pass of a moverapi.LastRequest. It needs no Offer, and no schedule stands in its way.
	Last bool `json:"last,omitempty"`
}

// Listing answers Begin. Entries and an End follow.
type Listing struct {
	Full bool `json:"full,omitempty"`
	// Slice means that a small pass is part of a rolling full pass, and Rolled that it is the last part.
	Slice  bool `json:"slice,omitempty"`
	Rolled bool `json:"rolled,omitempty"`
	// Behind means that the pass is not complete even if it succeeds, as a full one is owed.
	Behind   bool   `json:"behind,omitempty"`
	SourceID string `json:"sourceID"`
	// Empty means that the source has nothing that is not excluded.
	Empty bool `json:"empty,omitempty"`
	// DeviceBytes is the size of a source that is a block device. No entries follow.
	DeviceBytes int64 `json:"deviceBytes,omitempty"`
	// Clock is the sender's time. The listing shows every change from before it.
	Clock int64 `json:"clock"`
}

// End closes a listing.
type End struct {
	// Unreadable is the first error, if the listing is partial.
	Unreadable string `json:"unreadable,omitempty"`
	// Unwatched says why notifications do not cover the tree, in a live session.
	Unwatched string `json:"unwatched,omitempty"`
	// Polled means that the user has turned them off.
	Polled bool `json:"polled,omitempty"`
	// Root and Owners say whose the listed names are, also the files that a bare listing leaves out.
	Root   *moverapi.Inode `json:"root,omitempty"`
	Owners Owners          `json:"owners,omitempty"`
}

// Outcome ends a pass, which succeeded if neither NeedFull nor Problem is set.
type Outcome struct {
	// NeedFull asks for a full pass at once: a small one would not do, or this one is to be checked or repeated.
	NeedFull bool              `json:"needFull,omitempty"`
	Problem  *moverapi.Problem `json:"problem,omitempty"`
	// SourceChanged is moverapi.SyncResult's.
	SourceChanged bool `json:"sourceChanged,omitempty"`
	// Copy is what the target is now.
	Copy *moverapi.Copy `json:"copy,omitempty"`
	// Final means that the receiver ends with Problem.
	Final    bool               `json:"final,omitempty"`
	Deleted  int64              `json:"deleted,omitempty"`
	Warnings []moverapi.Warning `json:"warnings,omitempty"`
}
