package unpack

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"kubestow.io/kubestow/test/disks"
)

func TestOpenTellsWhatComesOut(t *testing.T) {
	for _, c := range []struct {
		name            string
		data            []byte
		formats, output string
	}{
		{"notes", text(), "plain", "notes"},
		{"empty", nil, "plain", "empty"},
		{"zeros", make([]byte, 10240), "plain", "zeros"},
		{"nothing.tar", make([]byte, 10240), "tar", ""},
		{"disk-flat.vmdk", make([]byte, 10240), "plain", "disk-flat.vmdk"},
		{"misnamed.gz", fixture("text.zst"), "zst", "misnamed.gz"},
		{"index.html", []byte(loginPage), "plain", "index.html"},
		{"crawl.gz", gzipped([]byte(loginPage)), "gz", "crawl"},
		{"README.md", []byte("<div>logo</div>"), "plain", "README.md"},
		{"numbers", []byte("0707012345\n"), "plain", "numbers"},
		{"notes.TXT.GZ", fixture("text.gz"), "gz", "notes.TXT"},
		{"download", fixture("text.zst"), "zst", "download"},
		{".xz", fixture("text.xz"), "xz", ".xz"},
		{"...gz", fixture("text.gz"), "gz", "...gz"},
		{"a.xz.gz", gzipped(fixture("text.xz")), "xz.gz", "a"},
		{"debian.qcow2", qcow2Image("v3"), "qcow2", "debian.raw"},
		{"ubuntu.img", qcow2Image("v3"), "qcow2", "ubuntu.img"},
		{"coreos.qcow2.xz", fixture("v3.qcow2.xz"), "qcow2.xz", "coreos.raw"},
		{"a.tgz", fixture("gnu.tar.gz"), "tar.gz", ""},
		{"old", fixture("v7.tar.gz"), "tar.gz", ""},
		{"magic-as-name", tarOf(entry{tar.TypeReg, "P\x2a\x4d\x18", ""}), "tar", ""},
	} {
		a, err := open(t, c.data, c.name)
		check(t, err)
		if a.String() != c.formats || a.IsTree() != (c.output == "") || !a.IsTree() && a.Name() != c.output ||
			a.IsPlain() != (c.formats == "plain") {
			t.Errorf("%s: got %s named %q (tree %t, plain %t), want %s named %q",
				c.name, a, a.Name(), a.IsTree(), a.IsPlain(), c.formats, c.output)
		}
	}
}

const loginPage = "\ufeff\n<!doctype html>\n<html><title>Sign in</title></html>"

func TestWhatIsNotUnpackedIsRefusedByItsCause(t *testing.T) {
	for _, c := range []struct {
		name, data string
		class      error
		text       string
	}{
		{"a.tar.gz", loginPage, ErrBadArchive, "HTML web page"},
		{"a.qcow2", loginPage, ErrBadArchive, "HTML web page"},
		{"a.img", loginPage, ErrBadArchive, "HTML web page"},
		{"uc", loginPage, ErrBadArchive, "HTML web page"},
		{"a.tgz", string(gzipped([]byte(loginPage))), ErrBadArchive, "HTML web page"},
		{"a.zip", `{"error":"quota"}`, ErrBadArchive, `named as zip data, but starts with "{\"error`},
		{"a.vhd", "version https://git-lfs.github.com/spec/v1\n", ErrBadArchive, "git-lfs"},
		{"a.csv.gz", "", ErrBadArchive, "named as gz"},
		{"a.tar.gz", string(fixture("text.gz")), ErrBadArchive, "named as tar"},
		{"a", "7z\xbc\xaf\x27\x1c\x00\x04", ErrUnsupported, "the 7z format"},
		{"a", "Rar!\x1a\x07\x01\x00", ErrUnsupported, "the rar format"},
		{"a", "\x04\x22\x4d\x18\x64", ErrUnsupported, "the lz4 format"},
		{"a", string(gzipped([]byte("070701000\x00"))), ErrUnsupported, "the cpio format"},
		{"a", string(shell(t, ".", "seq 9 | xz --format=lzma")), ErrUnsupported, "the lzma format"},
		{"a.tar.br", "\x1b\x00", ErrUnsupported, "the brotli format"},
	} {
		_, err := open(t, []byte(c.data), c.name)
		wantError(t, err, c.class, c.text)
	}
}

var compressed = []string{"text.bz2", "text.gz", "text.xz", "blocks.xz", "x86.xz", "text.zst", "nocheck.zst", "pzstd.zst"}

func TestDecompresses(t *testing.T) { withEachDecoder(t, testDecompresses) }

func testDecompresses(t *testing.T) {
	for _, name := range append([]string{"level9.xz", "long26.zst"}, compressed...) {
		t.Run(name, func(t *testing.T) {
			data := fixture(name)
			wantFile(t, data, text())
			wantFile(t, gzipped(data), text())
			wantFile(t, slices.Concat(data, data), slices.Concat(text(), text()))
		})
	}
	wantFile(t, text(), text())
	wantFile(t, gzipped(nil), nil)
	wantFile(t, slices.Concat(gzipped(nil), fixture("text.gz")), text())
	for _, padded := range []string{"text.gz", "text.xz"} {
		wantFile(t, append(fixture(padded), make([]byte, 10240)...), text())
	}
}

