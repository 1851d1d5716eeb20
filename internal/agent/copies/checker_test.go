package copies

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// release leaves a copy as the first release published it.
func (r *rig) release(uid string, tree files, digest string) {
	tree.write(r.T, r.data(uid, "."))
	data, err := os.OpenRoot(r.data(uid, "."))
	must(r.T, err, admit(r.Context(), data, 1<<30), data.Close())
	counts := tree.record()
	text := fmt.Appendf(nil, `{"source":%q,"digest":%q,"bytes":%d,"files":%d}`, source, digest, counts.Bytes, counts.Files)
	must(r.T, os.WriteFile(r.path(uid, datasetdir.Record), text, fileMode))
	// The filesystem's clock is coarse, and what the test does next must be later.
	r.eventually(func() error {
		probe := r.store.pool + "/probe"
		if must(r.T, os.WriteFile(probe, []byte("x"), 0o600)); !r.stat(probe).ModTime().After(r.stat(r.path(uid, datasetdir.Record)).ModTime()) {
			return errors.New("no time has passed")
		}
		return nil
	})
}

func TestReleasedCopiesAreTakenUp(t *testing.T) {
	r := newRig(t)
	r.release(first, model(), model().record().Digest)
	r.release(second, model(), ofAnArchive)
	r.order(first, datasetdir.Order{State: datasetdir.Ready, Expect: datasetdir.ExpectContent})
	r.start(rarely)
	prefix, archive := r.await(first, isSound), r.await(second, isSound)
	if !prefix.Verified || archive.Verified || prefix.Tree == "" || prefix.Tree != archive.Tree {
		t.Errorf("they are %+v and %+v", prefix, archive)
	}
	if mode := r.stat(r.path(first)).Mode().Perm(); mode != dirMode {
		t.Errorf("a server cannot enter a directory of mode %s", mode)
	}
	must(t, os.WriteFile(r.data(second, "a/b"), []byte("owt"), 0))
	r.awaitDamage(second, `"a/b" has the wrong content`)
}

func TestRottenReleasedCopiesAreNotVouchedFor(t *testing.T) {
	digest := model().record().Digest
	rotten := func(r *rig) { rot(r.T, r.data(first, "a/b")) }
	lost := func(r *rig) { must(r.T, os.Remove(r.data(first, "a/b"))) }
	for name, tc := range map[string]struct {
		digest, expect string
		spoil          func(r *rig)
		words          string
	}{
		"rot":                   {digest, datasetdir.ExpectContent, rotten, "do not give the content digest"},
		"a missing file":        {digest, datasetdir.ExpectContent, lost, "it has 4 files"},
		"rot in an archive":     {ofAnArchive, "the other copy's tree", rotten, "differ from those"},
		"a loss in an archive":  {ofAnArchive, "", lost, "it has 4 files"},
		"a write to an archive": {ofAnArchive, "", func(r *rig) { must(r.T, os.WriteFile(r.data(first, "a/b"), []byte("owt"), 0)) }, `"a/b" was written after`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if r.publish(second, model(), datasetdir.Order{}); strings.HasSuffix(tc.expect, "tree") {
				tc.expect = r.wantState(second, v1alpha1.NodeCopyPublished).Tree
			}
			r.release(first, model(), tc.digest)
			tc.spoil(r)
			r.order(first, datasetdir.Order{State: datasetdir.Ready, Expect: tc.expect})
			r.start(rarely)
			r.awaitDamage(first, tc.words)
			if f := r.wantState(first, v1alpha1.NodeCopyPublished); f.Verified {
				t.Error("it is said to be verified")
			}
			r.order(first, datasetdir.Order{State: datasetdir.Copying, Expect: tc.expect})
			r.wantWritten(r.fill(first, model()), "a/b")
			r.mark(first, record{Source: source, Digest: tc.digest})
			r.finish(first, model())
		})
	}
}

func (r *rig) checkedBytes() int {
	families, err := r.registry.Gather()
	must(r.T, err)
	return int(families[0].GetMetric()[0].GetCounter().GetValue())
}

// Each agent here reads one chunk at once, and is stopped while it waits to pay for the second.
func TestChecksKeepTheirRateAndGoOnAfterRestarts(t *testing.T) {
	const chunk = filetree.ChunkBytes
	tree := files{"a": strings.Repeat("a", 3*chunk), "b": strings.Repeat("b", 3*chunk)}
	for name, listed := range map[string]bool{"a copy with a list": true, "a copy of the first release": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			if listed {
				r.publish(first, tree, datasetdir.Order{})
			} else {
				r.release(first, tree, tree.record().Digest)
			}
			for range 2 {
				r.start(Checking{Interval: time.Second, Rate: 1})
				r.eventually(func() error {
					if read := r.checkedBytes(); read < 2*chunk {
						return fmt.Errorf("%d bytes were read", read)
					}
					return nil
				})
				if r.stop(); r.checkedBytes() != 2*chunk {
					t.Errorf("%d bytes were read at one a second", r.checkedBytes())
				}
			}
			if listed {
				rot(t, r.data(first, "b"))
			}
			r.start(Checking{Interval: time.Second, Rate: 1 << 30})
			if listed {
				r.awaitDamage(first, `"b" has the wrong content`)
				if read := r.checkedBytes(); read != 2*chunk {
					t.Errorf("the last agent read %d bytes, want the last %d", read, 2*chunk)
				}
			} else if c := r.await(first, isSound); !c.Verified {
				t.Errorf("it is %+v", c)
			}
		})
	}
}

func TestACheckThatARepairOvertookRecordsNothing(t *testing.T) {
	r := newRig(t)
	r.publish(first, model(), datasetdir.Order{})
	seen := r.wantState(first, v1alpha1.NodeCopyPublished).record
	must(t, r.store.stage(t.Context(), first, datasetdir.Order{}, "a false alarm"))
	err := r.store.inCopy(first, func(c copyDir) error { return r.store.markDamaged(context.Background(), c, seen, damaged("old news")) })
	if f := r.wantState(first, v1alpha1.NodeCopyPublished); !errors.Is(err, errOvertaken) || f.Damage != "" {
		t.Errorf("got %v, and the damage %q", err, f.Damage)
	}
}
