package moverrun

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Digest is a short hash of API types, strings and numbers. It is stored on pods
// and in names, so another result for the same values would replace every mover.
func Digest(values ...any) string {
	// Such values always marshal.
	text, _ := json.Marshal(values)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
