package moverapi

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

const (
	// StateDir is the directory, in ImportSpec.Dir, that contains all that the
	// mover keeps: locks, partial copies and markers.
	StateDir = ".kubestow"
	// MarkerVersion is the format of Marker.
	MarkerVersion = 1

	maxMarkerBytes = 16 << 10
)

// Marker says that an owner's import was verified, flushed and published. It is
// written last, and stays on the volume.
type Marker struct {
	Version int    `json:"version"`
	Owner   string `json:"owner"`
	// Path is the file or directory that was published, relative to the
	// volume's root, which is ".".
	Path string `json:"path"`
	// Entry is one of the names that a run with no owner spread over the root,
	// where other files say nothing of whether its output is still there.
	Entry         string `json:"entry,omitempty"`
	Bytes         int64  `json:"bytes"`
	Files         int64  `json:"files"`
	ContentDigest string `json:"contentDigest"`
	SourceVersion string `json:"sourceVersion,omitempty"`
	Revision      string `json:"revision,omitempty"`
	// Origin is kept only by an init container, whose owner id says nothing of its source. Older markers lack it.
	Origin Origin `json:"origin,omitzero"`
}

// OwnerKey turns an owner id into a file name.
func OwnerKey(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return hex.EncodeToString(sum[:16])
}

// MarkerPath is where owner's marker lies, relative to the volume's root.
func MarkerPath(owner string) string {
	return path.Join(StateDir, "finished-"+OwnerKey(owner)+".json")
}

// ReadMarker reads owner's marker from a volume. The error is fs.ErrNotExist if
// the import has not finished. Whoever can write the volume can write a marker,
// so the read is bounded, never blocks, never leaves the volume and refuses
// symlinks. It does not look at what Marker.Path names.
func ReadMarker(volume *os.Root, owner string) (Marker, error) {
	name := MarkerPath(owner)
	for _, step := range []struct {
		name string
		kind fs.FileMode
	}{{StateDir, fs.ModeDir}, {name, 0}} {
		info, err := volume.Lstat(step.name)
		if err != nil {
			return Marker{}, err
		}
		if info.Mode().Type() != step.kind {
			return Marker{}, fmt.Errorf("%s has the unexpected mode %s", step.name, info.Mode())
		}
	}
	// It may have become a FIFO since.
	f, err := volume.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Marker{}, err
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return Marker{}, errors.Join(fmt.Errorf("%s is not a regular file", name), err)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxMarkerBytes+1))
	if err != nil {
		return Marker{}, err
	}
	m, err := parseMarker(data, owner)
	if err != nil {
		return Marker{}, fmt.Errorf("%s: %w", name, err)
	}
	return m, nil
}

func parseMarker(data []byte, owner string) (Marker, error) {
	if len(data) > maxMarkerBytes {
		return Marker{}, fmt.Errorf("longer than %d bytes", maxMarkerBytes)
	}
	var m Marker
	if err := json.Unmarshal(data, &m); err != nil {
		return Marker{}, err
	}
	switch {
	case m.Version != MarkerVersion:
		return Marker{}, fmt.Errorf("version is %d, want %d", m.Version, MarkerVersion)
	case m.Owner != owner:
		return Marker{}, errors.New("it belongs to another owner")
	case m.Bytes < 0 || m.Files < 0 || len(m.SourceVersion) > 128 || m.Revision != "" && !IsRevision(m.Revision):
		return Marker{}, errors.New("a value is out of range")
	}
	if _, err := ParseChecksum(m.ContentDigest); err != nil {
		return Marker{}, err
	}
	return m, ValidatePath(m.Path)
}
