package unpack

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"kubestow.io/kubestow/test/disks"
)

var imageKinds = []struct{ format, options string }{
	{"vmdk", "subformat=monolithicSparse"},
	{"vmdk", "subformat=streamOptimized"},
	{"vdi", "static=off"},
	{"vdi", "static=on"},
	{"vpc", "subformat=dynamic,force_size=on"},
	// Its geometry makes this disk larger than the original.
	{"vpc", "subformat=dynamic"},
	{"vpc", "subformat=fixed"},
	{"vhdx", "subformat=dynamic,block_size=1M"},
	{"vhdx", "subformat=fixed,block_size=1M"},
}

func TestImagesGiveWhatQemuImgGives(t *testing.T) {
	for _, kind := range imageKinds {
		t.Run(kind.format+" "+kind.options, func(t *testing.T) {
			dir, image := t.TempDir(), disks.Image(t, disks.Raw(), kind.format, kind.options)
			check(t, os.WriteFile(filepath.Join(dir, "image"), image, 0o600))
			want := shell(t, dir, "qemu-img convert -f "+kind.format+" image raw; cat raw")
			if !bytes.HasPrefix(want, disks.Raw()) {
				t.Fatal("qemu-img does not give the disk back")
			}
			wantSparse(t, wantFile(t, image, want))

			name := "a." + kind.format
			_, err := unpackNamed(t, dir, name+".zst", shell(t, dir, "zstd -c image"), unlimited)
			check(t, err)
			shell(t, dir, "cmp raw a.raw")

			_, err = unpackNamed(t, dir, name, image, Options{Budget: int64(len(want)) - 1})
			wantError(t, err, ErrTooLarge, "size limit")
			// By itself, qemu-img gives zeros for what most of these lack.
			for _, n := range []int{100, len(image) / 2, len(bytes.TrimRight(image, "\x00")) - 2000} {
				_, err = unpackNamed(t, dir, name, image[:n], unlimited)
				wantError(t, err, ErrBadArchive, "cut short")
			}
		})
	}
}

// Open runs no program, so none of these gets to open another file.
func TestImagesThatNameOtherFilesAreRefusedUnread(t *testing.T) {
	dir := t.TempDir()
	made := func(file, arguments string) []byte {
		return shell(t, dir, "qemu-img create -q "+arguments+"; cat "+file)
	}
	patched := func(image []byte, at int, with string) []byte {
		image = slices.Clone(image)
		copy(image[at:], with)
		return image
	}
	base := made("base", "-f vmdk base 1M")
	child := made("child", "-f vmdk -b base -F vmdk child")
	flat := made("flat", "-f vmdk -o subformat=monolithicFlat flat 1M")
	for _, c := range []struct {
		data []byte
		text string
	}{
		{child, "has a parent"},
		{gzipped(child), "has a parent"},
		{bytes.Replace(child, []byte("parentFileNameHint"), []byte("parentFileNameHunt"), 1), "has a parent"},
		{patched(base, 1500, `parentFileNameHint="base"`), "has a parent"},
		{flat, "is a descriptor"},
		{bytes.TrimPrefix(flat, []byte("# Disk DescriptorFile\n")), "is a descriptor"},
		{patched(base, vmdkCapacityAt, "\x00\x00\x00\x00"), "extents in other files"},
		{patched(base, sectorBytes, string(flat)), "one extent of a disk"},
		{made("split-s001.vmdk", "-f vmdk -o subformat=twoGbMaxExtentSparse split.vmdk 1M"), "one extent of a disk"},
		{patched(base, 0, vmdkDelta), "needs its parent"},
		{patched(base, vmdkCapacityAt+7, "\x7f"), "the limit is 64 TiB"},
		{patched(made("vdi", "-f vdi vdi 1M"), 76, "\x04"), "needs its parent"},
		{patched(made("vhd", "-f vpc vhd 1M"), vhdTypeAt+3, "\x04"), "needs a parent"},
	} {
		_, err := open(t, c.data, "disk")
		wantError(t, err, ErrUnsupported, c.text)
	}
}

