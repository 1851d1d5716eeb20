package attempts

import (
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/protocol/record"
)

// IdentityCodec is for an Identity in an annotation of its own, as on an Import or a mover pod.
var IdentityCodec = record.Codec[Identity]{Version: 1, ReleasedUnversioned: true}

// Identity is who a mover runs as, and how that was arrived at.
type Identity struct {
	// Claim is the one that it was chosen for.
	Claim types.UID `json:"claim"`
	// User is never root. With Root, it is the second best.
	User   int64   `json:"user"`
	Group  int64   `json:"group"`
	Groups []int64 `json:"groups,omitempty"`
	// FromSource says that User is no guess, but the owner of the files to copy.
	FromSource bool `json:"fromSource,omitempty"`
	Root       bool `json:"root,omitempty"`
	// Lossy says that User cannot give the copies their owners.
	Lossy bool `json:"lossy,omitempty"`

	// Open gives the pod Group as its fsGroup, as the last mover found the volume empty.
	Open bool `json:"open,omitempty"`
	// Seen is when that mover ended, in seconds since 1970.
	Seen int64 `json:"seen,omitempty"`
	// NoRoot says that root was refused, or did not help.
	NoRoot bool `json:"noRoot,omitempty"`
	// Changes counts the identities that were tried in a row before this one.
	Changes int `json:"changes,omitempty"`
}
