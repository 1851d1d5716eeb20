package download

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

const (
	smallObjectSize = 16 << 10
	perDirectory    = 1000
)

// A Workload is something on the server, and the files that downloading it must give.
type Workload struct {
	// Bytes is the size of those files together.
	Bytes int64

	server, url, key string
	// sha256 is empty for a prefix.
	sha256 string
	// image and sums are a model's: its name in a registry, and a line with the SHA-256 and the name of each shard.
	image, sums string
	unpack      bool
	files       map[string]origin.Object
}

// Object serves one object over HTTP.
func (r *Rig) Object(size int64) Workload {
	object := origin.Generated(1, size)
	w := r.serve("object", object)
	w.Bytes, w.files = size, map[string]origin.Object{w.key: object}
	return w
}

func (r *Rig) serve(key string, object origin.Object) Workload {
	return Workload{server: r.server.URL, url: r.server.Put(key, object), key: key, sha256: strings.TrimPrefix(object.Checksum(), "sha256:")}
}

// Prefix serves small objects over S3, each with its MD5 as its ETag.
func (r *Rig) Prefix(count int) Workload {
	const prefix, stride = "set/", 8
	w := Workload{server: r.server.URL, key: origin.Bucket + "/" + prefix, Bytes: int64(count) * smallObjectSize, files: map[string]origin.Object{}}
	w.url = "s3://" + w.key
	// Overlapping windows on one buffer all differ, and cost the server nothing to make.
	noise, _ := io.ReadAll(origin.Generated(2, int64(count*stride+smallObjectSize)).Reader()) // It cannot fail.
	for i := range count {
		object := origin.Bytes(noise[i*stride:][:smallObjectSize])
		w.files[smallName(i)] = object
		r.server.Put(prefix+smallName(i), object)
	}
	return w
}

func smallName(i int) string { return fmt.Sprintf("%03d/%06d.bin", i/perDirectory, i) }

// Archive serves a tar of small files, compressed by a command that filters its input.
func (r *Rig) Archive(ctx context.Context, count int, compressor ...string) (Workload, error) {
	files := map[string]origin.Object{}
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	for i := range count {
		content := bytes.Repeat(fmt.Appendf(nil, "%15d\n", i), smallObjectSize/16)
		files[smallName(i)] = origin.Bytes(content)
		if err := archive.WriteHeader(&tar.Header{Name: smallName(i), Size: smallObjectSize}); err != nil {
			return Workload{}, err
		}
		if _, err := archive.Write(content); err != nil {
			return Workload{}, err
		}
	}
	if err := archive.Close(); err != nil {
		return Workload{}, err
	}
	cmd := exec.CommandContext(ctx, compressor[0], compressor[1:]...)
	cmd.Stdin = &plain
	packed, err := cmd.Output()
	if err != nil {
		return Workload{}, fmt.Errorf("%s: %w", compressor[0], err)
	}
	w := r.serve("archive", origin.Bytes(packed))
	w.Bytes, w.files, w.unpack = int64(count)*smallObjectSize, files, true
	return w, nil
}

// verify compares every byte under dir with what was served.
func (w Workload) verify(ctx context.Context, dir string) error {
	got, want := make([]byte, 1<<20), make([]byte, 1<<20)
	found := 0
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		// The mover keeps a record of the import beside the data.
		if err != nil || entry.IsDir() || strings.HasPrefix(name, moverapi.StateDir+"/") {
			return err
		}
		object, ok := w.files[name]
		if !ok {
			return fmt.Errorf("it wrote %s, which was not served", name)
		}
		found++
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(compare(ctx, file, object.Reader(), got, want), file.Close())
	})
	if err == nil && found != len(w.files) {
		return fmt.Errorf("it wrote %d of %d files", found, len(w.files))
	}
	return err
}

func compare(ctx context.Context, file *os.File, served io.Reader, got, want []byte) error {
	for ctx.Err() == nil {
		n, err := io.ReadFull(file, got)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		m, _ := io.ReadFull(served, want) // It is in memory, and can only end.
		if !bytes.Equal(got[:n], want[:m]) {
			return fmt.Errorf("%s differs from what was served", file.Name())
		}
		if n < len(got) {
			return nil
		}
	}
	return ctx.Err()
}
