package sandbox

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// leafCgroup has the processes that cgroup v2 does not allow in a namespace's root.
	leafCgroup = "init"
)

// cgroup is a directory in each hierarchy: one with cgroup v2, several with v1.
type cgroup []string

func unified() bool {
	_, err := os.Stat(filepath.Join(cgroupRoot, "cgroup.controllers"))
	return err == nil
}

// isV1 leaves out the hierarchies that a v1 host has only for systemd's bookkeeping.
func isV1(controllers string) bool {
	return controllers != "" && !strings.HasPrefix(controllers, "name=")
}

// ownCgroups gives this process's path by each hierarchy's controllers, which are "" for v2.
func ownCgroups() (map[string]string, error) {
	data, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	own := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			own[fields[1]] = fields[2]
		}
	}
	return own, nil
}

// newCgroup makes one as close to our own as it can, so that limits on this
// process apply to it too. After an error it returns what it has made.
func newCgroup(prefix string) (cgroup, error) {
	parents, err := parentCgroups()
	if err != nil {
		return nil, err
	}
	name := prefix + strings.ToLower(rand.Text()[:8])
	var made cgroup
	for _, parent := range parents {
		dir := filepath.Join(parent, name)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return made, err
		}
		made = append(made, dir)
		// A v1 cpuset takes no process until it has both. Other hierarchies lack the files.
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			if value, err := os.ReadFile(filepath.Join(parent, file)); err == nil && !unified() {
				if err := os.WriteFile(filepath.Join(dir, file), value, 0); err != nil {
					return made, err
				}
			}
		}
	}
	return made, nil
}

func parentCgroups() ([]string, error) {
	own, err := ownCgroups()
	if err != nil {
		return nil, err
	}
	if unified() {
		parent, err := delegatingAncestor(cgroupRoot, own[""])
		return []string{parent}, err
	}
	var parents []string
	for controllers, path := range own {
		if !isV1(controllers) {
			continue
		}
		dir := filepath.Join(cgroupRoot, controllers, path)
		if _, err := os.Stat(dir); err != nil {
			// A container may have only its own part of the hierarchy mounted.
			dir = filepath.Join(cgroupRoot, controllers)
		}
		parents = append(parents, dir)
	}
	return parents, nil
}

// delegatingAncestor finds the nearest v2 cgroup whose children get the controllers that kubelet needs.
func delegatingAncestor(root, path string) (string, error) {
	needed := []string{"cpu", "memory", "pids"}
	for ; ; path = filepath.Dir(path) {
		dir := filepath.Join(root, path)
		data, _ := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control")) // What cannot be read delegates nothing.
		enabled := strings.Fields(string(data))
		if !slices.ContainsFunc(needed, func(name string) bool { return !slices.Contains(enabled, name) }) {
			return dir, nil
		}
		if path == filepath.Dir(path) {
			return "", fmt.Errorf("no cgroup above this process delegates %s; enable them with: echo +%s >%s/cgroup.subtree_control",
				strings.Join(needed, ", "), strings.Join(needed, " +"), root)
		}
	}
}

// join returns a command line that enters the cgroup, and then becomes argv.
func (c cgroup) join(argv ...string) []string {
	const script = `while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"`
	return slices.Concat([]string{"/bin/sh", "-c", script, "sh"}, c, []string{"--"}, argv)
}

// leaf is where further processes go once the cgroup is the root of a namespace.
func (c cgroup) leaf() cgroup {
	if unified() {
		return cgroup{filepath.Join(c[0], leafCgroup)}
	}
	return c
}
