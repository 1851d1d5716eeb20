// Package image assembles container images from files on this host, with no
// daemon and no registry. The same files always give the same bytes.
package image

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// epoch is the time of every file and image.
var epoch = time.Unix(0, 0).UTC()

// Image is a Linux image of one layer, for this host's architecture.
type Image struct {
	Files []File
	// User is UID:GID. Empty means root.
	User string
	Env  []string
	// Cmd runs if a container names no command.
	Cmd []string
}

// WriteArchive writes a file that `ctr images import` and `docker load` read.
// It appears at path only once it is complete.
func (im Image) WriteArchive(path, tag string) error {
	ref, err := parseTag(tag)
	if err != nil {
		return err
	}
	built, err := im.build()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	if err := errors.Join(tarball.Write(ref, built, partial), partial.Chmod(0o644), partial.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return os.Rename(partial.Name(), path)
}

// parseTag goes by the grammar of container runtimes, which is stricter than the name package's.
func parseTag(tag string) (name.Tag, error) {
	named, err := reference.ParseNormalizedNamed(tag)
	if err != nil {
		return name.Tag{}, fmt.Errorf("image name %q: %w", tag, err)
	}
	if _, ok := named.(reference.Digested); ok {
		return name.Tag{}, fmt.Errorf("image name %q: an image to be built cannot have a digest; give REPOSITORY:TAG", tag)
	}
	return name.NewTag(reference.TagNameOnly(named).String())
}

func (im Image) build() (v1.Image, error) {
	var layer bytes.Buffer
	if err := writeLayer(&layer, im.Files); err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		Created:      v1.Time{Time: epoch},
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{User: im.User, Env: im.Env, Cmd: im.Cmd},
	})
	if err != nil {
		return nil, err
	}
	// Compressing would take longer than all the rest, and a push compresses anyway.
	return mutate.Append(base, mutate.Addendum{
		Layer:   static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer),
		History: v1.History{Created: v1.Time{Time: epoch}},
	})
}
