package unpack

import (
	"bytes"
	"strconv"
	"strings"
)

type format string

const (
	formatPlain format = "plain"
	formatGzip  format = "gz"
	formatZstd  format = "zst"
	formatXz    format = "xz"
	formatTar   format = "tar"
	formatQcow2 format = "qcow2"
)

const tarBlock = 512

func (f format) isCompression() bool { return f == formatGzip || f == formatZstd || f == formatXz }

// detect names the format that starts with head, which is a tar block long unless the data is shorter.
func detect(head []byte) format {
	at := func(off int, magic string) bool {
		return len(head) >= off && bytes.HasPrefix(head[off:], []byte(magic))
	}
	switch {
	// First, as a tar starts with a file name, which can look like anything.
	case hasTarChecksum(head):
		return formatTar
	case at(0, "\x1f\x8b\x08"):
		return formatGzip
	// The second form is a skippable frame, with which pzstd starts.
	case at(0, "\x28\xb5\x2f\xfd"), at(1, "\x2a\x4d\x18") && head[0]&0xf0 == 0x50:
		return formatZstd
	case at(0, "\xfd7zXZ\x00"):
		return formatXz
	case at(0, "QFI\xfb"):
		return formatQcow2
	// A damaged tar must fail, and not pass for plain content.
	case at(257, "ustar\x0000"), at(257, "ustar  \x00"):
		return formatTar
	}
	return formatPlain
}

// hasTarChecksum also recognises the oldest tar format, which has no magic.
func hasTarChecksum(head []byte) bool {
	const from, to = 148, 156
	if len(head) < tarBlock || bytes.IndexByte(head[:tarBlock], 0) < 0 {
		return false
	}
	want, err := strconv.ParseUint(strings.Trim(string(head[from:to]), " \x00"), 8, 32)
	if err != nil {
		return false
	}
	var sum uint64
	for i, b := range head[:tarBlock] {
		if from <= i && i < to {
			b = ' '
		}
		sum += uint64(b)
	}
	return sum == want
}

var suffixes = map[format][]string{
	formatGzip:  {".gz", ".gzip"},
	formatZstd:  {".zst", ".zstd"},
	formatXz:    {".xz"},
	formatQcow2: {".qcow2", ".qcow"},
}

// outputName drops the suffixes of the formats that unpacking takes away.
func outputName(name string, layers []format, content format) string {
	for _, f := range layers {
		name, _ = cutSuffix(name, f)
	}
	if stem, found := cutSuffix(name, content); found {
		return stem + ".raw"
	}
	return name
}

func cutSuffix(name string, f format) (stem string, found bool) {
	for _, suffix := range suffixes[f] {
		n := len(name) - len(suffix)
		if n > 0 && strings.EqualFold(name[n:], suffix) && strings.Trim(name[:n], ".") != "" {
			return name[:n], true
		}
	}
	return name, false
}
