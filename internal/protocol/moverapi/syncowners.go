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
