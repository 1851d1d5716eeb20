package source

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// The lengths of digests in hex.
const (
	md5Digits    = 32
	gitIDDigits  = 40
	sha256Digits = 64
)

func isHex(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}

// base64Digest is for Object.Digest, and is empty unless text is one whole value.
func base64Digest(algorithm, text string) string {
	sum, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(sum) == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%x", algorithm, sum)
}

// TakeDigest returns the digest that came with the start of a listed object, if
// the listing had none, and forgets it. S3 tells only in a response whether an ETag is an MD5.
func (s *Source) TakeDigest(key string) string {
	digest, _ := s.digests.LoadAndDelete(key)
	text, _ := digest.(string)
	return text
}

// noteDigest keeps what a response adds to a listed object for TakeDigest.
func (s *Source) noteDigest(listed Object, p part) {
	if s.tree && listed.Digest == "" && p.Digest != "" && p.start == 0 && p.Version == listed.Version {
		s.digests.Store(listed.Key, p.Digest)
	}
}
