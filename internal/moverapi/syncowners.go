package moverapi

import "fmt"

// OwnerPolicy says which differences between the source's owners and the copy's fail a pass.
// It does not matter to a receiver that can give files away, as root usually can.
type OwnerPolicy string

const (
	// OwnersUsable, the default, fails if the owner of a file could not use its copy.
	OwnersUsable OwnerPolicy = ""
	// OwnersStrict also fails if the source's root directory is private to a user,
	// and the target's is another's. PostgreSQL does not start in such a directory.
	OwnersStrict OwnerPolicy = "strict"
	// OwnersMine never fails: the copy is meant for the user who runs the receiver.
	OwnersMine OwnerPolicy = "mine"
)

func (p OwnerPolicy) validate() error {
	if p != OwnersUsable && p != OwnersStrict && p != OwnersMine {
		return fmt.Errorf("--owners is %.40q, and must be %s or %s", p, OwnersStrict, OwnersMine)
	}
	return nil
}

// FileOwner is a user and a group.
type FileOwner struct {
	UID int64 `json:"uid"`
	GID int64 `json:"gid"`
}

func (o FileOwner) String() string { return fmt.Sprintf("%d:%d", o.UID, o.GID) }

// MaxSourceGroups bounds Owners.Groups.
const MaxSourceGroups = 16

// Owners says whose files the movers found, so that the next ones can run as
// the least identity that does the job. It comes with OwnersLost, and with a
// SourceUnreadable or TargetUnwritable whose cause is a permission. Like all
// of a result, it comes from a tenant's pod.
type Owners struct {
	// Source is the user other than root who owns the source's files, or root if
	// there is no such user. Of a directory that cannot be read, only its own owner
	// is known. It is nil if the movers saw no file, or did not get as far as the source.
	Source *FileOwner `json:"source,omitempty"`
	// Several means that Source is not the only such user.
	Several bool `json:"several,omitempty"`
	// Groups are those of the source's files, besides Source's and root's.
	Groups []int64 `json:"groups,omitempty"`

	// Target owns the directory in the target that the receiver could not write
	// or give to Source. It is nil if the target is not at fault.
	Target *FileOwner `json:"target,omitempty"`
	// TargetEmpty means that the target holds nothing but the movers' own state
	// and lost+found, so that an fsGroup would change no file of a user's.
	TargetEmpty bool `json:"targetEmpty,omitempty"`
}
