package main

import (
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// mapInMemory moves the source to a tmpfs, where only the first write to a page changes a file's times, and maps a file of it.
func (r *rig) mapInMemory(size int) []byte {
	dir, err := os.MkdirTemp("/dev/shm", "stow-sync-")
	if err != nil {
		r.Skipf("NOT TESTED: there is no tmpfs: %v", err)
	}
	r.Cleanup(func() { _ = os.RemoveAll(dir) })
	r.src = dir
	r.put(dir+"/app.db", noise(size))
	f, err := os.OpenFile(dir+"/app.db", os.O_RDWR, 0)
	must(r.T, err)
	pages, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(r.T, err)
	must(r.T, f.Close())
	r.Cleanup(func() { _ = unix.Munmap(pages) })
	return pages
}

func TestASnapshotShowsWritesThroughMmap(t *testing.T) {
	r := newRig(t)
	pages := r.mapInMemory(4096)
	r.local()
	for range 3 {
		pages[0]++
		r.send.SnapshotTime = time.Now()
		r.pass()
	}
}

func TestACopyOfAFileThatIsWrittenThroughMmapIsNoPointInTime(t *testing.T) {
	r := newRig(t)
	pages := r.mapInMemory(mib)
	r.local()
	mover := r.startSender()
	for writes := uint64(0); !mover.hasEnded(); writes++ {
		// No value comes twice, or the file could be found as it was copied.
		for i := range 8 {
			pages[i] = byte(writes >> (8 * i))
		}
		time.Sleep(time.Millisecond) // This paces the writer.
	}
	r.wantMixed(mover.result("").Copy, "kept changing")
	r.pass()
}
