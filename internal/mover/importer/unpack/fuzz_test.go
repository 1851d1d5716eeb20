package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"testing"
)

// FuzzParsers gives each input to all that is parsed here and not by a library.
func FuzzParsers(f *testing.F) {
	uninstall(f)
	sector := func(at int, magic string) []byte {
		return slices.Concat(make([]byte, at), []byte(magic), make([]byte, sectorBytes))[:sectorBytes]
	}
	footer := sector(0, vhdMagic)
	footer[vhdTypeAt+3] = vhdFixed
	binary.BigEndian.PutUint64(footer[vhdSizeAt:], 4)
	oldSparse := headerOf(tar.TypeGNUSparse)
	copy(oldSparse[tarMagicAt:], gnuTarMagic)
	copy(oldSparse[tarSizeAt:], "00000000001")
	copy(oldSparse[386:], "00000000002\x0000000000001\x00")
	copy(oldSparse[483:], "00000000007\x00")
	for _, seed := range [][]byte{
		tarOf(entry{reg, "é", "1"}, entry{symlink, "b", "c"}),
		slices.Concat(oldSparse, sector(0, "x"), make([]byte, 2*tarBlock)),
		gunzipped(fixture("huge.tar.gz"))[:6*tarBlock],
		zipOf(zip.FileHeader{Name: `a\b`, Extra: []byte("\x75\x70\x06\x00\x01\x00\x00\x00\x00c")}, zip.FileHeader{Name: "m/data.pkl"}),
		appendZipEnd(nil, 0, 0),
		slices.Concat(sector(0, "KDMV\x01\x00\x00\x00\x03\x00\x00\x00\x01"), []byte("parentCID=ffffffff\ncreateType=\"streamOptimized\"\n")),
		sector(64, "\x7f\x10\xda\xbe\x01\x00\x01\x00\x90\x01\x00\x00\x01"),
		slices.Concat([]byte("disk"), footer),
		footer,
		qcow2Image("v3")[:sectorBytes],
		[]byte(loginPage),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzHeaders(t, data)
		fuzzZip(t, data)
		fuzzTar(t, slices.Clone(data))
	})
}

func fuzzHeaders(t *testing.T, data []byte) {
	format := detect(data)
	if format.compression == nil {
		if _, err := open(t, data, "a.vhd"); err != nil && !isContentError(err) {
			t.Errorf("the error has no class: %v", err)
		}
	}
	if format.image != nil {
		head := append(slices.Clone(data), make([]byte, imageHeadBytes)...)
		if size, err := format.image.check(head); err == nil && (size < 0 || size > maxVirtualSize) {
			t.Errorf("a %s of %d bytes was admitted", format, size)
		}
	}
	disk, err := io.ReadAll(&fixedVHD{in: bufio.NewReaderSize(bytes.NewReader(data), 2*vhdFooterBytes)})
	if is := EndsAsVHD(bytes.NewReader(data), int64(len(data))); is != (err == nil) || is && !bytes.Equal(disk, data[:len(data)-vhdFooterBytes]) {
		t.Errorf("the footer is valid: %t; but reading gave %d bytes and %v", is, len(disk), err)
	}
}

// fuzzZip wants the entries that archive/zip finds in the whole file.
func fuzzZip(t *testing.T, data []byte) {
	d, err := findZipDirectory(bytes.NewReader(data), int64(len(data)))
	var got []*zip.File
	for err == nil && d.more() {
		var batch *zip.Reader
		if batch, err = d.next(); err == nil {
			got = append(got, batch.File...)
		}
	}
	for _, file := range got {
		zipEntryName(&file.FileHeader)
		_, _ = file.DataOffset()
	}
	want, wantErr := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err == nil && wantErr == nil && !slices.EqualFunc(got, want.File, func(a, b *zip.File) bool { return a.Name == b.Name && a.CRC32 == b.CRC32 }) {
		t.Errorf("got %d entries that differ from the %d of archive/zip", len(got), len(want.File))
	}
}

// fuzzTar wants the files that archive/tar reads, for as long as both read any.
func fuzzTar(t *testing.T, data []byte) {
	const most = 1 << 16
	// Else hardly any change would get past a checksum.
	for block := range slices.Chunk(data, tarBlock) {
		if len(block) == tarBlock && hasMagic(block, tarMagicAt, "ustar") {
			copy(block[tarChecksumAt:], fmt.Sprintf("%06o\x00 ", tarChecksum(block)))
		}
	}
	ours, theirs := newTarReader(bytes.NewReader(data)), tar.NewReader(bytes.NewReader(data))
	for {
		h, content, err := ours.next()
		if err != nil || h.Size > most {
			return
		}
		got, err := io.ReadAll(content)
		if err != nil {
			return
		}
		if m := content.sparse; m != nil && len(got) == int(m.data) {
			file := make([]byte, m.size)
			for _, e := range m.extents {
				got = got[copy(file[e.offset:e.offset+e.length], got):]
			}
			got = file
		}
		wantHeader, err := theirs.Next()
		if err != nil {
			return
		}
		if want, err := io.ReadAll(io.LimitReader(theirs, most+1)); err == nil && (h.Name != wantHeader.Name || !bytes.Equal(got, want)) {
			t.Fatalf("got %q with %d bytes, and archive/tar %q with %d", h.Name, len(got), wantHeader.Name, len(want))
		}
	}
}
