package unpack

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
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
	j := newJob(ctx, a, opts)
	return j.finish(extractLayer(j, dir))
}

func extractLayer(j *job, dir *os.Root) (Result, error) {
	s, err := j.open()
	if err != nil {
		return Result{}, err
	}
	defer s.close()
	x := &extraction{job: j, headers: headerGuard{from: s, credit: maxHeaderBytes}, entriesLeft: maxEntries}
	x.tree = &tree{top: dir, admit: func() error { return x.admit(0) }}
	defer x.tree.close()
	for entries := tar.NewReader(&x.headers); ; {
		if err := j.ctx.Err(); err != nil {
			return Result{}, err
		}
		x.headers.inContent = false
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return x.result, nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return Result{}, damaged("tar", err)
		}
		x.headers.inContent = true
		if h.Name = strings.TrimLeft(h.Name, "/"); h.Typeflag == tar.TypeLink {
			h.Linkname = strings.TrimLeft(h.Linkname, "/")
		}
		if err := x.extract(h, &decoder{format: "tar", from: entries}); err != nil {
			return Result{}, fmt.Errorf("tar entry %s: %w", quote(h.Name), err)
		}
	}
}

// Verbatim is an Archive whose ToFile copies src, whatever that contains.
func Verbatim(src io.ReaderAt, size int64) *Archive {
	return &Archive{src: src, size: size, content: formatPlain}
}
