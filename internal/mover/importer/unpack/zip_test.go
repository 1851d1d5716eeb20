package unpack

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// zipOf gives each file the content "x", and each directory none.
func zipOf(headers ...zip.FileHeader) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, h := range headers {
		var data []byte
		if !strings.HasSuffix(h.Name, "/") && !strings.HasSuffix(h.Name, `\`) {
			data = []byte("x")
		}
		h.CRC32, h.CompressedSize64, h.UncompressedSize64 = crc32.ChecksumIEEE(data), uint64(len(data)), uint64(len(data))
		must(must(w.CreateRaw(&h)).Write(data))
	}
	must(0, w.Close())
	return b.Bytes()
}

func TestZipsGiveWhatUnzipGives(t *testing.T) {
	tree := t.TempDir()
	shell(t, tree, `mkdir -p d/empty; seq 30000 >d/rows; : >nothing; echo run >run; chmod 755 run; ln -s d/rows link; echo 1 >é; echo 2 >'back\slash'`)
	for name, pack := range map[string]string{
		"deflated":         `zip -qry "$out" .`,
		"stored":           `zip -qry0 "$out" .`,
		"bzip2":            `zip -qry -Z bzip2 "$out" .`,
		"zip64":            `zip -qry -fz "$out" .`,
		"data descriptors": `zip -qr - . | cat >"$out"`,
		"from a pipe":      `seq 9 | zip -q "$out" -`,
		"with a comment":   `echo comment | zip -qryz "$out" .`,
	} {
		t.Run(name, func(t *testing.T) {
			archive, want := filepath.Join(t.TempDir(), "a.zip"), t.TempDir()
			shell(t, tree, "out="+archive+"; "+pack)
			shell(t, want, "unzip -q "+archive+"; chmod -R u=rwX,go=rX .")
			for _, data := range [][]byte{must(os.ReadFile(archive)), shell(t, want, "gzip <"+archive)} {
				got := t.TempDir()
				_, err := unpackInto(t, got, data, unlimited)
				check(t, err)
				if diff := cmp.Diff(listing(t, want), listing(t, got)); diff != "" {
					t.Error(diff)
				}
				shell(t, want, "diff -r . "+got)
			}
		})
	}
}

func TestZipNames(t *testing.T) {
	const unix = 3 << 8
	unicodePath := slices.Concat([]byte("\x75\x70\x08\x00\x01"), binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte("\x93\xfa"))), []byte("日"))
	dir := t.TempDir()
	_, err := unpackInto(t, dir, zipOf(
		zip.FileHeader{Name: `d\`}, zip.FileHeader{Name: `d\a`}, zip.FileHeader{Name: "caf\x82"}, zip.FileHeader{Name: "ü"},
		zip.FileHeader{Name: "\x93\xfa", Extra: unicodePath}, zip.FileHeader{Name: `u\v`, CreatorVersion: unix},
	), unlimited)
	check(t, err)
	if diff := cmp.Diff([]string{"café", "d", "d/a", `u\v`, "ü", "日"}, slices.Sorted(maps.Keys(listing(t, dir)))); diff != "" {
		t.Error(diff)
	}
}

func TestZipDirectoryIsReadInParts(t *testing.T) {
	// That is also more than a zip without zip64 can count.
	headers := make([]zip.FileHeader, 66_000)
	for i := range headers {
		headers[i].Name = fmt.Sprint(i)
	}
	data := zipOf(headers...)
	seen := 0
	for d := must(findZipDirectory(bytes.NewReader(data), int64(len(data)))); d.more(); {
		batch := must(d.next())
		if len(batch.File) > 6000 || batch.File[0].Name != fmt.Sprint(seen) {
			t.Fatalf("after %d entries came %d, from %s", seen, len(batch.File), batch.File[0].Name)
		}
		seen += len(batch.File)
	}
	if seen != len(headers) {
		t.Errorf("got %d of %d entries", seen, len(headers))
	}
}

func TestZipsThatAreRefused(t *testing.T) {
	dir := t.TempDir()
	whole := shell(t, dir, "seq 30000 >rows; zip -q0 a.zip rows; cat a.zip")
	flipped := slices.Clone(whole)
	flipped[1000]++
	directory := bytes.Index(whole, []byte("PK\x01\x02"))
	record := whole[directory:bytes.LastIndex(whole, []byte(zipEndMagic))]
	for _, c := range []struct {
		data  []byte
		class error
		text  string
	}{
		{whole[:len(whole)/2], ErrBadArchive, "cut short"},
		{whole[:len(whole)-1], ErrBadArchive, "cut short"},
		{flipped, ErrBadArchive, "checksum"},
		{slices.Concat(whole, whole), ErrBadArchive, "not where its end says"},
		{slices.Concat(whole[:directory], appendZipEnd(slices.Concat(record, record), uint64(directory), 2)), ErrBadArchive, "overlap"},
		{zipOf(zip.FileHeader{Name: `..\a`}), ErrBadArchive, `contains ".."`},
		{zipOf(zip.FileHeader{Name: "a\x00b"}), ErrBadArchive, "NUL"},
		{zipOf(zip.FileHeader{Name: "a", Method: 9}), ErrUnsupported, "Deflate64"},
		{shell(t, dir, "zip -q -P secret - rows"), ErrUnsupported, "encrypted"},
		{shell(t, dir, "zip -q0 -s 64k split.zip rows; cat split.z01"), ErrUnsupported, "split zip"},
	} {
		_, err := unpackInto(t, t.TempDir(), c.data, unlimited)
		wantError(t, err, c.class, c.text)
	}
	_, err := unpackInto(t, t.TempDir(), whole, Options{Budget: 100_000})
	wantError(t, err, ErrTooLarge, "size limit")
}

func TestZipsThatProgramsOpenStayWhole(t *testing.T) {
	plain, torch := zipOf(zip.FileHeader{Name: "a"}), zipOf(zip.FileHeader{Name: "archive/data.pkl"})
	for _, c := range []struct {
		name  string
		data  []byte
		whole bool
	}{
		{"a.npz", plain, true}, {"a.JAR", plain, true}, {"best.pth.tar", torch, true}, {"pytorch_model.bin", torch, true},
		{"a.zip", torch, false}, {"download", plain, false}, {"v1.2.3", plain, false}, {"empty", zipOf(), false},
	} {
		if a := must(open(t, c.data, c.name)); a.IsPlain() != c.whole || a.IsTree() == c.whole {
			t.Errorf("%s is taken for %s", c.name, a)
		}
	}
}
