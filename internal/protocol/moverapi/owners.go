package moverapi

import "slices"

// MaxOwners bounds Owners.UIDs and Owners.GIDs, so that a result fits a termination message.
const MaxOwners = 16

// Inode is whose a directory is.
type Inode struct {
	UID uint32 `json:"uid"`
	GID uint32 `json:"gid"`
	// Mode holds the permission bits.
	Mode uint32 `json:"mode"`
}

// Owners is whose files a mover found in a volume, as far as it could see. From
// it the manager chooses the identity of the next mover.
type Owners struct {
	Root Inode `json:"root"`
	// Unlisted is set if Root could not be read, so that it may hold anything.
	Unlisted bool `json:"unlisted,omitempty"`
	// UIDs and GIDs are those of all that is below Root, but for StateDir and lost+found. They are sorted.
	UIDs []uint32 `json:"uids,omitempty"`
	GIDs []uint32 `json:"gids,omitempty"`
	// State is the directory in which movers keep their state, if there is one.
	State *Inode `json:"state,omitempty"`
	// Dest is the existing directory in or below which an import's output goes, unless that is Root.
	Dest *Inode `json:"dest,omitempty"`
}

// Add counts an entry below Root.
func (o *Owners) Add(uid, gid uint32) {
	o.UIDs, o.GIDs = withID(o.UIDs, uid), withID(o.GIDs, gid)
}

func withID(ids []uint32, id uint32) []uint32 {
	if i, found := slices.BinarySearch(ids, id); !found && len(ids) < MaxOwners {
		return slices.Insert(ids, i, id)
	}
	return ids
}

// Empty reports whether the volume is known to hold nothing but lost+found.
func (o *Owners) Empty() bool { return !o.Unlisted && len(o.UIDs) == 0 && o.State == nil }
