package moverapi

import (
	"encoding/hex"
	"fmt"
	"regexp"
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

// checksumLine has an algorithm, which BSD's tools follow with the file's name,
// then the digits, which GNU's tools follow with it.
var checksumLine = regexp.MustCompile(`^(?:((?:sha|md)[-0-9]+)(?: *\(.*\))?[ \t:=]+)?(\S*)(?:[ \t].*)?$`)

var algorithmSpelling = strings.NewReplacer("sha2-", "sha", "-", "")

// ParseChecksum reads ALGORITHM:HEX, or HEX alone, whose length tells the algorithm,
// or a line as sha256sum or openssl prints it. Letter case does not matter.
func ParseChecksum(text string) (Checksum, error) {
	match := checksumLine.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return Checksum{}, fmt.Errorf("checksum %.150q must be one line: give only that of this file", text)
	}
	algorithm, digits := algorithmSpelling.Replace(match[1]), match[2]
	for name, size := range digestBytes {
		if algorithm == "" && len(digits) == 2*size {
			algorithm = name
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
