package copies

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

func (r *rig) wantState(uid string, want v1alpha1.NodeCopyState) found {
	r.Helper()
	all, err := r.store.scan()
	if err != nil || all[uid].State != want {
		r.Errorf("the scan gave %+v, %v, want %q", all, err, want)
	}
	return all[uid]
}

func TestLifeOfACopy(t *testing.T) {
	r, want := newRig(t), model()
	r.publish(second, want, datasetdir.Order{})
	listed := r.wantState(second, v1alpha1.NodeCopyPublished)

	// As a mover of the first release leaves it, and then a crash in the middle of publishing.
	must(t, r.store.stage(t.Context(), first, datasetdir.Order{}, ""))
	r.fill(first, want)
	r.mark(first, want.record())
	must(t, os.Remove(r.path(first, datasetdir.Staging, datasetdir.StagedList)), os.Remove(r.path(first, datasetdir.Staging, datasetdir.StagedLinks)))
	must(t, r.store.seal(first), os.WriteFile(r.path(first, datasetdir.Record), []byte(`{"sou`), 0o600))
	r.wantState(first, v1alpha1.NodeCopyPartial)

	must(t, r.store.publish(t.Context(), first, datasetdir.Order{Expect: listed.Tree}))
	if f := r.wantState(first, v1alpha1.NodeCopyPublished); !f.Verified || f.Bytes != want.record().Bytes {
		t.Errorf("it is %+v", f)
	}
	r.wantFiles(first, want)
	r.wantShared("a.txt", false)
	must(t, r.store.tidy(first), r.store.condemn(first))
	r.wantState(first, v1alpha1.NodeCopyRemoving)
	must(t, r.store.purge(first))
	r.wantState(first, "")
}

func TestOneFileGivesItsOwnDigest(t *testing.T) {
	r, want := newRig(t), files{"model.bin": "weights"}
	must(t, r.store.stage(t.Context(), first, datasetdir.Order{}, ""))
	r.fill(first, want)
	r.mark(first, record{Source: source, Digest: digestText(want.entries()[0].Sum[:])})
	must(t, r.store.seal(first), r.store.publish(t.Context(), first, datasetdir.Order{Expect: datasetdir.ExpectContent}))
}

func TestPublishRefusesWhatIsNotExact(t *testing.T) {
	type spoiling struct {
		*rig
		content, outside string
	}
	in := func(s spoiling, name string) string { return filepath.Join(s.content, name) }
	list := func(s spoiling) string { return s.path(first, datasetdir.Staging, datasetdir.StagedList) }
	link := func(s spoiling, name, target string) {
		writeEntries(s.T, s.path(first, datasetdir.Staging, datasetdir.StagedLinks), []filelist.Entry{{Path: name, Kind: filelist.File, Target: target}})
	}
	for name, spoil := range map[string]func(s spoiling){
		"content is a symlink":   func(s spoiling) { must(s.T, os.RemoveAll(s.content), os.Symlink(s.outside, s.content)) },
		"content is missing":     func(s spoiling) { must(s.T, os.RemoveAll(s.content)) },
		"so is its list":         func(s spoiling) { must(s.T, os.RemoveAll(s.content), os.Remove(list(s))) },
		"a FIFO":                 func(s spoiling) { must(s.T, syscall.Mkfifo(in(s, "pipe"), 0o600)) },
		"a flipped bit":          func(s spoiling) { rot(s.T, in(s, "a/b")) },
		"an extra file":          func(s spoiling) { files{"z": ""}.write(s.T, s.content) },
		"a missing file":         func(s spoiling) { must(s.T, os.Remove(in(s, "tool"))) },
		"another target":         func(s spoiling) { must(s.T, os.Remove(in(s, "link")), os.Symlink("/", in(s, "link"))) },
		"the marker leads out":   func(s spoiling) { s.mark(first, record{Source: "../../../../../neighbour", Digest: ofAnArchive}) },
		"the marker names a dot": func(s spoiling) { s.mark(first, record{Source: ".", Digest: ofAnArchive}) },
		"the list is a symlink":  func(s spoiling) { must(s.T, os.Remove(list(s)), os.Symlink(s.outside+"/secret", list(s))) },
		"the list is cut short":  func(s spoiling) { must(s.T, os.Truncate(list(s), 100)) },
		"the list has no end":    func(s spoiling) { must(s.T, os.Truncate(list(s), 1<<40)) },
		"a link to nothing":      func(s spoiling) { link(s, "new", second+"/data/new") },
		"a link below a symlink": func(s spoiling) {
			must(s.T, os.Symlink(s.outside, in(s, "out")))
			link(s, "out/new", second+"/data/other")
		},
		"links to a file of holes": func(s spoiling) {
			must(s.T, os.Remove(list(s)), os.Truncate(in(s, "empty"), 1<<40))
			for i := range 1000 {
				must(s.T, os.Link(in(s, "empty"), in(s, strconv.Itoa(i))))
			}
		},
		"a list that agrees with wrong files": func(s spoiling) {
			files{"a/b": "owt"}.write(s.T, s.content)
			writeEntries(s.T, list(s), model().with("a/b", "owt").entries())
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, order := newRig(t), datasetdir.Order{Bases: second, Expect: datasetdir.ExpectContent}
			outside := filepath.Join(r.store.pool, "neighbour")
			files{"secret": "theirs"}.write(t, outside)
			r.publish(second, files{"other": "file"}, datasetdir.Order{})
			must(t, r.store.stage(t.Context(), first, order, ""))
			r.fill(first, model())
			r.mark(first, model().record())
			spoil(spoiling{r, r.path(first, datasetdir.Staging, source), outside})
			must(t, r.store.seal(first))
			if err := r.store.publish(t.Context(), first, order); !isDamage(err) {
				t.Errorf("got %v, want damage", err)
			}
			r.wantState(first, v1alpha1.NodeCopyPartial)
			must(t, r.store.condemn(first), r.store.purge(first))
			if left, _ := os.ReadDir(outside); len(left) != 1 || r.stat(outside).Mode() != fs.ModeDir|0o700 || r.stat(outside+"/secret").Mode() != 0o600 {
				t.Error("a directory outside the copy was changed")
			}
			if f := r.wantState(second, v1alpha1.NodeCopyPublished); f.Damage != "" {
				t.Errorf("the other copy is blamed: %s", f.Damage)
			}
		})
	}
}

