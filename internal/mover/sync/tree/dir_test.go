package tree

import (
	"os"
	"slices"
	"testing"
)

func TestEveryScanStartsAtTheBeginning(t *testing.T) {
	dir, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	want := []Name{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	for _, n := range want {
		if err := os.WriteFile(dir.Path(n.Name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// It stops at the first name.
	if empty, err := dir.Empty(func(string, bool) bool { return false }); empty || err != nil {
		t.Fatalf("got %v, %v", empty, err)
	}
	for range 2 {
		if got, err := dir.Names(); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestTouchReadsTheFilesystemsClock(t *testing.T) {
	dir, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	write := func(name string) int64 {
		err := os.WriteFile(dir.Path(name), []byte(name), 0o644)
		info, statErr := dir.Stat(name)
		if err != nil || statErr != nil {
			t.Fatal(err, statErr)
		}
		return info.MTime
	}
	before := write("a")
	if err := dir.SetMTime("a", 1); err != nil {
		t.Fatal(err)
	}
	got, err := dir.Touch("a")
	if after := write("b"); err != nil || got < before || got > after {
		t.Errorf("got %d, %v; want from %d to %d", got, err, before, after)
	}
}
