// Package images builds OCI images and artifacts for tests, and serves them from memory.
package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "crypto/sha256" // The digest package needs it linked.
	"encoding/json"
	"maps"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// A Blob is a layer, a configuration or a manifest's own text.
type Blob struct {
	MediaType   string
	Data        []byte
	annotations map[string]string
	platform    *ocispec.Platform
}

// With adds an annotation to the blob's descriptor.
func (b Blob) With(key, value string) Blob {
	annotations := map[string]string{key: value}
	maps.Copy(annotations, b.annotations)
	b.annotations = annotations
	return b
}

// Descriptor is how a manifest names the blob.
func (b Blob) Descriptor() ocispec.Descriptor {
	return ocispec.Descriptor{MediaType: b.MediaType, Digest: digest.FromBytes(b.Data), Size: int64(len(b.Data)), Annotations: b.annotations, Platform: b.platform}
}

// Tar archives entries of the forms "file=content", "dir/", "symlink->target" and "hardlink=>file".
func Tar(entries ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, entry := range entries {
		name, content, isFile := strings.Cut(entry, "=")
		h := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}
		if link, target, isLink := strings.Cut(entry, "->"); isLink && !isFile {
			h = &tar.Header{Typeflag: tar.TypeSymlink, Name: link, Linkname: target}
		} else if target, isLink := strings.CutPrefix(content, ">"); isLink {
			h = &tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}
		}
		// An entry that no tar can have is left out.
		if w.WriteHeader(h) == nil {
			_, _ = w.Write([]byte(content[:h.Size]))
		}
	}
	_ = w.Close()
	return out.Bytes()
}

// Layer is a compressed Tar.
func Layer(entries ...string) Blob {
	return Blob{MediaType: ocispec.MediaTypeImageLayerGzip, Data: Gzip(Tar(entries...))}
}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

// File is what `oras push` makes of a file, with its misleading media type.
func File(name, content string) Blob {
	return Blob{MediaType: ocispec.MediaTypeImageLayer, Data: []byte(content)}.With(ocispec.AnnotationTitle, name)
}

// A Manifest is a manifest or an index, with all that it names.
type Manifest struct {
	Blob
	Blobs     []Blob
	Manifests []Manifest
}

// For gives the manifest a platform, such as linux/amd64, in an index.
func (m Manifest) For(platform string) Manifest {
	os, architecture, _ := strings.Cut(platform, "/")
	m.platform = &ocispec.Platform{OS: os, Architecture: architecture}
	return m
}

// Image is a container image. The digests in its configuration are those of the layers as they are stored.
func Image(layers ...Blob) Manifest {
	config := ocispec.Image{RootFS: ocispec.RootFS{Type: "layers"}}
	for _, layer := range layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, layer.Descriptor().Digest)
	}
	return manifestOf(document(ocispec.MediaTypeImageConfig, config), layers)
}

// Artifact has an empty configuration.
func Artifact(blobs ...Blob) Manifest {
	return manifestOf(Blob{MediaType: ocispec.MediaTypeEmptyJSON, Data: []byte("{}")}, blobs)
}

// Index lists manifests.
func Index(manifests ...Manifest) Manifest {
	index := ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex}
	for _, m := range manifests {
		index.Manifests = append(index.Manifests, m.Descriptor())
	}
	return Manifest{Blob: document(index.MediaType, index), Manifests: manifests}
}

func manifestOf(config Blob, layers []Blob) Manifest {
	m := ocispec.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest, Config: config.Descriptor()}
	for _, layer := range layers {
		m.Layers = append(m.Layers, layer.Descriptor())
	}
	return Manifest{Blob: document(m.MediaType, m), Blobs: append([]Blob{config}, layers...)}
}

func document[T ocispec.Image | ocispec.Manifest | ocispec.Index](mediaType string, value T) Blob {
	data, _ := json.Marshal(value) // These types cannot fail to.
	return Blob{MediaType: mediaType, Data: data}
}
