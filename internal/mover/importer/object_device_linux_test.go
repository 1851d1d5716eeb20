package importer

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/disks"
	"kubestow.io/kubestow/test/origin"
)

// attach makes a new loop device with this content the target.
func (f *fixture) attach(data []byte) {
	f.Helper()
	backing := filepath.Join(f.TempDir(), "backing")
	f.must(os.WriteFile(backing, data, 0o600))
	out, err := exec.Command("losetup", "--find", "--show", backing).CombinedOutput()
	if err != nil {
		f.Skipf("NOT TESTED: block devices need root and losetup: %v: %s", err, out)
	}
	device := strings.TrimSpace(string(out))
	f.Cleanup(func() { f.must(exec.Command("losetup", "--detach", device).Run()) })
	f.spec.Device, f.spec.Owner = device, "me"
}

func (f *fixture) deviceStartsWith(want []byte) {
	f.Helper()
	got, err := os.ReadFile(f.spec.Device)
	f.must(err)
	if !bytes.HasPrefix(got, want) {
		f.Error("the device does not contain the image")
	}
}

// interruptDevice stops an import after 100,000 bytes, and loses the pod's scratch space.
func (f *fixture) interruptDevice() {
	f.Helper()
	defer f.origin.Inject(origin.Fault{Stall: true, After: 100_000})()
	file, err := os.Open(f.spec.Device)
	f.must(err)
	defer func() { _ = file.Close() }()
	_, _, stop := f.start()
	f.await("a saved offset", func() bool {
		j, err := journal.Read(file, 8*mib-journal.Size)
		return err == nil && j.Record.Object != nil && j.Record.Object.At.Offset == 100_000
	})
	f.spec.Dir = f.TempDir()
	f.fail(moverapi.ReasonTargetBusy)
	stop()
}

func TestDeviceResumesInAnotherPod(t *testing.T) {
	for name, size := range map[string]int64{"with room": 5*mib + 3, "into the journal": 8*mib - 1000, "full": 8 * mib} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.attach(make([]byte, 8*mib))
			image := content(1, size)
			f.serve("image", image)
			f.spec.Unpack = true
			f.interruptDevice()
			f.wantResumedAt(100_000)
			if f.spec.Dir = t.TempDir(); size > 8*mib-journal.Size {
				f.fail(moverapi.ReasonTargetNotEmpty)
			} else if !f.succeed().AlreadyDone {
				t.Error("the import ran again")
			}
			f.deviceStartsWith(image)
		})
	}
}

func TestDeviceWithOtherData(t *testing.T) {
	image := make([]byte, 8*mib)
	copy(image[3*mib:], "among zeros")
	for name, data := range map[string][]byte{"raw": image, "compressed": gzipped(image)} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			theirs := content(2, 8*mib)
			f.attach(theirs)
			f.serve("image", data)
			f.spec.Unpack = true
			f.fail(moverapi.ReasonTargetNotEmpty, f.spec.Device)
			f.deviceStartsWith(theirs)
			f.spec.Overwrite = true
			f.succeed()
			f.deviceStartsWith(image)
		})
	}
}

func TestDeviceFormattedSinceThePartialCopy(t *testing.T) {
	for name, abandon := range map[string]func(*fixture){
		"interrupted": (*fixture).interruptDevice,
		"not found":   func(f *fixture) { f.origin.Delete("image"); f.fail(moverapi.ReasonNotFound) },
		"mismatch": func(f *fixture) {
			f.spec.Checksum = digestOf(nil)
			f.fail(moverapi.ReasonChecksumMismatch)
			f.fail(moverapi.ReasonChecksumMismatch)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.attach(make([]byte, 8*mib))
			f.serve("image", content(3, 4*mib))
			abandon(f)
			f.must(os.WriteFile(f.spec.Device, []byte("a superblock"), 0))
			f.fail(moverapi.ReasonTargetNotEmpty)
			f.deviceStartsWith([]byte("a superblock"))
		})
	}
}

func TestImageLargerThanTheDevice(t *testing.T) {
	f := newFixture(t)
	f.attach(make([]byte, 2*mib))
	f.spec.Unpack = true
	for _, data := range [][]byte{content(4, 2*mib+1), gzipped(content(4, 3*mib))} {
		f.serve("image", data)
		f.fail(moverapi.ReasonTooLarge, "2097152")
	}
	f.serve("image", []byte("fits"))
	f.succeed()
}

func TestFullDiskHealsAndResumes(t *testing.T) {
	for _, url := range []string{"s3://bucket/set/file", "s3://bucket/set/"} {
		t.Run(url, func(t *testing.T) {
			f := newFixture(t)
			if err := syscall.Mount("tmpfs", f.spec.Dir, "tmpfs", 0, "size=8m"); err != nil {
				t.Skipf("NOT TESTED: a small filesystem needs root: %v", err)
			}
			t.Cleanup(func() { f.must(syscall.Unmount(f.spec.Dir, syscall.MNT_DETACH)) })
			files := map[string]string{"file": string(content(5, 12*mib))}
			f.serveTree(files)
			f.spec.URL = url
			f.fail(moverapi.ReasonNoSpace, f.spec.Dir)
			f.contains(nil)
			f.must(syscall.Mount("tmpfs", f.spec.Dir, "tmpfs", syscall.MS_REMOUNT, "size=13m"))
			f.succeed()
			f.contains(files)
		})
	}
}

func TestDisksReplaceWhatADeviceContained(t *testing.T) {
	raw := disks.Raw()
	for _, c := range append(publishedDisks(t, raw), publishedDisk{key: "cloud.tar.gz", data: gzipped(tarred(map[string]string{"disk.raw": string(raw)}))}) {
		t.Run(c.key, func(t *testing.T) {
			f := newFixture(t)
			size := int64(len(raw))
			if c.key == "abcd" {
				// Only its name could have told that the last sector is not the disk's.
				size += mib
			}
			f.attach(content(6, size))
			f.serve(c.key, c.data)
			f.spec.Unpack, f.spec.Overwrite = true, true
			f.succeed()
			f.deviceStartsWith(raw)
		})
	}
}

func TestConversionOnAFullDiskIsNotBlamedOnTheImage(t *testing.T) {
	f := newFixture(t)
	if err := syscall.Mount("tmpfs", f.spec.Dir, "tmpfs", 0, "size=2m"); err != nil {
		t.Skipf("NOT TESTED: a small filesystem needs root: %v", err)
	}
	t.Cleanup(func() { f.must(syscall.Unmount(f.spec.Dir, syscall.MNT_DETACH)) })
	f.serve("a.vmdk", disks.Image(t, bytes.Repeat([]byte("full"), mib), "vmdk", "subformat=streamOptimized"))
	f.spec.Unpack = true
	f.fail(moverapi.ReasonNoSpace, f.spec.Dir)
	f.contains(nil)
}
