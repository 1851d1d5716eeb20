package importer

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/images"
)

// serveRegistry makes the tag "1" of a new registry the source.
func (f *fixture) serveRegistry() *images.Registry {
	r := images.NewRegistry()
	f.serveBy(r.ServeHTTP)
	f.spec.URL = "oci://" + strings.TrimSuffix(strings.TrimPrefix(f.spec.URL, "http://"), "/file") + "/team/data:1"
	return r
}

func (f *fixture) serveImage(layers ...images.Blob) *images.Registry {
	r := f.serveRegistry()
	r.Put("1", images.Image(layers...))
	return r
}

func (f *fixture) serveArtifact(blobs ...images.Blob) *images.Registry {
	r := f.serveRegistry()
	r.Put("1", images.Artifact(blobs...))
	return r
}

func TestImageLayersAreApplied(t *testing.T) {
	layer := images.Layer
	for name, test := range map[string]struct {
		layers  []images.Blob
		include []string
		want    map[string]string
	}{
		"a later file replaces": {
			layers: []images.Blob{layer("a=old", "d/b=kept"), layer("./a=new", "/d/c=added")},
			want:   map[string]string{"a": "new", "d/b": "kept", "d/c": "added"},
		},
		"whiteouts": {
			layers: []images.Blob{layer("a=1", "d/b=2", "e/c=3", "e/x=4"), layer(".wh.a=", ".wh.d=", "e/.wh.c=", "new/.wh.none=", "new/f=5")},
			want:   map[string]string{"e/x": "4", "new/f": "5"},
		},
		"whiteouts spare their own layer": {
			layers: []images.Blob{layer("d/old=1", "d/sub/old=2", "a=3"), layer("d/sub/new=4", "d/.wh..wh..opq=", "a=5", ".wh.a=")},
			want:   map[string]string{"d/sub/new": "4", "a": "5"},
		},
		"whiteouts of dots": {
			layers: []images.Blob{layer("d/a=1"), layer("d/.wh..=", "d/.wh...=", ".wh...=", ".wh.=")},
			want:   map[string]string{"d/a": "1"},
		},
		"files and directories change places": {
			layers: []images.Blob{layer("a/b=1", "c=2", "link->a"), layer("a=3", "c/d=4", "link/e=5")},
			want:   map[string]string{"a": "3", "c/d": "4", "link/e": "5"},
		},
		"empty layers, and one with no end marker": {
			layers: []images.Blob{layer(), {MediaType: ocispec.MediaTypeImageLayer}, {MediaType: ocispec.MediaTypeImageLayer, Data: images.Tar("a=1")[:1024]}},
			want:   map[string]string{"a": "1"},
		},
		"a modelcar": {
			layers: []images.Blob{layer("bin/sh=shell", "disk/"), layer("models/a.json=1", "models/v/b=2", "models/.kubestow/journal=3")},
			want:   map[string]string{"a.json": "1", "v/b": "2"},
		},
		"a modelcar of links": {
			layers: []images.Blob{layer("opt/m/a=1", "cache/b=2", "cache/c=3", "opt/m/b->../../cache/b", "opt/m/c=>cache/c", "models->/opt/m")},
			want:   map[string]string{"a": "1", "b": "2", "c": "3"},
		},
		"include is relative to the models": {
			layers:  []images.Blob{layer("etc/x.json=0", "models/blobs/1=1", "models/main/a.json->../blobs/1", "models/other/b=2")},
			include: []string{"main/*.json"},
			want:    map[string]string{"main/a.json": "1"},
		},
		"titles on an image's layers": {
			layers: []images.Blob{layer("models/a=1").With(ocispec.AnnotationTitle, "a")},
			want:   map[string]string{"a": "1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.serveImage(test.layers...)
			f.spec.Include = test.include
			result := f.succeed()
			f.contains(test.want)
			if f.scratch() != 0 {
				t.Error("scratch is left")
			}
			f.serveTree(test.want)
			f.spec.Dir, f.spec.Include = t.TempDir(), nil
			if same := f.succeed(); same.ContentDigest != result.ContentDigest || same.Files != result.Files || same.Bytes != result.Bytes {
				t.Errorf("the image gave %+v, and a prefix of the same files %+v", result, same)
			}
		})
	}
}

