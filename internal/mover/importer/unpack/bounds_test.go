package unpack

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// bomb is a zstd file that contains head, and then 4 GiB of unit.
func bomb(head, unit []byte) []byte {
	encoder := must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)))
	frame := encoder.EncodeAll(bytes.Repeat(unit, max(1, 512<<10/len(unit))), nil)
	return slices.Concat(encoder.EncodeAll(head, nil), bytes.Repeat(frame, 8<<10))
}

// headerOf is the header of an entry with no content, of a type that archive/tar does not write.
func headerOf(kind byte) []byte {
	h := tarOf(entry{tar.TypeReg, "name", ""})[:tarBlock]
	h[156] = kind
	copy(h[148:156], "        ")
	sum := 0
	for _, b := range h {
		sum += int(b)
	}
	copy(h[148:], fmt.Sprintf("%06o\x00", sum))
	return h
}

func TestEndlessHeadersAreRefused(t *testing.T) {
	for name, unit := range map[string][]byte{
		"pax":            headerOf(tar.TypeXHeader),
		"global pax":     headerOf(tar.TypeXGlobalHeader),
		"long name":      headerOf(tar.TypeGNULongName),
		"long link":      headerOf(tar.TypeGNULongLink),
		"volume label":   headerOf(typeVolumeLabel),
		"empty archives": slices.Concat(headerOf(tar.TypeXHeader), make([]byte, 2*tarBlock)),
		"rare entries":   slices.Concat(bytes.Repeat(headerOf(tar.TypeXHeader), 2048), headerOf(tar.TypeFifo)),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := unpackInto(t, t.TempDir(), bomb(nil, unit), unlimited)
			wantError(t, err, ErrUnsupported, "more than 8 MiB of pax headers or long names")
		})
	}
}

func TestPaddingIsChargedAcrossArchives(t *testing.T) {
	unit := slices.Concat(tarOf(entry{tar.TypeDir, "d/", ""}), make([]byte, freePadding/2))
	_, err := unpackInto(t, t.TempDir(), slices.Repeat(unit, 16), Options{Budget: 4 << 20})
	wantError(t, err, ErrTooLarge, "size limit")
}

func TestLongHeadersOfRealEntriesAreRead(t *testing.T) {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	const entries = 2 * maxHeaderBytes / (60 << 10)
	for i := range entries {
		check(t, w.WriteHeader(&tar.Header{Name: fmt.Sprint(i), PAXRecords: map[string]string{"SCHILY.xattr.user.a": strings.Repeat("x", 60<<10)}}))
	}
	check(t, w.WriteHeader(&tar.Header{Typeflag: typeDumpDir, Name: "dump/", Size: 2 * maxHeaderBytes}))
	must(w.Write(make([]byte, 2*maxHeaderBytes)))
	check(t, w.Close())
	result, err := unpackInto(t, t.TempDir(), b.Bytes(), unlimited)
	if err != nil || result.Files != entries {
		t.Errorf("got %+v, %v; want %d files", result, err, entries)
	}
}

const (
	emptyXzStream  = "\xfd7zXZ\x00\x00\x01\x69\x22\xde\x36\x00\x00\x00\x00\x1c\xdf\x44\x21\x90\x42\x99\x0d\x01\x00\x00\x00\x00\x01YZ"
	emptyZstdFrame = "\x28\xb5\x2f\xfd\x20\x00\x01\x00\x00"
	skippableFrame = "\x50\x2a\x4d\x18\x04\x00\x00\x00skip"
)

func TestInnerLayersThatHoldNothingAreRefused(t *testing.T) {
	defer func(before int64) { freeInnerBytes = before }(freeInnerBytes)
	freeInnerBytes = 256 << 10
	for name, c := range map[string]struct{ head, unit []byte }{
		"empty gzip members":    {nil, gzipped(nil)},
		"after real data":       {gzipped(text()), gzipped(nil)},
		"members of one byte":   {nil, gzipped([]byte("x"))},
		"empty deflate blocks":  {gzipped(nil)[:10], []byte("\x00\x00\x00\xff\xff")},
		"gzip padding":          {gzipped(text()), []byte{0}},
		"empty zstd frames":     {nil, []byte(emptyZstdFrame)},
		"skippable zstd frames": {nil, []byte(skippableFrame)},
		"empty xz streams":      {nil, []byte(emptyXzStream)},
		"xz padding":            {[]byte(emptyXzStream), []byte{0}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := unpackInto(t, t.TempDir(), bomb(c.head, c.unit), unlimited)
			wantError(t, err, ErrUnsupported, "as empty members or padding do")
		})
	}
}

// cancelling ends a context at the first read.
type cancelling struct {
	io.ReaderAt
	cancel context.CancelFunc
}

func (c *cancelling) ReadAt(p []byte, off int64) (int, error) {
	c.cancel()
	return c.ReaderAt.ReadAt(p, off)
}

// One read of the file is enough to pass a limit, so only the context can be the cause here.
func TestCancellingIsNoticedBetweenReadsOfTheFile(t *testing.T) {
	data := bomb(gzipped(text()), gzipped(nil))
	src := &cancelling{bytes.NewReader(data), func() {}}
	a := must(Open(t.Context(), src, int64(len(data)), "out"))
	var ctx context.Context
	ctx, src.cancel = context.WithCancel(t.Context())
	out := must(os.Create(filepath.Join(t.TempDir(), "out")))
	defer func() { check(t, out.Close()) }()
	if _, err := a.ToFile(ctx, out, unlimited); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
