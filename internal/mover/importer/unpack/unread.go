package unpack

import "fmt"

const (
	repack     = "pack it as tar or zip"
	recompress = "compress it with gzip, zstd, xz or bzip2"
	reconvert  = "convert it to raw or qcow2"
)

// unreadFormats are refused by name, since a copy of one would pass for its content.
var unreadFormats = []*format{
	unread("7z", repack, startsWith("7z\xbc\xaf\x27\x1c"), ".7z"),
	unread("rar", repack, startsWith("Rar!\x1a\x07"), ".rar"),
	unread("cab", repack, startsWith("MSCF\x00\x00\x00\x00"), ".cab"),
	unread("cpio", repack, isCpio, ".cpio"),
	unread("xar", repack, startsWith("xar!\x00\x1c"), ".xar"),
	unread("wim", repack, startsWith("MSWIM\x00\x00\x00"), ".wim"),
	unread("split zip", "join its parts with zip -s 0", startsWith("PK\x07\x08"), ".z01"),

	unread("lz4", recompress, startsWith("\x04\x22\x4d\x18", "\x02\x21\x4c\x18"), ".lz4"),
	unread("lzip", recompress, startsWith("LZIP\x01"), ".lz"),
	unread("lzma", recompress, isLzma, ".lzma"),
	unread("lzop", recompress, startsWith("\x89LZO\x00\r\n\x1a\n"), ".lzo"),
	unread("compress (.Z)", recompress, startsWith("\x1f\x9d\x90")),
	unread("snappy", recompress, startsWith("\xff\x06\x00\x00sNaPpY"), ".sz"),
	unread("brotli", recompress, startsWith(), ".br"),

	unread("qed", reconvert, startsWith("QED\x00"), ".qed"),
	unread("Parallels", reconvert, startsWith("WithoutFreeSpace", "WithouFreSpacExt")),
	unread("dmg", reconvert, startsWith(), ".dmg"),
	unread("Android sparse", reconvert, startsWith("\x3a\xff\x26\xed\x01\x00")),
	unread("Proxmox vma", reconvert, startsWith("VMA\x00\x00\x00\x00\x01"), ".vma"),
	unread("EWF", reconvert, startsWith("EVF\x09\x0d\x0a\xff\x00")),
}

func unread(name, instead string, detect func([]byte) bool, suffixes ...string) *format {
	return &format{name: name, suffixes: suffixes, detect: detect, instead: instead}
}

func (f *format) refusal() error {
	return fmt.Errorf("%w: the %s format is not read; %s, or turn unpacking off to take it as it is", ErrUnsupported, f, f.instead)
}

// isCpio wants the NUL after the first name too, as text may start with these digits.
func isCpio(head []byte) bool { return startsWith("070701", "070702", "070707")(head) && !isText(head) }

// isLzma knows the header that xz writes: default properties, a dictionary, and an unknown size.
func isLzma(head []byte) bool {
	return hasMagic(head, 0, "\x5d\x00\x00") && hasMagic(head, 5, "\xff\xff\xff\xff\xff\xff\xff\xff\x00")
}
