package unpack

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/charmap"
)

var formatZip = &format{
	name:     "zip",
	suffixes: []string{".zip", ".zipx"},
	// The others start an empty zip, and one that was to be split but needed only one part.
	detect:  startsWith(zipEntryMagic, zipEndMagic, "PK00"+zipEntryMagic),
	extract: extractZip,
}

// formatZipDocument is a zip that programs open as one file, and so stays whole.
var formatZipDocument = &format{name: "zip document"}

var zipDocumentSuffixes = strings.Fields(`
	.pt .pth .pt2 .ptl .ckpt .pth.tar .pt.tar .torchscript .npz .keras .skops .mar .task .usdz
	.jar .war .ear .aar .apk .aab .ipa .whl .egg .pyz .conda .nupkg .vsix .xpi .appx .msix
	.docx .xlsx .pptx .docm .xlsm .xlsb .pptm .odt .ods .odp .odg .epub .kmz .3mf .cbz`)

const zipEntryMagic = "PK\x03\x04"

// isZipDocument also knows PyTorch's files by their first entry, as they go by any name, such as pytorch_model.bin.
func isZipDocument(name string, head []byte) bool {
	const nameLengthAt, nameAt = 26, 30
	if hasSuffix(name, ".zip") || !hasMagic(head, 0, zipEntryMagic) || len(head) < nameAt {
		return false
	}
	first := head[nameAt:min(len(head), nameAt+int(binary.LittleEndian.Uint16(head[nameLengthAt:])))]
	return hasSuffix(name, zipDocumentSuffixes...) || strings.HasSuffix(string(first), "/data.pkl")
}

const (
	zipEncrypted = 1 << 0
	zipUTF8      = 1 << 11
	zipBzip2     = 12
)

var unreadZipMethods = map[uint16]string{1: "Shrink", 6: "Implode", 9: "Deflate64", 14: "LZMA", 95: "xz", 98: "PPMd"}

func extractZip(x *extraction) error {
	if err := x.decompressToScratch(); err != nil {
		return err
	}
	directory, err := findZipDirectory(x.in, x.in.size)
	if err != nil {
		return damaged("zip", err)
	}
	zstds := zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(maxWindow))
	unread := uint64(directory.start)
	for directory.more() {
		batch, err := directory.next()
		if err != nil {
			return damaged("zip", err)
		}
		batch.RegisterDecompressor(zipBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
		batch.RegisterDecompressor(zstd.ZipMethodWinZip, zstds)
		for _, f := range batch.File {
			if f.CompressedSize64 > unread {
				return fmt.Errorf("%w: the zip's entries overlap, as those of a zip bomb do", ErrBadArchive)
			}
			before := uint64(directory.start) - unread
			unread -= f.CompressedSize64
			reached := func(fraction float64) {
				x.reached((float64(before) + fraction*float64(f.CompressedSize64)) / float64(directory.start))
			}
			name := zipEntryName(&f.FileHeader)
			if err := cmp.Or(x.ctx.Err(), x.extractZipEntry(name, f, reached)); err != nil {
				return fmt.Errorf("zip entry %s: %w", quote(name), err)
			}
		}
	}
	return nil
}

func (x *extraction) extractZipEntry(name string, f *zip.File, reached func(fraction float64)) error {
	if f.Flags&zipEncrypted != 0 {
		return fmt.Errorf("%w: it is encrypted with a password", ErrUnsupported)
	}
	h := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(f.UncompressedSize64), Mode: int64(f.Mode().Perm()), ModTime: f.Modified}
	if h.Size < 0 {
		return damaged("zip", zip.ErrFormat)
	}
	if strings.HasSuffix(name, "/") || f.Mode().IsDir() && h.Size == 0 {
		return x.extract(&tar.Header{Typeflag: tar.TypeDir, Name: name}, nil)
	}
	file, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return fmt.Errorf("%w: its compression method %s is not read; pack it with Deflate, or as a tar", ErrUnsupported, cmp.Or(unreadZipMethods[f.Method], fmt.Sprint(f.Method)))
	} else if err != nil {
		return damaged("zip", err)
	}
	defer func() { _ = file.Close() }()
	content := &decoder{format: "zip", from: &metered{from: file, size: h.Size, reached: reached}}
	// Like unzip, this makes a file of every other type: what zip reads from a pipe is marked as a FIFO.
	if f.Mode().Type() == fs.ModeSymlink {
		target, err := io.ReadAll(io.LimitReader(content, maxPathBytes+1))
		if err != nil {
			return err
		}
		h.Typeflag, h.Linkname, h.Size = tar.TypeSymlink, string(target), 0
	}
	return x.extract(h, content)
}

// metered reports what part of an entry has been read.
type metered struct {
	from        io.Reader
	given, size int64
	reached     func(fraction float64)
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	if m.given += int64(n); n > 0 && m.given <= m.size {
		m.reached(float64(m.given) / float64(m.size))
	}
	return n, err
}

// zipEntryName gives a name from Windows its slashes, and its letters in UTF-8. One from Unix keeps its bytes.
func zipEntryName(h *zip.FileHeader) string {
	const fat, hpfs, ntfs, ntfsInfoZip, vfat = 0, 6, 10, 11, 14
	name := h.Name
	if h.Flags&zipUTF8 == 0 {
		name = cmp.Or(zipUnicodeName(h), name)
	}
	switch h.CreatorVersion >> 8 {
	case fat, hpfs, ntfs, ntfsInfoZip, vfat:
		if !utf8.ValidString(name) {
			name, _ = charmap.CodePage437.NewDecoder().String(name) // Every byte is a letter of it.
		}
		return strings.ReplaceAll(name, `\`, "/")
	}
	return name
}

// zipUnicodeName reads Info-ZIP's extra field: a version, the checksum of the name that it stands for, and the name.
func zipUnicodeName(h *zip.FileHeader) string {
	const unicodePath = 0x7075
	for extra := h.Extra; len(extra) >= 4; {
		tag, end := binary.LittleEndian.Uint16(extra), 4+int(binary.LittleEndian.Uint16(extra[2:]))
		if end > len(extra) {
			break
		}
		if field := extra[4:end]; tag == unicodePath && len(field) > 5 && binary.LittleEndian.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(h.Name)) {
			return string(field[5:])
		}
		extra = extra[end:]
	}
	return ""
}