func TestProgramsReadEveryFilterAndWindow(t *testing.T) {
	for _, compress := range []string{"zstd --long=31", "xz --arm64 --lzma2", "xz --delta --x86 --lzma2", "xz --lzma2=preset=0,dict=192MiB"} {
		data := shell(t, ".", "seq 300 | "+compress)
		wantFile(t, data, text())
		// It is not only the first frame or stream that counts.
		wantFile(t, slices.Concat(shell(t, ".", "seq 300 | "+strings.Fields(compress)[0]), data), slices.Concat(text(), text()))
	}
	// The window is twice the limit.
	_, err := open(t, []byte("\x28\xb5\x2f\xfd\x00\xb0\x01\x00\x00"), "out")
	wantError(t, err, ErrUnsupported, "too much memory")
}

func TestCutOrExtendedStreamsFail(t *testing.T) { withEachDecoder(t, testCutOrExtendedStreamsFail) }

func testCutOrExtendedStreamsFail(t *testing.T) {
	for _, name := range compressed {
		t.Run(name, func(t *testing.T) {
			dir, data := t.TempDir(), fixture(name)
			wantBad := func(what string, n int, data []byte) {
				if _, err := unpackInto(t, dir, data, unlimited); !errors.Is(err, ErrBadArchive) {
					t.Errorf("%s %d bytes: got %v", what, n, err)
				}
			}
			for n := 1; n < len(data); n++ {
				// pzstd's first frame is a whole one that contains nothing.
				if n > 13 && n < len(data)-9 && n%64 != 0 || name == "pzstd.zst" && n == 12 {
					continue
				}
				if detect(data[:n]) != formatPlain {
					wantBad("cut to", n, data[:n])
				}
				if n < 14 && n%4 == 1 {
					wantBad("second member cut to", n, slices.Concat(data, data[:n]))
					wantBad("garbage of", n, slices.Concat(data, bytes.Repeat([]byte("x"), n)))
				}
			}
		})
	}
}

func TestLimitsOfTheLibraries(t *testing.T) {
	uninstall(t)
	for want, data := range map[string][]byte{
		"xz dictionary is larger than 64 MiB, which only the program xz": fixture("dict96.xz"),
		"zstd window is larger than 64 MiB":                              fixture("long27.zst"),
		"compressed more than 2 times":                                   gzipped(gzipped(gzipped(text()))),
	} {
		_, err := open(t, data, "out")
		wantError(t, err, ErrUnsupported, want)
	}
	_, err := unpackInto(t, t.TempDir(), slices.Concat(fixture("text.xz"), fixture("dict96.xz")), unlimited)
	wantError(t, err, ErrUnsupported, "xz dictionary")

	var nested bytes.Buffer
	w := must(zstd.NewWriter(&nested))
	must(w.Write(fixture("level9.xz")))
	check(t, w.Close())
	_, err = open(t, nested.Bytes(), "out")
	wantError(t, err, ErrUnsupported, "xz dictionary is larger than 8 MiB")
}

func TestBudgetIsExact(t *testing.T) {
	disk := int64(len(gunzipped(fixture("disk.raw.gz"))))
	for name, c := range map[string]struct {
		data  []byte
		needs int64
	}{
		"plain":              {text(), int64(len(text()))},
		"zeros count":        {fixture("disk.raw.gz"), disk},
		"virtual size":       {qcow2Image("v3"), disk},
		"scratch counts":     {fixture("v3.qcow2.xz"), disk + int64(len(qcow2Image("v3")))},
		"entries and parent": {tarOf(entry{tar.TypeReg, "d/a", ""}, entry{tar.TypeReg, "d/b", strings.Repeat("x", 5000)}), 2*4096 + 5000},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := unpackInto(t, t.TempDir(), c.data, Options{Budget: c.needs})
			check(t, err)
			_, err = unpackInto(t, t.TempDir(), c.data, Options{Budget: c.needs - 1})
			wantError(t, err, ErrTooLarge, "the size limit leaves")
		})
	}
}

func TestBombsStopAtTheBudget(t *testing.T) {
	const budget = 3 << 20
	// Each is 2 GiB.
	endless := func(b byte) []byte { return bytes.Repeat(gzipped(bytes.Repeat([]byte{b}, 1<<20)), 2000) }
	for name, data := range map[string][]byte{
		"gzip":         endless('x'),
		"sparse entry": fixture("huge.tar.gz"),
		"tar padding":  slices.Concat(gzipped(tarOf(entry{tar.TypeReg, "a", ""})), endless(0)),
		"qcow2":        qcow2Image("huge"),
		"qcow2.xz":     fixture("huge.qcow2.xz"),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			var read int64
			_, err := unpackInto(t, dir, data, Options{Budget: budget, Progress: func(done int64) { read = done }})
			wantError(t, err, ErrTooLarge, "3145728")
			if read > 2*readAhead && !strings.HasSuffix(name, ".xz") {
				t.Errorf("read %d bytes before stopping", read)
			}
			for _, e := range must(os.ReadDir(dir)) {
				if size := must(e.Info()).Size(); size > budget {
					t.Errorf("%s has %d bytes", e.Name(), size)
				}
			}
		})
	}
}

