package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestDelegatingAncestor(t *testing.T) {
	root := t.TempDir()
	for dir, enabled := range map[string]string{
		"":                 "cpuset memory pids\n",
		"user":             "cpu io memory pids\n",
		"user/me":          "memory pids\n",
		"user/me/terminal": "",
		"system":           "",
	} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, dir, "cgroup.subtree_control"), []byte(enabled), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := delegatingAncestor(root, "/user/me/terminal"); err != nil || got != filepath.Join(root, "user") {
		t.Errorf("got %q and %v, want the cgroup user", got, err)
	}
	_, err := delegatingAncestor(root, "/system")
	want := "no cgroup above this process delegates cpu, memory, pids; enable them with: echo +cpu +memory +pids >" + root + "/cgroup.subtree_control"
	if got := fmt.Sprint(err); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
