package importer

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/disks"
)

// A publishedDisk is one of the forms in which a disk is handed out.
type publishedDisk struct {
	key, output string
	data        []byte
}

func publishedDisks(t *testing.T, raw []byte) []publishedDisk {
	stream := disks.Image(t, raw, "vmdk", "subformat=streamOptimized")
	fixed := disks.Image(t, raw, "vpc", "subformat=fixed,force_size=on")
	qcow2 := disks.Image(t, raw, "qcow2", "compat=1.1")
	return []publishedDisk{
		{"a.vmdk", "a.raw", stream},
		{"a.vdi.gz", "a.raw", gzipped(disks.Image(t, raw, "vdi", "static=off"))},
		{"a.vhd", "a.raw", fixed},
		{"abcd", "abcd", fixed},
		{"a.ova", "vm-disk1.raw", tarred(map[string]string{"vm.ovf": "<Envelope/>", "vm.mf": "", "vm-disk1.vmdk": string(stream)})},
		{"a.tar.gz", "b.raw", gzipped(tarred(map[string]string{"images/b.qcow2": string(qcow2)}))},
	}
}

func TestDisksBecomeRaw(t *testing.T) {
	raw := disks.Raw()
	for _, c := range publishedDisks(t, raw) {
		for path, output := range map[string]string{"": c.output, "disk.img": "disk.img"} {
			t.Run(c.key+" to "+output, func(t *testing.T) {
				f := newFixture(t)
				f.serve(c.key, c.data)
				f.spec.Unpack, f.spec.Path, f.spec.Checksum = true, path, digestOf(c.data)
				f.succeed()
				f.contains(map[string]string{output: string(raw)})
			})
		}
	}
}

func TestBackupOfAFilledVolumeRestoresWithoutItsMarker(t *testing.T) {
	f := newFixture(t)
	image := string(disks.Image(t, disks.Raw(), "qcow2", "compat=1.1"))
	f.serve("a.qcow2", []byte(image))
	f.spec.Owner = "first"
	f.succeed()
	first, backup := f.spec, map[string]string{}
	f.must(fs.WalkDir(os.DirFS(first.Dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(first.Dir, name))
		backup["./"+name] = string(data)
		return err
	}))
	if backup["./"+moverapi.MarkerPath("first")] == "" {
		t.Fatal("the backup has no marker")
	}

	f.serve("backup.tgz", gzipped(tarred(backup)))
	f.spec.Dir, f.spec.Owner, f.spec.Unpack = t.TempDir(), "restore", true
	f.succeed()
	f.contains(map[string]string{"a.qcow2": image})

	// Had the marker been restored, this would succeed and do nothing.
	f.must(os.Remove(filepath.Join(f.spec.Dir, "a.qcow2")))
	first.Dir = f.spec.Dir
	f.spec = first
	f.succeed()
	f.contains(map[string]string{"a.qcow2": image})
}