func TestCancellingStopsEvenInHoles(t *testing.T) {
	for _, name := range []string{"huge.tar.gz", "huge.qcow2.xz", "disk.raw.gz"} {
		ctx, cancel := context.WithCancel(t.Context())
		a := must(open(t, fixture(name), "out"))
		root := must(os.OpenRoot(t.TempDir()))
		_, err := a.into(ctx, root, Options{Budget: Unlimited, Progress: func(int64) { cancel() }})
		if !errors.Is(err, context.Canceled) || errors.Is(err, ErrBadArchive) {
			t.Errorf("%s: got %v", name, err)
		}
		cancel()
		check(t, root.Close())
	}
}

func TestProgressRisesToTheSourceSize(t *testing.T) {
	noise := make([]byte, 1<<20)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	for _, data := range [][]byte{gzipped(noise), tarOf(entry{tar.TypeReg, "a", string(noise)}), qcow2Image("v3"), fixture("v3.qcow2.xz"),
		shell(t, ".", "seq 200000 | zip -q - - | cat"), disks.Image(t, disks.Raw(), "vdi", "static=off")} {
		var seen []int64
		_, err := unpackInto(t, t.TempDir(), data, Options{Budget: Unlimited, Progress: func(done int64) { seen = append(seen, done) }})
		check(t, err)
		if !slices.IsSorted(seen) || seen[len(seen)-1] != int64(len(data)) || len(slices.Compact(slices.Clone(seen))) < 3 {
			t.Errorf("got %v for %d bytes", seen, len(data))
		}
	}
}

type failingDisk struct {
	io.ReaderAt
	from int64
}

func (d failingDisk) ReadAt(p []byte, off int64) (int, error) {
	if off >= d.from {
		return 0, syscall.EIO
	}
	return d.ReaderAt.ReadAt(p, off)
}

func TestDiskErrorsAreNotBlamedOnTheArchive(t *testing.T) {
	for _, data := range [][]byte{bytes.Repeat(fixture("text.xz"), 1000), qcow2Image("v3"), tarOf(entry{tar.TypeReg, "a", strings.Repeat("x", 1<<18)})} {
		a := must(Open(t.Context(), failingDisk{bytes.NewReader(data), readAhead}, int64(len(data)), "out"))
		root := must(os.OpenRoot(t.TempDir()))
		if _, err := a.into(t.Context(), root, unlimited); !errors.Is(err, syscall.EIO) || errors.Is(err, ErrBadArchive) {
			t.Errorf("%s: got %v", a, err)
		}
		check(t, root.Close())
	}
}

func TestToFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	toFile := func(data []byte) error {
		check(t, os.WriteFile(path, bytes.Repeat([]byte("old"), 2<<20), 0o600))
		out := must(os.OpenFile(path, os.O_WRONLY, 0))
		_, err := must(open(t, data, "in")).ToFile(t.Context(), out, unlimited)
		return errors.Join(err, out.Close())
	}
	for _, data := range [][]byte{fixture("disk.raw.gz"), qcow2Image("v3")} {
		check(t, toFile(data))
		if !bytes.Equal(must(os.ReadFile(path)), gunzipped(fixture("disk.raw.gz"))) {
			t.Error("old data shows through")
		}
	}
	wantError(t, toFile(fixture("gnu.tar.gz")), ErrUnsupported, "unpacks into a directory")
	wantError(t, toFile(fixture("v3.qcow2.xz")), ErrUnsupported, "needs scratch space")
}

func TestDamageGivesAClassifiedErrorOrOutput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, data := range [][]byte{qcow2Image("cluster-512"), qcow2Image("zstd"), qcow2Image("subclusters"), gunzipped(fixture("gnu.tar.gz")), fixture("pax.tar.zst")} {
		var used []int
		for i, b := range data {
			if b != 0 || i < 112 {
				used = append(used, i)
			}
		}
		for round := range 16 {
			broken := slices.Clone(data)
			// Every other change falls in the header.
			at := used[random.IntN([]int{112, len(used)}[round%2])]
			broken[at] ^= 1 << random.IntN(8)
			_, err := unpackInto(t, t.TempDir(), broken, Options{Budget: 16 << 20})
			if err != nil && !errors.Is(err, ErrBadArchive) && !errors.Is(err, ErrUnsupported) && !errors.Is(err, ErrTooLarge) {
				t.Errorf("%s with byte %d changed: %v", detect(data), at, err)
			}
		}
	}
}
