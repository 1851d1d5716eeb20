package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"kubestow.io/kubestow/internal/mover/importer/sparse"
	"kubestow.io/kubestow/test/origin"
)

// QemuImg is the peer for a disk. It checks the download while it converts it.
var QemuImg = script("curl-qemu-img", `image=$OUT/$KEY; curl -fsS -o "$image" "$URL"
	<"$image" `+matches+` &
	qemu-img convert -f "${KEY##*.}" -O raw "$image" "$OUT/disk.raw"
	wait $!; rm "$image"; sync "$OUT/disk.raw" "$OUT"`)

// Disk serves a compressed image, in a format and with options of qemu-img. The caller frees its room with remove.
func (r *Rig) Disk(ctx context.Context, size int64, format, options string) (w Workload, remove func() error, err error) {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return w, nil, err
	}
	disk := origin.Of(systemDisk(program), size)
	w = Workload{Bytes: size}
	raw, image := filepath.Join(r.dir, "disk.raw"), filepath.Join(r.dir, "disk."+format)
	// Once open, the image needs no name.
	defer func() { err = errors.Join(err, os.RemoveAll(raw), os.RemoveAll(image)) }()
	if err := errors.Join(checkRoom(r.dir, w), writeSparse(raw, disk)); err != nil {
		return w, nil, err
	}
	if out, err := exec.CommandContext(ctx, "qemu-img", "convert", "-c", "-f", "raw", "-O", format, "-o", options, raw, image).CombinedOutput(); err != nil {
		return w, nil, fmt.Errorf("qemu-img: %w: %s", err, out)
	}
	file, err := os.Open(image)
	if err != nil {
		return w, nil, err
	}
	length, err := file.Seek(0, io.SeekEnd)
	w = r.serve(filepath.Base(image), origin.Of(file, length))
	w.Bytes, w.files, w.unpack = size, map[string]origin.Object{"disk.raw": disk}, true
	return w, file.Close, err
}

func writeSparse(path string, content origin.Object) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, err := sparse.NewWriter(file)
	if err == nil {
		_, err = io.Copy(io.NewOffsetWriter(out, 0), content.Reader())
		err = errors.Join(err, out.Finish(content.Size()))
	}
	return errors.Join(err, file.Close())
}

// A systemDisk repeats a program and as much free space, and so compresses like an installed system.
type systemDisk []byte

func (d systemDisk) ReadAt(p []byte, offset int64) (int, error) {
	length := int64(len(d))
	for rest := p; len(rest) > 0; {
		n := min(int64(len(rest)), length-offset%length)
		if offset/length%2 == 0 {
			copy(rest[:n], d[offset%length:])
		} else {
			clear(rest[:n])
		}
		rest, offset = rest[n:], offset+n
	}
	return len(p), nil
}
