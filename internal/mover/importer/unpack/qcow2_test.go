package unpack

import (
	"os"
	"runtime"
	"syscall"
	"testing"
)

// wantSparse checks on Linux alone, as APFS fills small holes.
func wantSparse(t *testing.T, path string) {
	t.Helper()
	if used := must(os.Stat(path)).Sys().(*syscall.Stat_t).Blocks * 512; runtime.GOOS == "linux" && used > 256<<10 {
		t.Errorf("%s takes %d bytes of disk", path, used)
	}
}

func TestConvertsQcow2(t *testing.T) {
	disk := gunzipped(fixture("disk.raw.gz"))
	for _, name := range []string{"v2", "v3", "deflate", "deflate-2m", "zstd", "cluster-512", "subclusters", "preallocated", "snapshot"} {
		t.Run(name, func(t *testing.T) {
			wantSparse(t, wantFile(t, qcow2Image(name), disk))
		})
	}
	wantSparse(t, wantFile(t, fixture("v3.qcow2.xz"), disk))
	wantFile(t, qcow2Image("empty"), nil)
}

func TestOpenRefusesQcow2ByItsHeader(t *testing.T) {
	with := func(off int, b byte) []byte {
		image := qcow2Image("v3")
		image[off] = b
		return image
	}
	for _, c := range []struct {
		data  []byte
		class error
		text  string
	}{
		{qcow2Image("backed"), ErrUnsupported, "has a backing file"},
		{fixture("backed.qcow2.xz"), ErrUnsupported, "has a backing file"},
		{qcow2Image("external"), ErrUnsupported, "external data file"},
		{qcow2Image("encrypted"), ErrUnsupported, "is encrypted"},
		{with(7, 1), ErrUnsupported, "qcow version 1"},
		{with(23, 40), ErrBadArchive, "clusters of 2^40 bytes"},
		{with(24, 0x80), ErrUnsupported, "the limit is 64 TiB"},
		{with(36, 0x7f), ErrUnsupported, "L1 table"},
		{with(79, 2), ErrBadArchive, "marked corrupt"},
		{with(78, 1), ErrUnsupported, "unknown features (0x100)"},
		{qcow2Image("v3")[:80], ErrBadArchive, "cut short"},
	} {
		_, err := open(t, c.data, "disk")
		wantError(t, err, c.class, c.text)
	}
}

func TestCutQcow2Fails(t *testing.T) {
	for _, name := range []string{"v3", "deflate", "zstd", "subclusters"} {
		image := qcow2Image(name)
		// Up to the first cluster of data, which follows five of metadata.
		for n := 1 << 15; n <= 5<<16+100; n += 1<<15 + 10 {
			_, err := unpackInto(t, t.TempDir(), image[:n], unlimited)
			wantError(t, err, ErrBadArchive, "qcow2")
		}
	}
}
