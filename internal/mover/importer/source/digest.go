package source

import "strings"

// The lengths of digests in hex.
const (
	md5Digits    = 32
	gitIDDigits  = 40
	sha256Digits = 64
)

func isHex(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}
