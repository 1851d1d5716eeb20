package disk

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// TestMounts runs itself again in a mount namespace of its own.
func TestMounts(t *testing.T) {
	const variable = "KUBESTOW_TEST_MOUNT_DIR"
	base := os.Getenv(variable)
	if base == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestMounts$", "-test.v") //nolint:gosec // This test binary.
		cmd.Env = append(os.Environ(), variable+"="+t.TempDir())
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil || bytes.Contains(out, []byte("--- SKIP")) {
			t.Skipf("this machine allows no mounts in a user namespace: %v %s", err, out)
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}

	for _, name := range []string{"pool/file", "pool/bound/hidden", "pool/memory/hidden", "elsewhere/file"} {
		write(t, base, name)
	}
	if err := syscall.Mount("none", base+"/pool/memory", "tmpfs", 0, "size=1m"); err != nil {
		t.Skip(err)
	}
	must(t, syscall.Mount(base+"/elsewhere", base+"/pool/bound", "", syscall.MS_BIND, ""))
	write(t, base, "pool/memory/file")

	got, err := Walk(t.Context(), Request{Root: base + "/pool", Whole: true, Limits: roomy})
	must(t, err)
	if want := allocated(t, base, "pool/file"); got.Total != want {
		t.Errorf("total = %d, want %d", got.Total, want)
	}
	pool, err := Stat(base + "/pool")
	must(t, err)
	bound, err := Stat(base + "/pool/bound")
	must(t, err)
	memory, err := Stat(base + "/pool/memory")
	must(t, err)
	if bound.Device != pool.Device || memory.Device == pool.Device || memory.Capacity != 1<<20 || memory.Free != 1<<20-64<<10 {
		t.Errorf("pool %+v, bind mount %+v, tmpfs %+v", pool, bound, memory)
	}
	dir, err := openDir(base + "/pool/memory")
	must(t, err)
	defer func() { _ = dir.Close() }()
	if device, err := mountedDevice(dir); err != nil || device != memory.Device {
		t.Errorf("the mount table gives %q, %v; want %q", device, err, memory.Device)
	}
}
