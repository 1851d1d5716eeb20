package moverrun

import "testing"

func TestDigestNeverChanges(t *testing.T) {
	// The first 8 bytes of the SHA-256 of ["a",1].
	if got, want := Digest("a", 1), "135f17a475a61afd"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
