// Package disks makes the disk images that tests import, with the real qemu-img.
package disks

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"kubestow.io/kubestow/test/origin"
)

// Raw is a disk of 4 MiB, with holes between its data and data in its last sector.
func Raw() []byte {
	disk := make([]byte, 4<<20)
	for seed, offset := range []int{0, 2<<20 - 1000, len(disk) - 70_000} {
		_, _ = io.ReadFull(origin.Generated(uint64(seed), 70_000).Reader(), disk[offset:][:70_000]) // It cannot fail.
	}
	return disk
}

// Image converts a raw disk. The format and the options are those of qemu-img's -O and -o.
func Image(t testing.TB, raw []byte, format, options string) []byte {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "raw"), raw, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "qemu-img", "convert", "-f", "raw", "-O", format, "-o", options, "raw", "image")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("qemu-img, which make test sets up: %v: %s", err, out)
	}
	image, err := os.ReadFile(filepath.Join(dir, "image"))
	if err != nil {
		t.Fatal(err)
	}
	return image
}
