package importer

import (
	"testing"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/images"
)

func TestImageOnADevice(t *testing.T) {
	raw := content(1, 8*mib)
	for name, test := range map[string]struct {
		manifest images.Manifest
		unpack   bool
	}{
		"a containerDisk":            {images.Image(images.Layer("disk/a=" + string(raw))), false},
		"a compressed containerDisk": {images.Image(images.Layer("disk/a=" + string(gzipped(raw)))), true},
		"an artifact":                {images.Artifact(images.File("a", string(raw))), false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.attach(make([]byte, len(raw)))
			f.serveRegistry().Put("1", test.manifest)
			f.spec.Unpack = test.unpack
			f.succeed()
			f.deviceStartsWith(raw)
		})
	}
	t.Run("many files", func(t *testing.T) {
		f := newFixture(t)
		f.attach(make([]byte, 2*mib))
		f.serveImage(images.Layer("a=1", "b=2"))
		f.fail(moverapi.ReasonInvalidSpec, "include")
	})
}
