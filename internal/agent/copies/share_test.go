package copies

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

func TestAVersionStoresOnlyTheDifference(t *testing.T) {
	r, old, next := newRig(t), model(), model().with("a/b", "changed")
	r.start(rarely)
	r.copy(first, old, "")
	r.wantWritten(r.copy(second, next, first), "a/b")
	r.wantShared("a/c/d", true)
	r.wantShared("a/b", false)
	r.wantFiles(first, old)

	// Each takes half of a shared file, rounded down.
	for _, uid := range []string{first, second} {
		r.await(uid, func(c Copy) bool { return c.SharedBytes == 2+3+3 })
	}
	r.order(first, datasetdir.Order{State: datasetdir.Removing})
	r.await(second, func(c Copy) bool { return isSound(c) && c.SharedBytes == 0 })
	r.wantFiles(second, next)
}

func TestAVersionOutlivesItsBase(t *testing.T) {
	r, next, order := newRig(t), model().with("new", "file"), datasetdir.Order{Bases: first}
	r.publish(first, model(), datasetdir.Order{})
	must(t, r.store.stage(t.Context(), second, order, ""))
	r.wantWritten(r.fill(second, next), "new")
	must(t, filepath.Walk(r.path(second, datasetdir.Staging), func(name string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && filetree.Links(info) > 1 {
			err = fmt.Errorf("a mover can write the shared file %s", name)
		}
		return err
	}))
	r.mark(second, next.record())
	must(t, r.store.condemn(first), r.store.purge(first), r.store.seal(second), r.store.publish(t.Context(), second, order))
	r.wantFiles(second, next)
}

func TestFilesThatAMoverWroteAreSharedIfRight(t *testing.T) {
	r, order := newRig(t), datasetdir.Order{Bases: first}
	must(t, r.store.stage(t.Context(), second, order, ""))
	r.fill(second, model())
	r.mark(second, model().record())
	r.publish(first, model(), datasetdir.Order{})
	rot(t, r.data(first, "a/b"))
	must(t, os.Chmod(r.data(first, "tool"), fileMode), r.store.seal(second), r.store.publish(t.Context(), second, order))
	r.wantFiles(second, model())
	r.wantShared("a/c/d", true)
}

func TestRotIsNotPassedOnToAVersion(t *testing.T) {
	r, next := newRig(t), model().with("new", "file")
	r.start(rarely)
	r.copy(first, model(), "")
	r.order(second, datasetdir.Order{State: datasetdir.Copying, Bases: first})
	r.fill(second, next)
	rot(t, r.data(first, "a/b"))
	r.mark(second, next.record())
	r.awaitDamage(first, `"a/b" has the wrong content`)
	r.await(second, func(c Copy) bool { return c.State == v1alpha1.NodeCopyPartial && c.Problem != "" })
	r.wantWritten(r.copy(second, next, first), "a/b", "new")
}

func TestASharedFileIsRepairedForBoth(t *testing.T) {
	r, next := newRig(t), model().with("new", "file")
	r.publish(first, model(), datasetdir.Order{})
	r.publish(second, next, datasetdir.Order{Bases: first})
	rot(t, r.data(first, "a/b"))
	// Only one of them is due.
	must(t, os.Remove(r.path(first, checksFile)), os.WriteFile(r.path(first, checksFile), fmt.Appendf(nil, `{"written":%d}`, longAgo.UnixNano()), 0o600))
	r.start(rarely)
	r.awaitDamage(first, "a/b")
	r.awaitDamage(second, "a/b")

	want := map[string]files{first: model(), second: next}
	for uid := range want {
		r.order(uid, datasetdir.Order{State: datasetdir.Copying, Bases: first + "," + second})
		r.wantWritten(r.fill(uid, want[uid]), "a/b")
	}
	for uid := range want {
		r.mark(uid, want[uid].record())
	}
	for uid := range want {
		r.finish(uid, want[uid])
	}
	r.wantShared("a/b", true)
	r.wantShared("a/c/d", true)
}

func TestAFullIndexKeepsTheLargerFiles(t *testing.T) {
	index, large := fileIndex{paths: map[fileKey]string{}}, filelist.Entry{Path: "large", Size: 1 << 30}
	for i := range 300_000 {
		index.add(first, filelist.Entry{Path: "small", Size: 100, Sum: filelist.Sum{byte(i), byte(i >> 8), byte(i >> 16)}})
	}
	if index.add(first, large); index.bytes > maxIndexBytes || index.paths[fileKey{size: large.Size}] == "" {
		t.Errorf("it has %d files in %d bytes", len(index.paths), index.bytes)
	}
}
