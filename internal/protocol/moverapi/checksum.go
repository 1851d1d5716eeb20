package moverapi

import (
	"encoding/hex"
	"fmt"
	"strings"
)

// Checksum is a digest with its algorithm: sha256, sha512, sha1 or md5.
type Checksum struct {
	Algorithm string
	// Hex is in lower case.
	Hex string
}

func (c Checksum) String() string { return c.Algorithm + ":" + c.Hex }

var digestBytes = map[string]int{"sha256": 32, "sha512": 64, "sha1": 20, "md5": 16}

// ParseChecksum reads ALGORITHM:HEX, in either letter case, or HEX alone, whose length tells the algorithm.
func ParseChecksum(text string) (Checksum, error) {
	algorithm, digits, named := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	for name, size := range digestBytes {
		if !named && len(algorithm) == 2*size {
			algorithm, digits = name, algorithm
			break
		}
	}
	size, ok := digestBytes[algorithm]
	if !ok {
		return Checksum{}, fmt.Errorf("checksum %.150q must start with sha256:, sha512:, sha1: or md5: and go on in hex", text)
	}
	if sum, err := hex.DecodeString(digits); err != nil || len(sum) != size {
		return Checksum{}, fmt.Errorf("checksum %.150q must have %d hex digits", text, 2*size)
	}
	return Checksum{Algorithm: algorithm, Hex: digits}, nil
}
