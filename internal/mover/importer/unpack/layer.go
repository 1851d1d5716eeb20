package unpack

import (
	"archive/tar"
	"context"
	"io"
	"os"
	"strings"
)

// Layer writes a layer of an image or artifact into dir, whiteouts included.
//
// It is ToDir with a container runtime's tolerance: a path may be absolute, and
// the end-of-archive marker may be missing. So the caller must have verified the
// file's digest, which alone shows that it is whole.
func Layer(ctx context.Context, src io.ReaderAt, size int64, dir *os.Root, opts Options) (Result, error) {
	a, err := Open(ctx, src, size, "")
	if err != nil {
		return Result{}, err
	}
	x := newExtraction(newJob(ctx, a, opts), dir)
	defer x.tree.close()
	err = extractLayer(x)
	return x.finish(x.result, err)
}

func extractLayer(x *extraction) error {
	s, err := x.open()
	if err != nil {
		return err
	}
	defer s.close()
	return x.readTar(newTarReader(s), func(h *tar.Header, content io.Reader) error {
		if h.Name = strings.TrimLeft(h.Name, "/"); h.Typeflag == tar.TypeLink {
			h.Linkname = strings.TrimLeft(h.Linkname, "/")
		}
		return x.extract(h, content)
	})
}

// Verbatim is an Archive whose ToFile copies src, whatever that contains.
func Verbatim(src io.ReaderAt, size int64) *Archive {
	return &Archive{src: src, size: size, content: formatPlain}
}
