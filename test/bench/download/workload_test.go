package download

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubestow.io/kubestow/test/origin"
)

func TestVerifyRefusesAWrongDownload(t *testing.T) {
	w := Workload{files: map[string]origin.Object{"a": origin.Bytes([]byte("one")), "b": origin.Bytes([]byte("two"))}}
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"a": "one", "b": "two"}, ""},
		{map[string]string{"a": "one"}, "1 of 2 files"},
		{map[string]string{"a": "one", "b": "tw"}, "differs"},
		{map[string]string{"a": "one", "b": "twos"}, "differs"},
		{map[string]string{"a": "two", "b": "one"}, "differs"},
		{map[string]string{"a": "one", "b": "two", "c": ""}, "not served"},
	} {
		dir := t.TempDir()
		for name, content := range c.files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.verify(t.Context(), dir); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.files, err, c.want)
		}
	}
}

func TestADiskComesBackFromItsImage(t *testing.T) {
	if _, err := os.Stat(gnuTime); err != nil {
		t.Skipf("NOT TESTED: make bench installs what this needs: %v", err)
	}
	for format, options := range map[string]string{"qcow2": "compression_type=zlib", "vmdk": "subformat=streamOptimized"} {
		rig, err := Start(t.TempDir(), Distant)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(rig.Stop)
		w, remove, err := rig.Disk(t.Context(), 2<<20, format, options)
		if err != nil {
			t.Fatal(err)
		}
		_, err = rig.Measure(t.Context(), QemuImg, w)
		if err := errors.Join(err, remove()); err != nil {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestTooLittleRoomIsReported(t *testing.T) {
	if err := checkRoom(t.TempDir(), Workload{Bytes: 1 << 60}); err == nil || !strings.Contains(err.Error(), "MiB free in") {
		t.Errorf("got %v", err)
	}
}
