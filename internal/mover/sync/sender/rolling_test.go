package sender

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

var rollStart = time.Unix(1e9, 0)

// plant makes a tree with that many files in each directory.
func plant(t *testing.T, dirs map[string]int) *tree.Dir {
	t.Helper()
	base := t.TempDir()
	for dir, files := range dirs {
		err := os.MkdirAll(filepath.Join(base, dir), 0o755)
		for i := 0; i < files && err == nil; i++ {
			err = os.WriteFile(filepath.Join(base, dir, fmt.Sprint("f", i)), nil, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := tree.Open(base)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(root.Close)
	return root
}

func startRolling() *rolling { return shape{names: rollAbove + 1}.roll(rollStart, rollStart) }

func isCache(path string, _ bool) bool { return path == "cache" }

func TestOnlyALargeBusyTreeRolls(t *testing.T) {
	for name, c := range map[string]struct {
		shape   shape
		changed time.Time
		want    bool
	}{
		"large and busy": {shape{names: 2001, widest: 3000}, rollStart.Add(-time.Minute), true},
		"small":          {shape{names: 2000, widest: 100}, rollStart, false},
		"too wide":       {shape{names: 100_000, widest: 3001}, rollStart, false},
		"quiet":          {shape{names: 100_000, widest: 100}, rollStart.Add(-61 * time.Second), false},
		"never changed":  {shape{names: 100_000, widest: 100}, time.Time{}, false},
	} {
		if got := c.shape.roll(rollStart, c.changed) != nil; got != c.want {
			t.Errorf("%s: rolls is %v", name, got)
		}
	}
}

func TestALargerTreeRollsFaster(t *testing.T) {
	for names, want := range map[int]time.Duration{100_000: 100 * time.Second, 1_000_000: 5 * time.Minute, 10_000_000: 2500 * time.Second} {
		if got := time.Duration(names) * (shape{names: names}).roll(rollStart, rollStart).perName; got != want {
			t.Errorf("%d names take %s, want %s", names, got, want)
		}
	}
}

func TestSlicesTakeEachDirectoryOnceAndGoByTheTimePassed(t *testing.T) {
	dirs, want := map[string]int{"cache/inner": 1}, []string{""}
	for i := range 24 {
		dirs[fmt.Sprint(i)] = 99
		want = append(want, fmt.Sprint(i))
	}
	slices.Sort(want)
	root := plant(t, dirs)
	if err := os.Symlink("0", root.Path("link")); err != nil {
		t.Fatal(err)
	}
	// The root is worth 27 ms, and each other directory 100.
	for gap, sizes := range map[time.Duration][]int{
		50 * time.Millisecond:  slices.Concat([]int{2}, slices.Repeat([]int{0, 1}, 23)),
		500 * time.Millisecond: {6, 5, 5, 5, 4},
		10 * time.Second:       {11, 11, 3},
	} {
		var taken []string
		var got []int
		for r, now := startRolling(), rollStart; !r.done(); {
			now = now.Add(gap)
			slice, ok := r.slice(root, isCache, now)
			if !ok {
				t.Fatalf("%s apart: it gave up", gap)
			}
			taken, got = append(taken, slice...), append(got, len(slice))
		}
		if slices.Sort(taken); !slices.Equal(taken, want) || !slices.Equal(got, sizes) {
			t.Errorf("%s apart: took %q in slices of %d, want %d", gap, taken, got, sizes)
		}
	}
}

func TestRollingGoesOnPastADirectoryThatHasGone(t *testing.T) {
	root, r := plant(t, map[string]int{"a": 1, "b": 1}), startRolling()
	if _, ok := r.slice(root, isCache, rollStart); !ok || r.done() {
		t.Fatal("the first slice is not the root alone")
	}
	if err := os.RemoveAll(root.Path("a")); err != nil {
		t.Fatal(err)
	}
	if dirs, ok := r.slice(root, isCache, rollStart.Add(time.Second)); !ok || !r.done() || !slices.Equal(dirs, []string{"b"}) {
		t.Errorf("got %q, %v", dirs, ok)
	}
}

func TestRollingGivesUp(t *testing.T) {
	if _, ok := startRolling().slice(plant(t, map[string]int{"a": maxWidth + 1}), isCache, rollStart.Add(time.Second)); ok {
		t.Error("it took a directory that has grown too wide")
	}
	if _, ok := startRolling().slice(plant(t, nil), isCache, rollStart.Add(65*time.Second)); ok {
		t.Error("it went on past its deadline")
	}
	root := plant(t, nil)
	path, err := filepath.EvalSymlinks(root.Path("."))
	if err := errors.Join(err, os.Remove(path)); err != nil {
		t.Fatal(err)
	}
	if _, ok := startRolling().slice(root, isCache, rollStart); ok {
		t.Error("it finished a tree whose root has gone")
	}
}
