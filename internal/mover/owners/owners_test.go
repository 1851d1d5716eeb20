package owners

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestSurvey(t *testing.T) {
	dir := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	mkdir := func(name string, mode os.FileMode) *moverapi.Inode {
		must(os.MkdirAll(filepath.Join(dir, name), mode))
		must(os.Chmod(filepath.Join(dir, name), mode))
		info, err := os.Stat(filepath.Join(dir, name))
		must(err)
		return &moverapi.Inode{UID: uint32(os.Geteuid()), GID: InodeOf(info).GID, Mode: uint32(mode)}
	}
	check := func(got, want *moverapi.Owners) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	check(Survey(t.Context(), filepath.Join(dir, "missing")), nil)

	want := &moverapi.Owners{Root: *mkdir(".", 0o755)}
	mkdir(lostAndFound, 0o700)
	check(Survey(t.Context(), dir), want)
	if !want.Empty() {
		t.Error("a newly formatted volume is not empty")
	}

	want.State = mkdir(moverapi.StateDir, 0o750)
	data := mkdir("data", 0o700)
	want.Add(data.UID, data.GID)
	shallow := *want
	shallow.Dest, want.State = data, mkdir(receiverState, 0o700)
	if os.Geteuid() == 0 {
		// Only at the top is this name not the user's.
		mkdir("data/"+lostAndFound, 0o700)
		must(os.Chown(filepath.Join(dir, "data", lostAndFound), 999, 70))
		want.UIDs, want.GIDs = []uint32{0, 999}, []uint32{data.GID, 70}
	}
	check(Survey(t.Context(), dir), want)
	check(SurveyImport(t.Context(), dir, "data/new/file"), &shallow)
	shallow.Dest = nil
	check(SurveyImport(t.Context(), dir, "data"), &shallow)
}

// An image file stands for a block device, which takes root to make.
func TestADeviceIsItsVolumesOneFile(t *testing.T) {
	device := filepath.Join(t.TempDir(), "device")
	if err := os.WriteFile(device, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := Survey(t.Context(), device); got.Empty() || !cmp.Equal(got.GIDs, []uint32{got.Root.GID}) {
		t.Errorf("got %+v, want the device's group", got)
	}
}
