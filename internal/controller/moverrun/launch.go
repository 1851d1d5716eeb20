package moverrun

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash/maphash"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

var lockSeed = maphash.MakeSeed()

// LockClaim lets one pass at a time, of any controller, confirm and create a mover for a claim.
func (r *Runtime) LockClaim(claim types.UID) (unlock func()) {
	lock := &r.claimLocks[maphash.Comparable(lockSeed, claim)%uint64(len(r.claimLocks))]
	lock.Lock()
	return lock.Unlock
}

// claimLocks are shared by hash, so that none is ever made or dropped.
type claimLocks [64]sync.Mutex

// Digest is a short hash of API types, strings and numbers. It is stored on pods
// and in names, so another result for the same values would replace every mover.
func Digest(values ...any) string {
	// Such values always marshal.
	text, _ := json.Marshal(values)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
