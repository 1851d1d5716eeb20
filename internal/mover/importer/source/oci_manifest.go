package source

import (
	"cmp"
	_ "crypto/sha256" // The digest package takes only the algorithms that are linked.
	_ "crypto/sha512"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	nodeArchitecture = runtime.GOARCH

	acceptedManifests = ocispec.MediaTypeImageManifest + ", " + ocispec.MediaTypeImageIndex +
		", application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json, */*"
	dockerImageConfig = "application/vnd.docker.container.image.v1+json"

	// orasDirectory marks the archive that `oras push` makes of a directory.
	orasDirectory = "io.deis.oras.content.unpack"
	// ModelPack names a layer's file with this, or with the same under its earlier name.
	modelPath, oldModelPath = "org.cncf.model.filepath", "org.cnai.model.filepath"
	modelFileMetadata       = "org.cncf.model.file.metadata+json"
)

var (
	tarMediaType   = regexp.MustCompile(`\.tar([+.](gzip|zstd))?$`)
	modelMediaType = regexp.MustCompile(`^application/vnd\.(cncf\.model|cnai\.model|kitops\.modelkit)\.`)
	archiveName    = regexp.MustCompile(`(?i)\.(tar|tgz|gz|zst|zstd|xz|bz2|zip)$`)
	diskName       = regexp.MustCompile(`(?i)\.(img|qcow2?|vmdk|vdi|vhdx?|ova)$`)
)

// Layers says how to put the listed objects of a Source together.
type Layers struct {
	// Image means a container image, whose layers can delete what is below them.
	Image bool
	// List starts with the lowest.
	List []Layer
}

// A Layer is a tar archive, unless File gives it a path as it is.
type Layer struct{ Key, File string }

// Layers is nil unless the listed objects are only the parts of what is wanted.
// Include and exclude are then for the result, and not for the listing.
func (s *Source) Layers() *Layers { return s.layers }

// manifest is an image's manifest or an index, in OCI's or Docker's format.
type manifest struct {
	SchemaVersion     int
	Config            ocispec.Descriptor
	Layers, Manifests []ocispec.Descriptor
}

func unusableImage(format string, args ...any) error {
	return failure.New(moverapi.ReasonBadArchive, format, args...)
}

// parseManifest checks every digest, as each may become part of a URL.
func parseManifest(data []byte) (m manifest, err error) {
	switch err := json.Unmarshal(data, &m); {
	case err != nil:
		return m, unusableImage("the registry's reply is no manifest: %v", err)
	case m.SchemaVersion != 2:
		return m, unusableImage("its manifest has the schema version %d; push it again with a current tool, which writes version 2", m.SchemaVersion)
	}
	named := slices.Concat(m.Layers, m.Manifests)
	if m.hasImageConfig() {
		named = append(named, m.Config)
	}
	for _, d := range named {
		if d.Digest.Validate() != nil || !moverapi.IsRevision(d.Digest.String()) || d.Size < 0 {
			return m, unusableImage("its manifest has the digest %.150q and the size %d, which cannot be verified", d.Digest, d.Size)
		}
	}
	return m, nil
}

func (m manifest) hasImageConfig() bool {
	return m.Config.MediaType == ocispec.MediaTypeImageConfig || m.Config.MediaType == dockerImageConfig
}

func (m manifest) hasNames() bool {
	return slices.ContainsFunc(m.Layers, func(d ocispec.Descriptor) bool { return nameOf(d) != "" })
}

func nameOf(d ocispec.Descriptor) string {
	return cmp.Or(d.Annotations[modelPath], d.Annotations[oldModelPath], d.Annotations[ocispec.AnnotationTitle])
}

// pickManifest returns the digest for this node's platform, or the only one:
// data that was published for one platform is good on any.
func pickManifest(index []ocispec.Descriptor, architecture string) (string, error) {
	var offered []string
	var last string
	for _, d := range index {
		platform := "any"
		if p := d.Platform; p != nil {
			platform = p.OS + "/" + p.Architecture
		}
		switch platform {
		case "linux/" + architecture:
			return d.Digest.String(), nil
		case "unknown/unknown":
			// BuildKit lists its attestations so.
		default:
			last = d.Digest.String()
			offered = append(offered, fmt.Sprintf("@%s (%.30s)", last, platform))
		}
	}
	if len(offered) == 1 {
		return last, nil
	}
	return "", failure.New(moverapi.ReasonNotFound, "its index has no manifest for linux/%s; end the URL with the digest of one of its %d others, such as %s",
		architecture, len(offered), strings.Join(offered[:min(len(offered), 3)], ", "))
}

