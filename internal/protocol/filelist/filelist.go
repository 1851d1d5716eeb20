// Package filelist is the list of a Dataset's files. Movers fill a copy by it,
// and the agent checks a copy against it. It is read and written as a stream, so
// its length costs no memory.
//
// After a line with the version, each entry is its kind in one byte, its path,
// target and key as texts after their lengths, its size and time as varints, and
// its sum. A zero byte ends the list.
package filelist

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	header = "kubestow file list 1\n"
	// maxText bounds a path, a target and a key.
	maxText = 8 << 10
)

// WeakKey starts a Key that tells one version of a file from the next, but is no proof of equal content.
const WeakKey = "~"

// ErrInvalid is wrapped by the error for anything that is not a list of this version.
var ErrInvalid = errors.New("not a valid list of files")

// Kind is what an entry is.
type Kind byte

// The kinds. A published copy has no other modes than these imply.
const (
	File Kind = iota + 1
	Executable
	Dir
	Symlink
)

// Sum is the SHA-256 of a file.
type Sum = [sha256.Size]byte

// Entry is one name in a copy. Paths ascend bytewise. A directory that has
// something in it need not be listed.
type Entry struct {
	// Path is relative, and ends in a slash exactly for a Dir. It need not be UTF-8.
	Path string
	Kind Kind
	Size int64
	// Sum is zero for what is not a file.
	Sum Sum
	// Target is a symlink's. Of a file, it is an earlier one that it was a hard link to.
	Target string
	// ModTime is in seconds since 1970, or zero if the source gives none.
	ModTime int64
	// Key is what a file's store publishes about it, if anything. Files with the
	// same key and size have the same content, unless it starts with WeakKey.
	Key string
}

// IsFile reports whether the entry has content.
func (e Entry) IsFile() bool { return e.Kind == File || e.Kind == Executable }

// Digest identifies a list by its bytes.
func Digest(list io.Reader) (string, error) {
	h := sha256.New()
	_, err := io.Copy(h, list)
	return fmt.Sprintf("sha256:%x", h.Sum(nil)), err
}

// IsPath reports whether name stays within a directory and has only one spelling.
func IsPath(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		if element == "" || element == "." || element == ".." {
			return false
		}
	}
	return !strings.ContainsRune(name, 0)
}

// order checks that entries can all be in one tree.
type order struct {
	last string
	// leaves are the earlier files and symlinks whose paths the last one starts
	// with. Only below these can a later entry still lie.
	leaves []string
}

func (o *order) check(e Entry) error {
	bad := func(why string) error { return fmt.Errorf("%w: %.200q %s", ErrInvalid, e.Path, why) }
	name, isDir := strings.CutSuffix(e.Path, "/")
	switch {
	case e.Kind < File || e.Kind > Symlink || isDir != (e.Kind == Dir):
		return bad("is of an unknown kind")
	case !IsPath(name) || e.IsFile() && e.Target != "" && !IsPath(e.Target):
		return bad("is not a safe path, or is linked to one that is not")
	case max(len(e.Path), len(e.Target), len(e.Key)) > maxText:
		return bad("is too long")
	case e.Size < 0 || e.Size > 0 && !e.IsFile():
		return bad("has a size that it cannot have")
	case e.Path <= o.last:
		return bad("is out of order")
	}
	for n := len(o.leaves); n > 0 && !strings.HasPrefix(e.Path, o.leaves[n-1]); n-- {
		o.leaves = o.leaves[:n-1]
	}
	for _, leaf := range o.leaves {
		if e.Path[len(leaf)] == '/' {
			return bad("lies below what is not a directory")
		}
	}
	if o.last = e.Path; !isDir {
		o.leaves = append(o.leaves, e.Path)
	}
	return nil
}
