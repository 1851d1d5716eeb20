package agent

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"kubestow.io/kubestow/internal/agent/config"
)

func TestWritableDir(t *testing.T) {
	for data, want := range map[string]string{
		"/var/lib/kubestow/data":     "/var/lib/kubestow",
		"/var/lib/data":              "/var/lib/data",
		"/data":                      "/data",
		"/var/lib/kubelet/data":      "/var/lib/kubelet/data",
		"/var/lib/kubelet/deep/data": "/var/lib/kubelet/deep/data",
	} {
		if got := writableDir([]config.Pool{{Name: "node", Path: "/var/lib/kubelet"}, {Name: "data", Path: data}}); got != want {
			t.Errorf("%s: got %s, want %s", data, got, want)
		}
	}
}

// It runs in a process of its own, as confinement cannot be undone.
func TestConfinedAgentWritesOnlyThePoolData(t *testing.T) {
	const variable, unavailable = "KUBESTOW_TEST_HOST_ROOT", "NOT TESTED"
	root := os.Getenv(variable)
	if root == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = []string{variable + "=" + t.TempDir()}
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		} else if bytes.Contains(out, []byte(unavailable)) {
			t.Skipf("%s", out)
		}
		return
	}
	volume, data := filepath.Join(root, "kubelet/pods/uid/volumes/data"), filepath.Join(root, "data")
	file := filepath.Join(volume, "file")
	if err := errors.Join(os.MkdirAll(volume, 0o777), os.MkdirAll(data, 0o777), os.WriteFile(file, []byte("theirs"), 0o666)); err != nil {
		t.Fatal(err)
	}
	// A thread that is older than the confinement.
	steps, results := make(chan func() error), make(chan error)
	go func() {
		runtime.LockOSThread()
		for step := range steps {
			results <- step()
		}
	}()
	do := func(step func() error) error { steps <- step; return <-results }
	_ = do(func() error { return nil })
	if err := Confine(root, []config.Pool{{Name: "node", Path: "/kubelet"}, {Name: "data", Path: "/data"}}); err != nil {
		t.Skipf("%s: %v", unavailable, err)
	}
	for name, step := range map[string]func() error{
		"write":  func() error { return os.WriteFile(file, nil, 0o666) },
		"create": func() error { return os.WriteFile(file+".new", nil, 0o666) },
		"mkdir":  func() error { return os.Mkdir(file+".new", 0o777) },
		"remove": func() error { return os.Remove(file) },
		"move":   func() error { return os.Rename(file, filepath.Join(data, "file")) },
	} {
		if err := do(step); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s in a pod's volume: got %v, want it denied", name, err)
		}
	}
	if text, err := os.ReadFile(file); string(text) != "theirs" {
		t.Errorf("the pod's file reads %q, %v", text, err)
	}
	staged := filepath.Join(data, "staging/source")
	err := errors.Join(os.MkdirAll(staged, 0o777), os.WriteFile(filepath.Join(staged, "file"), nil, 0o666),
		os.Symlink("file", filepath.Join(staged, "link")), os.Link(filepath.Join(staged, "link"), filepath.Join(data, "repaired")),
		os.Rename(staged, filepath.Join(data, "published")), os.RemoveAll(filepath.Join(data, "published")))
	if err != nil {
		t.Errorf("in the pool data: %v", err)
	}
}