// A wantedBlob is a layer to fetch. Its file is empty if it is an archive.
type wantedBlob struct {
	ocispec.Descriptor
	file string
}

// looksPacked picks the files that whoever asks for unpacking would not want as they are.
func (b wantedBlob) looksPacked() bool {
	return archiveName.MatchString(b.file) || diskName.MatchString(b.file)
}

// blobsOf leaves out an artifact's blobs that have no name, as `oras pull` does,
// and those that cannot contain a selected file.
func blobsOf(m manifest, image bool, selection moverapi.Selection) ([]wantedBlob, error) {
	var blobs []wantedBlob
	var leftOut string
	hasNames := m.hasNames()
	for _, d := range m.Layers {
		name, isTar := nameOf(d), tarMediaType.MatchString(d.MediaType)
		b, wanted := wantedBlob{Descriptor: d}, true
		switch clean := path.Clean(name); {
		case strings.HasSuffix(d.MediaType, "+encrypted"):
			return nil, unusableImage("its layers are encrypted, which is not supported")
		case image && !isTar:
			return nil, unusableImage("it has a layer of the type %.100q, which is no tar archive", d.MediaType)
		case image:
		case isTar && modelMediaType.MatchString(d.MediaType):
			wanted = !isLoneWeight(d) || selection.Selects(clean)
		case name == "":
			// Helm's charts and Flux's artifacts are one archive with no name.
			wanted = isTar && !hasNames
		case !fs.ValidPath(clean):
			return nil, failure.New(moverapi.ReasonBadKey, "its file %.200q would lie outside the target", name)
		case d.Annotations[orasDirectory] == "true":
			wanted = clean == "." || selection.MaySelectUnder(clean)
		default:
			b.file, wanted = clean, selection.Selects(clean)
		}
		if wanted {
			blobs = append(blobs, b)
		} else {
			leftOut = cmp.Or(name, leftOut)
		}
	}
	switch {
	case len(blobs) > 0:
		return blobs, nil
	case leftOut != "":
		return nil, failure.New(moverapi.ReasonNotFound, "include and exclude select no file; each is one pattern, which must match a whole path such as %.200q", leftOut)
	case len(m.Layers) == 0:
		return nil, failure.New(moverapi.ReasonNotFound, "its manifest has no layers")
	}
	return nil, unusableImage("its layers, of types such as %.100q, have no file names; push them with `oras push`, which sets %s", m.Layers[0].MediaType, ocispec.AnnotationTitle)
}

// isLoneWeight reports whether a ModelPack archive has just the file that it is
// named for. Publishers also name one for a directory, a category or itself.
func isLoneWeight(d ocispec.Descriptor) bool {
	var file struct{ Typeflag *byte }
	if json.Unmarshal([]byte(d.Annotations[modelFileMetadata]), &file) != nil || file.Typeflag == nil {
		return false
	}
	name, regular := nameOf(d), *file.Typeflag == 0 || *file.Typeflag == '0'
	return regular && strings.Contains(d.MediaType, ".weight.v1.") && path.Ext(name) != "" && !archiveName.MatchString(name)
}

// arrange returns the objects to list. If all are files they have their own
// names, and need no putting together.
func arrange(blobs []wantedBlob, image bool) ([]Object, *Layers) {
	var objects []Object
	layers := &Layers{Image: image}
	onlyFiles := !slices.ContainsFunc(blobs, func(b wantedBlob) bool { return b.file == "" })
	for i, b := range blobs {
		key := b.file
		if !onlyFiles {
			// No manifest has room for more layers than five digits count.
			key = fmt.Sprintf("layer-%05d", i+1)
		}
		objects = append(objects, Object{Key: key, Size: b.Size, Version: b.Digest.String(), Digest: b.Digest.String()})
		layers.List = append(layers.List, Layer{Key: key, File: b.file})
	}
	if !onlyFiles {
		return objects, layers
	}
	// Of two files with one name the later counts, as it would among layers.
	slices.Reverse(objects)
	slices.SortStableFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(objects, func(a, b Object) bool { return a.Key == b.Key }), nil
}