// The content digest says nothing of symlinks, and nothing at all of an archive's files.
func TestPublishRefusesAnotherTree(t *testing.T) {
	r := newRig(t)
	r.publish(second, model(), datasetdir.Order{})
	order := datasetdir.Order{Expect: r.wantState(second, v1alpha1.NodeCopyPublished).Tree}
	must(t, r.store.stage(t.Context(), first, order, ""))
	r.fill(first, model().with("link", "->/etc/shadow"))
	r.mark(first, model().record())
	must(t, r.store.seal(first))
	if err := r.store.publish(t.Context(), first, order); !isDamage(err) || !strings.Contains(err.Error(), "pinned") {
		t.Errorf("got %v, want damage", err)
	}
}

func TestScanTellsLossFromIgnorance(t *testing.T) {
	r := newRig(t)
	r.wantState(first, "")
	for uid, lost := range map[string]string{first: datasetdir.Data, second: datasetdir.Record} {
		r.publish(uid, model(), datasetdir.Order{})
		must(t, os.RemoveAll(r.path(uid, lost)))
		r.wantState(uid, v1alpha1.NodeCopyDamaged)
	}
	if all, err := (&store{pool: filepath.Join(t.TempDir(), "missing")}).scan(); err == nil {
		t.Errorf("a missing pool gave %v and no error", all)
	}
}

func TestNextStep(t *testing.T) {
	partial, whole := v1alpha1.NodeCopy{State: v1alpha1.NodeCopyPartial}, found{NodeCopy: v1alpha1.NodeCopy{State: v1alpha1.NodeCopyPublished}}
	filled, sealed, broken := found{NodeCopy: partial, staged: true, filled: true}, found{NodeCopy: partial, sealed: true}, whole
	broken.Damage = "a file is missing"
	for _, tc := range []struct {
		name    string
		found   found
		wanted  datasetdir.State
		writing bool
		want    step
	}{
		{"seals", filled, datasetdir.Copying, false, stepSeal},
		{"not under a mover", filled, datasetdir.Copying, true, stepNone},
		{"publishes", sealed, datasetdir.Copying, false, stepPublish},
		{"nor under one that came late", sealed, datasetdir.Copying, true, stepNone},
		{"no label deletes nothing", whole, "", false, stepNone},
		{"nor does one from a newer manager", whole, "archiving", false, stepNone},
		{"a whole copy is not staged again", whole, datasetdir.Copying, false, stepNone},
		{"a damaged one is", broken, datasetdir.Copying, true, stepStage},
		{"but not while it is offered", broken, datasetdir.Ready, false, stepNone},
		{"removes when told", whole, datasetdir.Removing, false, stepRemove},
	} {
		if got := nextStep(judge(tc.found, datasetdir.Order{State: tc.wanted}, nil), tc.wanted, tc.writing); got != tc.want {
			t.Errorf("%s: got step %d, want %d", tc.name, got, tc.want)
		}
	}
}
