package copies

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

func TestDamageIsFoundAndRepaired(t *testing.T) {
	replace := func(r *rig, name string, with files) {
		must(r.T, os.RemoveAll(r.data(first, name)))
		with.write(r.T, r.data(first, "."))
	}
	for name, tc := range map[string]struct {
		checking Checking
		spoil    func(r *rig)
		words    string
		// written is nil if no mover is needed.
		written []string
	}{
		"rot":                       {often, func(r *rig) { rot(r.T, r.data(first, "a/b")) }, `"a/b" has the wrong content`, []string{"a/b"}},
		"a write":                   {rarely, func(r *rig) { must(r.T, os.WriteFile(r.data(first, "a/b"), []byte("owt"), 0)) }, "wrong content", []string{"a/b"}},
		"a resized file":            {rarely, func(r *rig) { must(r.T, os.Truncate(r.data(first, "a/b"), 1)) }, "has 1 bytes, not 3", []string{"a/b"}},
		"a missing directory":       {rarely, func(r *rig) { replace(r, "a", nil) }, "is missing", []string{"a/b", "a/c/d"}},
		"a missing last file":       {rarely, func(r *rig) { replace(r, "tool", nil) }, `"tool" is missing`, []string{"tool"}},
		"another target":            {rarely, func(r *rig) { replace(r, "link", files{"link": "->/"}) }, `"link"`, []string{}},
		"a directory for a file":    {rarely, func(r *rig) { replace(r, "empty", files{"empty/x": ""}) }, `"empty"`, []string{"empty"}},
		"a symlink for a directory": {rarely, func(r *rig) { replace(r, "a/c", files{"a/c": "->.."}) }, `"a/c`, []string{"a/c/d"}},
		"an extra file":             {rarely, func(r *rig) { replace(r, "z", files{"z/y": ""}) }, `"z/" does not belong`, nil},
		"an extra FIFO":             {rarely, func(r *rig) { must(r.T, syscall.Mkfifo(r.data(first, "b"), 0o600)) }, `"b" does not belong`, nil},
		"rot, and no list": {rarely, func(r *rig) {
			rot(r.T, r.data(first, "a/b"))
			must(r.T, os.Truncate(r.path(first, datasetdir.List), 30))
		}, "list of files was lost", []string{"a/b"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.publish(first, model(), datasetdir.Order{})
			mounted, good := r.stat(r.data(first, ".")), r.stat(r.data(first, "a.txt"))
			tc.spoil(r)
			r.start(tc.checking)
			r.awaitDamage(first, tc.words)
			if tc.written == nil {
				r.order(first, datasetdir.Order{State: datasetdir.Copying})
				r.finish(first, model())
			} else {
				r.wantWritten(r.copy(first, model(), ""), tc.written...)
			}
			if !os.SameFile(mounted, r.stat(r.data(first, "."))) || !os.SameFile(good, r.stat(r.data(first, "a.txt"))) {
				t.Error("the mounted directory, or a good file, was replaced")
			}
		})
	}
}

func TestDamageIsReportedThoughItCannotBeRecorded(t *testing.T) {
	r := newRig(t)
	r.publish(first, model(), datasetdir.Order{})
	obstacle := r.path(first, datasetdir.Record+draftSuffix)
	must(t, os.Mkdir(obstacle, 0o700), os.Remove(r.data(first, "a/b")))
	r.start(rarely)
	r.awaitDamage(first, "is missing")
	must(t, os.Remove(obstacle))
	r.wantWritten(r.copy(first, model(), ""), "a/b")
}

// Reading a large copy takes longer than the controller lets a mover's pod wait for its directory.
func TestARepairAsksForAMoverOnlyOnceItIsStaged(t *testing.T) {
	r, order := newRig(t), datasetdir.Order{State: datasetdir.Copying, Expect: "another tree"}
	r.publish(first, model(), datasetdir.Order{})
	for _, want := range []v1alpha1.NodeCopyState{v1alpha1.NodeCopyFilled, v1alpha1.NodeCopyPartial} {
		f := judge(r.wantState(first, v1alpha1.NodeCopyPublished), order, nil)
		if got := describe(f, order, &job{}); got.State != want || got.Damage == "" {
			t.Errorf("it is reported as %+v, want %s and damaged", got, want)
		}
		must(t, r.store.stage(t.Context(), first, order, f.Damage))
	}
}

func TestWhatIsNoDamage(t *testing.T) {
	r := newRig(t)
	r.publish(first, model(), datasetdir.Order{})
	tree := r.wantState(first, v1alpha1.NodeCopyPublished).Tree
	must(t, os.Chtimes(r.data(first, "a/b"), time.Now(), time.Now()), os.Remove(r.path(first, datasetdir.List)))
	r.start(rarely)
	r.eventually(func() error {
		return r.store.inCopy(first, func(c copyDir) error {
			if _, err := c.Lstat(datasetdir.List); err != nil || readChecks(c.Root).Written <= longAgo.UnixNano() {
				return errors.Join(errors.New("the copy has not been read"), err)
			}
			return nil
		})
	})
	r.await(first, func(c Copy) bool { return isSound(c) && c.Tree == tree })
}

// damagedAndSealed has a mover's work for a copy that lacks two files and has an extra one.
func damagedAndSealed(t *testing.T, mover files) *rig {
	r := newRig(t)
	r.publish(first, model(), datasetdir.Order{})
	rot(t, r.data(first, "a/b"))
	must(t, os.Rename(r.data(first, "tool"), r.data(first, "extra")), r.store.stage(t.Context(), first, datasetdir.Order{}, "damage"))
	if f := r.wantState(first, v1alpha1.NodeCopyPublished); f.record.Lacking != 3+5 {
		t.Errorf("it is said to lack %d bytes", f.record.Lacking)
	}
	r.fill(first, mover)
	r.mark(first, model().record())
	must(t, r.store.seal(first))
	return r
}

func TestAWrongRepairChangesNothing(t *testing.T) {
	r := damagedAndSealed(t, model().with("a.txt", "evil"))
	if err := r.store.publish(t.Context(), first, datasetdir.Order{}); err == nil || isDamage(err) || !strings.Contains(err.Error(), "starting again") {
		t.Errorf("got %v", err)
	}
	want := model().with("a/b", "twn").with("extra", "#!run")
	delete(want, "tool")
	r.wantFiles(first, want)
	if f := r.wantState(first, v1alpha1.NodeCopyPublished); f.Damage == "" || f.untidy {
		t.Errorf("it is %+v, want it damaged and ready to be staged", f)
	}
}

// endsLate is cancelled once it has been asked so many times.
type endsLate struct {
	context.Context
	left atomic.Int64
}

func (c *endsLate) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestARepairCanBeCutShortAnywhere(t *testing.T) {
	r := damagedAndSealed(t, model())
	for steps := int64(0); ; steps++ {
		ctx := &endsLate{Context: context.Background()}
		ctx.left.Store(steps)
		err := r.store.publish(ctx, first, datasetdir.Order{})
		if text, readErr := os.ReadFile(r.data(first, "a/c/d")); string(text) != "three" {
			t.Fatalf("after %d steps a good file reads %q, %v", steps, text, readErr)
		}
		if f := r.wantState(first, v1alpha1.NodeCopyPublished); (f.Damage == "") != (err == nil) || err != nil && !errors.Is(err, context.Canceled) {
			t.Fatalf("after %d steps: got %v, and the damage %q", steps, err, f.Damage)
		}
		if err == nil {
			break
		}
	}
	r.wantFiles(first, model())
}