func TestContainerDisk(t *testing.T) {
	raw := content(1, mib)
	disk := images.Layer("disk/debian.img.gz=" + string(gzipped(raw)))
	t.Run("as it is", func(t *testing.T) {
		f := newFixture(t)
		f.serveImage(images.Layer("etc/passwd=root"), disk)
		f.spec.Checksum = digestOf(gzipped(raw))
		f.succeed()
		f.contains(map[string]string{"debian.img.gz": string(gzipped(raw))})
	})
	t.Run("unpacked, after a run that had no room for that", func(t *testing.T) {
		f := newFixture(t)
		zeros := make([]byte, 4*mib)
		r := f.serveImage(images.Layer("disk/a.gz=" + string(gzipped(zeros))))
		f.spec.Unpack, f.spec.Path, f.spec.MaxSize = true, "disk.img", mib
		f.fail(moverapi.ReasonTooLarge)
		f.spec.MaxSize = 0
		before := r.BlobRequests()
		f.succeed()
		f.contains(map[string]string{"disk.img": string(zeros)})
		if r.BlobRequests() != before {
			t.Error("the layer was fetched again")
		}
	})
	t.Run("one of several", func(t *testing.T) {
		f := newFixture(t)
		f.serveImage(disk, images.Layer("disk/SHA256SUMS=1"))
		f.spec.Unpack = true
		f.fail(moverapi.ReasonInvalidSpec, "2 files", "include")
		f.spec.Include = []string{"*.gz"}
		f.succeed()
		f.contains(map[string]string{"debian.img": string(raw)})
	})
}

func TestArtifact(t *testing.T) {
	const weight = "application/vnd.cncf.model.weight.v1."
	file := images.File
	directory := func(name string) images.Blob {
		return images.Layer(name+"/x=in "+name).With(ocispec.AnnotationTitle, name).With("io.deis.oras.content.unpack", "true")
	}
	packed := func(name string, entries ...string) images.Blob {
		return images.Blob{MediaType: weight + "tar", Data: images.Tar(entries...)}.
			With("org.cncf.model.filepath", name).With("org.cncf.model.file.metadata+json", `{"typeflag":0}`)
	}
	for name, test := range map[string]struct {
		blobs            []images.Blob
		include, exclude []string
		unpack           bool
		want             map[string]string
		fetched          int64
	}{
		"files": {
			blobs: []images.Blob{file("z", "1"), file("./d/a", "1"), file("empty", ""), {MediaType: "text/plain", Data: []byte("no name")}},
			want:  map[string]string{"z": "1", "d/a": "1", "empty": ""}, fetched: 2,
		},
		"selected files": {
			blobs: []images.Blob{file("a.json", "1"), file("b.bin", "2")}, include: []string{"*.json"},
			want: map[string]string{"a.json": "1"}, fetched: 1,
		},
		"directories beside files": {
			blobs:   []images.Blob{directory("onnx"), directory("torch"), directory("docs"), file("d/.wh.a", "1"), file("b", "2")},
			include: []string{"onnx/", "d*"}, exclude: []string{"docs/"},
			want: map[string]string{"onnx/x": "in onnx", "d/.wh.a": "1"}, fetched: 2,
		},
		"ModelPack": {
			blobs: []images.Blob{
				packed("a.bin", "a.bin=1"), packed("b.pt", "b.pt=2"), packed("rest.tar", "c.bin=3", "d.txt=4"),
				images.Blob{MediaType: weight + "raw", Data: []byte("5")}.With("org.cncf.model.filepath", "sub/e.bin"),
			},
			include: []string{"*.bin"},
			want:    map[string]string{"a.bin": "1", "c.bin": "3", "sub/e.bin": "5"}, fetched: 3,
		},
		"one archive with no name": {
			blobs: []images.Blob{{MediaType: "application/vnd.cncf.flux.content.v1.tar+gzip", Data: images.Layer("models/a=1").Data}},
			want:  map[string]string{"models/a": "1"}, fetched: 1,
		},
		"a lone file is unpacked": {
			blobs: []images.Blob{file("a.gz", string(gzipped([]byte("1")))), file("README", "2")}, include: []string{"a.gz"}, unpack: true,
			want: map[string]string{"a": "1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			r := f.serveArtifact(test.blobs...)
			f.spec.Include, f.spec.Exclude, f.spec.Unpack = test.include, test.exclude, test.unpack
			f.succeed()
			f.contains(test.want)
			if got := r.BlobRequests(); test.fetched > 0 && got != test.fetched {
				t.Errorf("fetched %d blobs, want %d", got, test.fetched)
			}
		})
	}
}

func TestDiskAmongOtherFilesIsNotLeftPacked(t *testing.T) {
	f := newFixture(t)
	f.serveArtifact(images.File("disk.qcow2", "1"), images.File("README", "2"))
	f.spec.Unpack = true
	f.fail(moverapi.ReasonInvalidSpec, "disk.qcow2", "include")
	f.contains(nil)
}

