package datasetdir

import "testing"

func TestSharedVolumeNames(t *testing.T) {
	const a, b = "11111111-1111-1111-1111-111111111111", "22222222-2222-2222-2222-222222222222"
	if owner, reader, ok := ParseSharedVolume(SharedVolume(a, b)); !ok || owner != a || reader != b {
		t.Errorf("got %q, %q, %t", owner, reader, ok)
	}
	for _, name := range []string{"", ReaderVolume(""), ReaderVolume(a), StagingName(a) + "-" + b, ReaderVolume(a) + "." + b, SharedVolume(a, b) + "2", SharedVolume(a, "x")} {
		if _, _, ok := ParseSharedVolume(name); ok {
			t.Errorf("%q is taken for a shared volume", name)
		}
	}
}
