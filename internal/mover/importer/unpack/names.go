package unpack

import (
	"fmt"
	"slices"
	"strings"
)

// errReserved is for a path in a directory that is left out.
var errReserved = fmt.Errorf("%w: the path starts with a name that the importer reserves", ErrBadArchive)

// splitName returns the components of an entry's name, none for the top
// directory, or why the name is refused.
func splitName(name string, reserved []string) ([]string, error) {
	if len(name) > maxPathBytes {
		return nil, fmt.Errorf("%w: the path %s is %d bytes long, and the limit is %d", ErrUnsupported, quote(name), len(name), maxPathBytes)
	}
	path := slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" || part == "." })
	switch {
	case strings.HasPrefix(name, "/"):
		return nil, fmt.Errorf("%w: the path %s is absolute", ErrBadArchive, quote(name))
	case slices.Contains(path, ".."):
		return nil, fmt.Errorf(`%w: the path %s contains ".."`, ErrBadArchive, quote(name))
	case len(path) > maxDepth:
		return nil, fmt.Errorf("%w: the path %s is %d levels deep, and the limit is %d", ErrUnsupported, quote(name), len(path), maxDepth)
	case slices.ContainsFunc(path, func(part string) bool { return len(part) > maxNameBytes }):
		return nil, fmt.Errorf("%w: a name in the path %s is longer than %d bytes", ErrUnsupported, quote(name), maxNameBytes)
	case strings.ContainsRune(name, 0):
		return nil, fmt.Errorf("%w: the path %s has a NUL", ErrBadArchive, quote(name))
	case len(path) > 0 && slices.Contains(reserved, path[0]):
		return nil, errReserved
	case len(path) > 0 && slices.ContainsFunc(reserved, func(r string) bool { return strings.EqualFold(r, path[0]) }):
		return nil, fmt.Errorf("%w: the path %s starts with a name that the importer reserves", ErrBadArchive, quote(name))
	}
	return path, nil
}
