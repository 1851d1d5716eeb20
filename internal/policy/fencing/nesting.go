package fencing

import (
	"slices"
	"strings"
)

// Two selected pods also write the same data if one has a directory within the other's. Other pods do
// not count, as provisioners and node agents have the directory above everyone's for good.

// directories start the identities that go on with a path.
var directories = []string{"hostPath ", "nfs ", "cephfs ", "glusterfs ", "smb "}

// onNodes parts a path from the nodes that each have one of that name. No path has it.
const onNodes = "\x00"

// above returns the directories that contain the storage, and whether it is one itself.
func (r Ref) above() (parents []Ref, isDirectory bool) {
	if !slices.ContainsFunc(directories, func(prefix string) bool { return strings.HasPrefix(r.Identity, prefix) }) {
		return nil, false
	}
	path, _, _ := strings.Cut(r.Identity, onNodes)
	root := strings.Index(path, "/")
	for i := root; i >= 0 && i < len(path)-1; i++ {
		if path[i] == '/' {
			parents = append(parents, Ref{Namespace: r.Namespace, Identity: path[:max(i, root+1)] + r.Identity[len(path):]})
		}
	}
	return parents, true
}

func (r Ref) nested() Ref { return Ref{r.Namespace, r.Identity, true} }

func (r Ref) within() Ref { return Ref{r.Namespace, "within " + r.Identity, true} }

// nestedNames are those under which the storage is found from a directory above or below it.
func (r Ref) nestedNames() (names []Ref) {
	parents, isDirectory := r.above()
	if isDirectory || r.IsClaim() {
		names = append(names, r.nested())
	}
	for _, parent := range parents {
		names = append(names, parent.within())
	}
	return names
}

// nestedWith has one of the nestedNames of each directory above or below the storage.
func (r Ref) nestedWith() (names []Ref) {
	parents, isDirectory := r.above()
	if isDirectory {
		names = append(names, r.within())
	}
	for _, parent := range parents {
		names = append(names, parent.nested())
	}
	return names
}

// goesBy reports whether name is the storage's own, or one of its nestedNames.
func (r Ref) goesBy(name Ref) bool {
	return r == name || name.Nested && slices.Contains(r.nestedNames(), name)
}
