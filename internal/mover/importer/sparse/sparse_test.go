package sparse

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const size = 4<<20 + 123

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func old(n int) []byte { return bytes.Repeat([]byte{0xff}, n) }

func fileWith(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

func openWriter(t *testing.T, path string) *Writer {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	t.Cleanup(func() { check(t, file.Close()) })
	w, err := NewWriter(file)
	check(t, err)
	return w
}

// writeIslands writes a little data among zeros, in concurrent pieces at odd offsets.
func writeIslands(t *testing.T, w *Writer, seed uint64) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	data := make([]byte, size)
	for range 6 {
		copy(data[random.IntN(size-10_000):], bytes.Repeat([]byte{1}, 1+random.IntN(9000)))
	}
	var writers sync.WaitGroup
	for off := 0; off < size; {
		piece, at := data[off:min(size, off+1+random.IntN(1<<20))], int64(off)
		writers.Go(func() {
			if n, err := w.WriteAt(piece, at); n != len(piece) || err != nil {
				t.Errorf("wrote %d of %d bytes: %v", n, len(piece), err)
			}
		})
		off += len(piece)
	}
	writers.Wait()
	check(t, w.Finish(size))
	check(t, w.file.Sync())
	return data
}

func wantContent(t *testing.T, path string, want []byte) {
	t.Helper()
	got, err := os.ReadFile(path)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("got %d bytes that differ from the %d written", len(got), len(want))
	}
}

func TestFileReadsBackAndHasHoles(t *testing.T) {
	for seed, before := range []int{0, 0, 1, size / 2, size, 2 * size} {
		path := fileWith(t, old(before))
		wantContent(t, path, writeIslands(t, openWriter(t, path), uint64(seed)))
		var stat syscall.Stat_t
		check(t, syscall.Stat(path, &stat))
		if used := stat.Blocks * 512; runtime.GOOS == "linux" && used > size/16 {
			t.Errorf("over %d old bytes, the file takes %d of disk", before, used)
		}
	}
}

func TestDeviceIsReallyZeroed(t *testing.T) {
	const capacity = 5 << 20
	backing := fileWith(t, old(capacity))
	out, err := exec.Command("losetup", "--find", "--show", backing).CombinedOutput()
	if err != nil {
		t.Skipf("BLOCK DEVICES ARE NOT TESTED: a loop device needs Linux and root: %v: %s", err, out)
	}
	device := strings.TrimSpace(string(out))
	t.Cleanup(func() { check(t, exec.Command("losetup", "--detach", device).Run()) })

	w := openWriter(t, device)
	if got, isDevice := w.Capacity(); got != capacity || !isDevice {
		t.Errorf("Capacity() = %d, %t", got, isDevice)
	}
	want := append(writeIslands(t, w, 7), old(capacity-size)...)
	wantContent(t, device, want)
	wantContent(t, backing, want)

	_, err = w.WriteAt(make([]byte, 2), capacity-1)
	for _, err := range []error{err, w.Zero(capacity, 1), w.Finish(capacity + 1)} {
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("past the end: got %v", err)
		}
	}
}

func TestRefusesOtherKindsOfFile(t *testing.T) {
	file, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	check(t, err)
	if _, err := NewWriter(file); err == nil {
		t.Error("a character device was accepted")
	}
	check(t, file.Close())
}