func TestBadImagesAreRefused(t *testing.T) {
	var bomb bytes.Buffer
	w := tar.NewWriter(&bomb)
	_ = w.WriteHeader(&tar.Header{Name: "zeros", Size: 4 * mib})
	_, _ = w.Write(make([]byte, 4*mib))
	for name, test := range map[string]struct {
		manifest images.Manifest
		reason   moverapi.Reason
		text     string
	}{
		"a title that climbs":     {images.Artifact(images.File("../a", "1")), moverapi.ReasonBadKey, "outside"},
		"the mover's state":       {images.Artifact(images.File(".kubestow/a", "1")), moverapi.ReasonBadKey, "state"},
		"no titles":               {images.Artifact(images.Blob{MediaType: "x/model", Data: []byte("1")}), moverapi.ReasonBadArchive, "oras push"},
		"an entry that climbs":    {images.Image(images.Layer("../a=1")), moverapi.ReasonBadArchive, "layer-00001"},
		"a layer that is no tar":  {images.Image(images.Blob{MediaType: ocispec.MediaTypeImageLayer, Data: content(1, 2000)}), moverapi.ReasonBadArchive, "tar"},
		"an encrypted layer":      {images.Image(images.Blob{MediaType: ocispec.MediaTypeImageLayerGzip + "+encrypted"}), moverapi.ReasonBadArchive, "encrypted"},
		"no files":                {images.Image(images.Layer("empty/")), moverapi.ReasonNotFound, "no files"},
		"a link out of the model": {images.Image(images.Layer("opt/a=1", "models/v1->/opt")), moverapi.ReasonBadArchive, "/models/v1"},
		"more than the limit":     {images.Image(images.Blob{MediaType: ocispec.MediaTypeImageLayerGzip, Data: gzipped(bomb.Bytes())}), moverapi.ReasonTooLarge, "limit"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.serveRegistry().Put("1", test.manifest)
			f.spec.MaxSize = mib
			f.fail(test.reason, test.text)
			f.contains(nil)
		})
	}
}

func TestDamagedBlobIsRefused(t *testing.T) {
	for name, unpack := range map[string]bool{"listed": false, "alone": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			blob := images.File("a", "right")
			f.serveArtifact(blob).Replace(blob.Descriptor(), []byte("wrong"))
			f.spec.Unpack = unpack
			f.fail(moverapi.ReasonChecksumMismatch, digestOf([]byte("right")))
			f.contains(nil)
		})
	}
}

func TestTagIsResolvedOnce(t *testing.T) {
	f := newFixture(t)
	r := f.serveRegistry()
	layer := images.Layer("a=first")
	ours, other := images.Image(layer), images.Image(images.Layer("a=other"))
	r.Put("1", images.Index(other.For("linux/mips"), other.For("unknown/unknown"), ours.For("linux/"+runtime.GOARCH)))
	r.Replace(layer.Descriptor(), bytes.Repeat([]byte("x"), len(layer.Data)))
	f.fail(moverapi.ReasonChecksumMismatch)
	r.Replace(layer.Descriptor(), layer.Data)
	r.Put("1", other)
	if got, want := f.succeed().Revision, ours.Descriptor().Digest.String(); got != want {
		t.Errorf("the revision is %s, want %s", got, want)
	}
	f.contains(map[string]string{"a": "first"})
}

func TestModelsAbsoluteLinkBecomesRelative(t *testing.T) {
	f := newFixture(t)
	f.serveImage(images.Layer("models/a=1", "models/d/b->/models/a", "models/up->../../../../etc/hostname"))
	f.succeed()
	for name, want := range map[string]string{"d/b": "../a", "up": "../../../../etc/hostname"} {
		if target, err := os.Readlink(filepath.Join(f.spec.Dir, name)); target != want {
			t.Errorf("%s leads to %q, want %q: %v", name, target, want, err)
		}
	}
}

func TestRootFilesystemKeepsItsLinks(t *testing.T) {
	f := newFixture(t)
	f.serveImage(images.Layer("usr/bin/a=1", "bin->/usr/bin", "loop->loop"))
	f.spec.Path = "root"
	f.succeed()
	if target, err := os.Readlink(filepath.Join(f.spec.Dir, "root/bin")); err != nil || target != "/usr/bin" {
		t.Errorf("got %q, %v", target, err)
	}
	f.spec.Owner = "another"
	f.fail(moverapi.ReasonTargetNotEmpty)
}
