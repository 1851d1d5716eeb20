package importer

import (
	"io/fs"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/importer/source"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	maxKeyBytes = 4095
	maxKeyDepth = 128
)

// keyChecker turns the keys of a listing into paths, and refuses those that
// cannot all be paths in one tree. It needs them in ascending order.
type keyChecker struct {
	prefix string
	// atRoot means that the tree will share a directory with the mover's state.
	atRoot bool

	last string
	// files are the earlier paths that the last one starts with. Only they can
	// still turn out to be needed as directories.
	files []string
}

// check returns the object's path. It ends in a slash for a folder, and is
// empty for the folder that is the prefix itself.
func (c *keyChecker) check(object source.Object) (string, error) {
	bad := func(why string) (string, error) {
		return "", failure.New(moverapi.ReasonBadKey, "the key %.200q %s", object.Key, why)
	}
	name, under := strings.CutPrefix(object.Key, c.prefix)
	switch {
	case !under:
		return bad("is not under the prefix")
	case object.Size < 0:
		return bad("has a negative size")
	case c.last != "" && object.Key <= c.last:
		return bad("is listed out of order, and the store must list in order")
	}
	c.last = object.Key
	clean, isFolder := strings.CutSuffix(name, "/")
	elements := strings.Split(clean, "/")
	switch {
	case (isFolder || name == "") && object.Size > 0:
		return bad("ends in a slash but contains data")
	case name == "":
		return "", nil
	case clean == "." || !fs.ValidPath(clean) || strings.ContainsRune(clean, 0):
		return bad(`is not a safe path: it has an empty, "." or ".." element, a NUL, or is not UTF-8`)
	case len(clean) > maxKeyBytes || len(elements) > maxKeyDepth:
		return bad("is longer than 4095 bytes or deeper than 128 levels")
	case c.atRoot && strings.EqualFold(elements[0], moverapi.StateDir):
		return bad("would replace the mover's state: set a path to import into")
	}
	for _, element := range elements {
		if len(element) > maxNameBytes {
			return bad("has an element longer than 255 bytes")
		}
	}
	for n := len(c.files); n > 0 && !strings.HasPrefix(name, c.files[n-1]); n-- {
		c.files = c.files[:n-1]
	}
	for _, file := range c.files {
		if name[len(file)] == '/' {
			return bad("needs a directory where another key is a file")
		}
	}
	if !isFolder {
		c.files = append(c.files, name)
	}
	return name, nil
}