func TestVHDXWithAParentIsRefused(t *testing.T) {
	image := disks.Image(t, disks.Raw(), "vhdx", "block_size=1M")
	// The table's first item is the file's parameters: a block size, and then flags.
	table := image[bytes.Index(image, []byte("metadata")):]
	table[binary.LittleEndian.Uint32(table[32+16:])+4] |= 2
	// One more item is the parent's locator.
	copy(table[32+32*int(table[10]):], "\x2d\x5f\xd3\xa8\x0b\xb3\x4d\x45\xab\xf7\xd3\xd8\x48\x34\xab\x0c")
	table[10]++
	_, err := unpackInto(t, t.TempDir(), image, unlimited)
	wantError(t, err, ErrUnsupported, "needs a parent")
}

func TestOnlyQcow2AndFixedVHDNeedNoQemuImg(t *testing.T) {
	uninstall(t)
	wantFile(t, disks.Image(t, disks.Raw(), "qcow2", "compat=1.1"), disks.Raw())
	wantFile(t, disks.Image(t, disks.Raw(), "vpc", "subformat=fixed,force_size=on"), disks.Raw())
	_, err := unpackInto(t, t.TempDir(), disks.Image(t, disks.Raw(), "vdi", "static=off"), unlimited)
	wantError(t, err, ErrUnsupported, "a vdi image needs qemu-img")
}

func TestWhichArchivesStandForADisk(t *testing.T) {
	image := string(qcow2Image("empty"))
	disk, other, ovf := entry{reg, "d/a.qcow2", image}, entry{reg, "b.qcow2", image}, entry{reg, "vm.ovf", "<Envelope/>"}
	for _, c := range []struct {
		name    string
		device  bool
		entries []entry
		// want is the disk's path, or "refused".
		want string
	}{
		{"a.tar", false, []entry{{folder, "d/", ""}, disk}, disk.name},
		{"a.box", false, []entry{{reg, "metadata.json", "{}"}, {reg, "Vagrantfile", ""}, {reg, "box.img", image}}, "box.img"},
		{"download", false, []entry{ovf, disk}, disk.name},
		{"a.ova", false, []entry{ovf, {reg, "a.qcow2.gz", string(gzipped([]byte(image)))}, {reg, "tools.iso", ""}}, "a.qcow2.gz"},
		{"a.ova", false, []entry{ovf, {reg, "0b1e", "raw"}}, "0b1e"},
		{"a.tar", true, []entry{{reg, "disk.raw", "raw"}}, "disk.raw"},

		{"a.tar", false, []entry{{reg, "disk.raw", "raw"}}, ""},
		{"a.tar", false, []entry{disk, other}, ""},
		{"a.tar", false, []entry{disk, {reg, "run.sh", ""}}, ""},
		{"a.tar", false, []entry{disk, {reg, ".state/marker", ""}}, ""},
		{"a.tar", false, []entry{{reg, "damaged.gz", "\x1f\x8b\x08"}}, ""},
		{"a.tar", false, []entry{{symlink, "a.qcow2", "elsewhere"}}, ""},

		{"a.ova", false, []entry{ovf, disk, other}, "refused"},
		{"a.ova", false, []entry{ovf}, "refused"},
		{"a.tar", true, []entry{{reg, "rows.csv", "1"}}, "refused"},
	} {
		result, err := unpackNamed(t, t.TempDir(), c.name, tarOf(c.entries...), Options{Budget: Unlimited, NeedDisk: c.device, Reserved: []string{".state"}})
		if c.want == "refused" {
			wantError(t, err, ErrUnsupported, "exactly one disk")
		} else if err != nil || result.Disk != c.want {
			t.Errorf("%s with %.20q: got %q and %v, want %q", c.name, c.entries, result.Disk, err, c.want)
		}
	}
}
