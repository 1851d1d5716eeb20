package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kubestow.io/kubestow/test/cluster/process"
)

// DiskPath is where a machine has its disk, which also contains its /var/log.
// Its /run and /tmp are in memory, and its root is the host's, read-only.
const DiskPath = "/var/lib"

const (
	pidFile    = "machine.pid"
	searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// MachineSpec describes a machine.
type MachineSpec struct {
	Name      string
	DiskBytes int64
	// ScratchDir is on the filesystem that backs the disk, with a sparse file that has no name.
	ScratchDir string
	// Binds gives directories of the sandbox by where the machine sees them, which is under DiskPath.
	Binds   map[string]string
	LogPath string
}

// Machine has its own disk, processes, host name, cgroups and, as yet without
// an interface, network. It lasts as long as the sandbox.
type Machine struct {
	// PID is that of its PID 1, as the sandbox knows it.
	PID string

	cgroup cgroup
	init   *process.Process
}

// StartMachine works only inside a sandbox.
func StartMachine(ctx context.Context, spec MachineSpec) (*Machine, error) {
	if !Inside() {
		return nil, errors.New("a machine can be started only inside a sandbox")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	disk := filepath.Join("/run/disks", spec.Name)
	if err := mountDisk(ctx, spec, disk); err != nil {
		return nil, fmt.Errorf("making the disk of %s: %w", spec.Name, err)
	}
	m := &Machine{}
	if m.cgroup, err = newCgroup(spec.Name + "-"); err != nil {
		return nil, err
	}
	args := slices.Concat(
		[]string{"unshare", "--mount", "--net", "--pid", "--ipc", "--uts", "--fork", "--kill-child"},
		m.cgroup.join("unshare", "--cgroup", self, spec.Name, disk))
	for target, source := range spec.Binds {
		args = append(args, target+"="+source)
	}
	m.init, err = process.Start(process.Spec{
		Path: args[0], Args: args[1:], Env: []string{envStage + "=" + stageMachine, "PATH=" + searchPath}, LogPath: spec.LogPath,
	})
	if err != nil {
		return nil, err
	}
	return m, m.init.WaitReady(ctx, func(context.Context) error {
		data, err := os.ReadFile(filepath.Join(disk, pidFile))
		var whole bool
		if m.PID, whole = strings.CutSuffix(string(data), "\n"); !whole && err == nil {
			return errors.New("its process ID is half written")
		}
		return err
	})
}

// mountDisk leaves nothing to clean up: the loop device and its file go with the last mount.
func mountDisk(ctx context.Context, spec MachineSpec, target string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	file := filepath.Join(spec.ScratchDir, spec.Name+".disk")
	defer func() { _ = os.Remove(file) }()
	for _, argv := range [][]string{
		{"truncate", "--size", strconv.FormatInt(spec.DiskBytes, 10), file},
		{"mkfs.ext4", "-q", "-m", "0", "-O", "^has_journal", file},
		{"mount", "-t", "ext4", "-o", "loop,discard,nobarrier", file, target},
	} {
		if _, err := process.Output(exec.CommandContext(ctx, argv[0], argv[1:]...)); err != nil {
			return err
		}
	}
	return nil
}

// Path turns an absolute path on the machine into one for this process.
func (m *Machine) Path(path string) string {
	return filepath.Join("/proc", m.PID, "root", path)
}

// Command prepares a short run of a program on the machine.
func (m *Machine) Command(ctx context.Context, argv ...string) *exec.Cmd {
	argv = m.enter(argv)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = []string{"PATH=" + searchPath}
	return cmd
}

// Start runs a program on the machine, in the background.
func (m *Machine) Start(logPath string, argv ...string) (*process.Process, error) {
	argv = m.enter(argv)
	return process.Start(process.Spec{Path: argv[0], Args: argv[1:], Env: []string{"PATH=" + searchPath}, LogPath: logPath})
}

// LimitCPU leaves all its processes together that share of one core. Zero is no limit.
func (m *Machine) LimitCPU(share float64) error {
	file, quota := "cpu.cfs_quota_us", "-1"
	if unified() {
		file, quota = "cpu.max", "max"
	}
	if share > 0 {
		// The period is 100 ms.
		quota = strconv.Itoa(int(share * 1e5))
	}
	for _, dir := range m.cgroup {
		if _, err := os.Stat(filepath.Join(dir, file)); err == nil {
			return os.WriteFile(filepath.Join(dir, file), []byte(quota), 0)
		}
	}
	return fmt.Errorf("no cgroup of the machine has %s", file)
}

// Err is not nil if the machine has ended.
func (m *Machine) Err() error {
	return m.init.Err()
}

func (m *Machine) enter(argv []string) []string {
	nsenter := []string{"nsenter", "--target", m.PID, "--mount", "--net", "--pid", "--ipc", "--uts", "--cgroup", "--"}
	return m.cgroup.leaf().join(append(nsenter, argv...)...)
}
