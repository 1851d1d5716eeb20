// Package manifest reads Kubernetes objects from files as people keep them, with
// no cluster to ask. It keeps the kinds that a fencing verdict rests on.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// maxFileBytes also bounds a file once its aliases are expanded.
	maxFileBytes  = 32 << 20
	maxTotalBytes = 256 << 20
	maxDepth      = 200
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

var extensions = []string{".yaml", ".yml", ".json"}

// Options say what to read.
type Options struct {
	// Paths are files, folders or Stdin.
	Paths     []string
	Recursive bool
	Stdin     io.Reader
	// Namespace is for objects that name none. The default is "default".
	Namespace string
}

// Set is what was read.
type Set struct {
	// Objects are pointers to API types, in the order of the files.
	Objects []Object
	// Notes tell of what was passed over. They quote the files, unescaped.
	Notes []string
}

type reader struct {
	Options
	Set
	bytes int
	seen  map[identity]sighting
}

// Read returns the objects in the files, or the first reason why one cannot be trusted.
func Read(o Options) (Set, error) {
	o.Namespace = cmp.Or(o.Namespace, metav1.NamespaceDefault)
	r := &reader{Options: o, seen: map[identity]sighting{}}
	for i, path := range o.Paths {
		if slices.Contains(o.Paths[:i], path) {
			continue
		}
		if err := r.readPath(path); err != nil {
			return Set{}, err
		}
	}
	return r.Set, nil
}

func (r *reader) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *reader) readPath(path string) error {
	if path == Stdin {
		return r.readStream("standard input", r.Stdin, true)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.Contains(path, "://"):
		return fmt.Errorf("%s: URLs are not fetched; download it, or pipe it to -f -", path)
	case err != nil:
		return pathError(err)
	case info.IsDir():
		return r.readFolder(path)
	}
	return r.readFile(path, true)
}

func (r *reader) readFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return pathError(err)
	}
	for _, entry := range entries {
		if err := r.readEntry(filepath.Join(folder, entry.Name()), entry); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readEntry(path string, entry fs.DirEntry) error {
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	switch {
	case entry.Name() == ".git", !isFolder && !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
	case strings.HasPrefix(entry.Name(), "."):
		r.note("skipped %s: it is hidden", path)
	case err != nil:
		return pathError(err)
	case isFolder && !r.Recursive:
		r.note("skipped the folder %s: -R reads it", path)
	case isFolder && !entry.IsDir():
		r.note("skipped %s: it is a link to a folder", path)
	case isFolder:
		return r.readFolder(path)
	case !info.Mode().IsRegular():
		r.note("skipped %s: it is not a regular file", path)
	default:
		return r.readFile(path, false)
	}
	return nil
}

func (r *reader) readFile(path string, named bool) error {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return pathError(err)
	}
	defer func() { _ = file.Close() }()
	return r.readStream(path, file, named)
}

// readStream passes over a file that contains no object, unless the user named it.
func (r *reader) readStream(name string, in io.Reader, named bool) error {
	data, err := io.ReadAll(io.LimitReader(in, maxFileBytes+1))
	r.bytes += len(data)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case len(data) > maxFileBytes:
		return fmt.Errorf("%s: larger than %d MiB; split it", name, maxFileBytes>>20)
	case r.bytes > maxTotalBytes:
		return fmt.Errorf("%s: the files are larger than %d MiB in all; check fewer at a time", name, maxTotalBytes>>20)
	}
	documents, err := parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(documents) == 0 {
		r.note("%s is empty", name)
		return nil
	}
	if !named && !slices.ContainsFunc(documents, func(d document) bool { return containsObject(d.value) }) {
		r.note("skipped %s: it contains no Kubernetes object", name)
		return nil
	}
	for _, d := range documents {
		if err := r.add(item{file: name, document: d}, metav1.TypeMeta{}); err != nil {
			return err
		}
	}
	return nil
}

// pathError leaves out the name of the system call.
func pathError(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", cause.Path, cause.Err)
	}
	return err
}
