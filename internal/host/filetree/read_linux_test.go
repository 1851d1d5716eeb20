package filetree

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func cachedPages(t *testing.T, f *os.File, size int) (cached int) {
	mapped, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	must(t, err)
	pages := make([]byte, size/os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(size), uintptr(unsafe.Pointer(&pages[0]))); errno != 0 {
		t.Fatal(errno)
	}
	must(t, unix.Munmap(mapped))
	for _, page := range pages {
		cached += int(page & 1)
	}
	return cached
}

func blocksRead(t *testing.T) int64 {
	var usage unix.Rusage
	must(t, unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return int64(usage.Inblock) //nolint:unconvert // Its type differs between architectures.
}

func TestReadGoesToTheDiskAndLeavesTheCache(t *testing.T) {
	const size = 4 << 20
	root := tempRoot(t)
	must(t, root.WriteFile("file", make([]byte, size), 0o600))
	f, err := root.Open("file")
	must(t, err, f.Sync(), unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED))
	defer func() { _ = f.Close() }()
	if cachedPages(t, f, size) > 0 {
		t.Skip("NOT TESTED: $TMPDIR is not on a disk")
	}
	readAll(t, root, "file", 0)
	if cached := cachedPages(t, f, size); cached > 0 {
		t.Errorf("it put %d pages in the cache", cached)
	}

	_, err = root.ReadFile("file")
	must(t, err)
	before := blocksRead(t)
	readAll(t, root, "file", 0)
	if read := (blocksRead(t) - before) * 512; read < size {
		t.Errorf("it read %d bytes of a cached file from the disk, want %d", read, size)
	}
	if cachedPages(t, f, size) == 0 {
		t.Error("it dropped the file from the cache")
	}
}
