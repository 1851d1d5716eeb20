package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// kubeletSysctls are host-wide, and kubelet does not start unless it can set
// them or finds them so. A machine sees plain files in their place.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// steps runs one after the other, until one fails.
type steps struct{ err error }

func (s *steps) do(what string, step func() error) {
	if s.err != nil {
		return
	}
	if err := step(); err != nil {
		s.err = fmt.Errorf("%s: %w", what, err)
	}
}

func (s *steps) mount(source, target, kind string, flags uintptr, options string) {
	s.do("mounting "+target, func() error { return unix.Mount(source, target, kind, flags, options) })
}

func (s *steps) unmount(target string) {
	s.do("unmounting "+target, func() error { return unix.Unmount(target, unix.MNT_DETACH) })
}

func (s *steps) mkdir(dir string) {
	s.do("making a mount point", func() error { return os.MkdirAll(dir, 0o755) })
}

func (s *steps) bind(source, target string) { s.mount(source, target, "", unix.MS_BIND, "") }

func (s *steps) readOnly(target string) {
	s.mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, "")
}

func mountTmpfs(target string) error {
	var s steps
	s.mount("tmpfs", target, "tmpfs", 0, "mode=755")
	return s.err
}

// mountSystem gives new namespaces their own /proc, /sys and cgroups. Of the
// kernel's settings, only those of the network namespace can be written.
func mountSystem() error {
	v2 := unified()
	var s steps
	s.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	s.mount("proc", "/proc", "proc", 0, "")
	s.bind("/proc/sys/net", "/proc/sys/net")
	s.mount("/proc/sys", "/proc/sys", "", unix.MS_BIND|unix.MS_REC, "")
	s.readOnly("/proc/sys")
	s.unmount("/sys")
	s.mount("sysfs", "/sys", "sysfs", 0, "")
	s.readOnly("/sys")
	if v2 {
		s.mount("cgroup2", cgroupRoot, "cgroup2", 0, "")
		s.do("delegating cgroup controllers", delegateControllers)
		return s.err
	}
	s.mount("tmpfs", cgroupRoot, "tmpfs", 0, "mode=755")
	own, err := ownCgroups()
	if err != nil {
		return err
	}
	for controllers := range own {
		if isV1(controllers) {
			s.mkdir(filepath.Join(cgroupRoot, controllers))
			s.mount("cgroup", filepath.Join(cgroupRoot, controllers), "cgroup", 0, controllers)
		}
	}
	return s.err
}

// mountMachine makes a machine's view of files: the host's root, read-only,
// with the disk at DiskPath. Each of binds is TARGET=SOURCE.
func mountMachine(disk string, binds []string) error {
	s := steps{err: mountSystem()}
	for _, bind := range binds {
		target, source, _ := strings.Cut(bind, "=")
		onDisk := disk + strings.TrimPrefix(target, DiskPath)
		s.mkdir(onDisk)
		s.bind(source, onDisk)
	}
	// Moved, as kubelet measures a filesystem at the first place where it is mounted.
	s.mount(disk, DiskPath, "", unix.MS_MOVE, "")
	s.mkdir(DiskPath + "/log")
	s.bind(DiskPath+"/log", "/var/log")
	s.unmount("/run")
	s.mount("tmpfs", "/run", "tmpfs", 0, "mode=755")
	s.mount("tmpfs", "/tmp", "tmpfs", 0, "")

	s.mkdir("/run/sysctl")
	for name, value := range kubeletSysctls {
		file := filepath.Join("/run/sysctl", filepath.Base(name))
		s.do("masking a sysctl", func() error { return os.WriteFile(file, []byte(value+"\n"), 0o600) })
		s.bind(file, "/proc/sys/"+name)
	}
	if modprobe, err := exec.LookPath("modprobe"); err == nil {
		s.bind("/bin/false", modprobe)
	}
	s.readOnly("/")
	// For mount propagation into containers. These peer groups are new, so nothing reaches the host.
	s.mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
	return s.err
}

// delegateControllers lets the children of our cgroup v2 root use its
// controllers, which they can only once the root itself has no process.
func delegateControllers() error {
	leaf := filepath.Join(cgroupRoot, leafCgroup)
	if err := os.Mkdir(leaf, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(leaf, "cgroup.procs"), []byte("0"), 0); err != nil {
		return err
	}
	controllers, err := os.ReadFile(filepath.Join(cgroupRoot, "cgroup.controllers"))
	if err != nil {
		return err
	}
	enable := "+" + strings.Join(strings.Fields(string(controllers)), " +")
	return os.WriteFile(filepath.Join(cgroupRoot, "cgroup.subtree_control"), []byte(enable), 0)
}
