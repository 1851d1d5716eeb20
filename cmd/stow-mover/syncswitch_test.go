package main

import (
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// age returns once all files so far are older than a new one, by more than a sender allows for the tick of a clock.
func (r *rig) age() {
	stamp := func() time.Time {
		r.put(r.dir+"/clock", "")
		info, err := os.Stat(r.dir + "/clock")
		must(r.T, err)
		return info.ModTime()
	}
	before := stamp()
	r.eventually(func() string { return unless(stamp().Sub(before) > 50*time.Millisecond, "the clock stands still") })
}

func TestASwitchThatWasCutOffVouchesOnlyForAnUntouchedTarget(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){
		"untouched":    nil,
		"lost a file":  func(r *rig) { must(r.T, os.Remove(r.dst+"/dir/stays")) },
		"written anew": func(r *rig) { r.put(r.dst+"/dir/stays", "ONE") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.local()
			r.put(r.src+"/dir/stays", "one")
			r.put(r.src+"/dir/goes", "two")
			r.snapshotPass()
			must(t, os.Remove(r.src+"/dir/goes"))
			r.put(r.src+"/dir/comes", "three")
			// A trash that is no directory stops the switch halfway.
			trash := r.dst + "/.kubestow/sync/trash"
			r.put(trash, "")
			taken := r.snapshot()
			if got := r.startSender().result(moverapi.ReasonTargetUnwritable).Copy; got.State != moverapi.CopySwitching {
				t.Fatal(got)
			}
			must(t, os.Remove(trash))
			if r.age(); meanwhile == nil {
				r.wantPoint(r.settle(), taken)
				r.wantSame("")
				return
			}
			meanwhile(r)
			r.wantMixed(r.settle(), "something else")
			r.snapshotPass()
		})
	}
}

func TestASwitchThatCouldNotDeleteIsNotBegun(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("NOT TESTED: another user's directory needs root")
	}
	r := newRig(t)
	r.local()
	r.put(r.src+"/a", "one")
	r.put(r.src+"/z/inner/b", "two")
	r.unprivileged()
	r.snapshotPass()
	last := r.send.SnapshotTime
	must(t, os.Chown(r.dst+"/z/inner", 0, 0))
	before := describeTree(r.dst)
	must(t, os.RemoveAll(r.src+"/z"))
	r.put(r.src+"/a", "changed")
	r.snapshot()
	r.wantPoint(r.startSender().result(moverapi.ReasonTargetUnwritable, "z/inner").Copy, last)
	if diff := cmp.Diff(before, describeTree(r.dst)); diff != "" {
		t.Errorf("a pass that failed has changed the target:\n%s", diff)
	}
}

func TestTheTrashKeepsAFileWhoseOtherNameIsReplaced(t *testing.T) {
	inBothMethods(t, func(r *rig, pass func() int64) {
		r.put(r.src+"/current", "first")
		must(r.T, os.Link(r.src+"/current", r.src+"/backup"))
		pass()
		must(r.T, os.Remove(r.src+"/backup"))
		r.put(r.src+"/current", "second")
		pass()
		r.wantKept("trash", "backup", "first")
	})
}

func TestWhatACutPassLeftGoesBeforeTheTrash(t *testing.T) {
	r := newRig(t)
	seen := r.smallTarget("size=8m")
	r.local()
	r.put(r.src+"/db", noise(2*mib))
	r.put(r.src+"/deleted", noise(2*mib))
	pass := func() { r.snapshot(); r.startSender().result("") }
	pass()
	must(t, os.Remove(r.src+"/deleted"))
	pass()
	r.put(seen+"/.kubestow/sync/stage/db", noise(2*mib))
	r.put(r.src+"/db", noise(2*mib))
	if pass(); countFiles(seen+"/.kubestow/sync/trash") != 1 {
		t.Error("the trash was given up")
	}
}

func TestDirectoriesThatChangePlacesAreToldApart(t *testing.T) {
	r := newRig(t)
	r.local()
	for dir, version := range map[string]string{"/blue": "1.0", "/green": "1.1"} {
		r.put(r.src+dir+"/lib/VERSION", version)
		must(t, os.Chtimes(r.src+dir+"/lib/VERSION", time.Time{}, time.Unix(1, 0)))
	}
	r.age()
	r.pass()
	for _, move := range [][2]string{{"/blue", "/was-blue"}, {"/green", "/blue"}, {"/was-blue", "/green"}} {
		must(t, os.Rename(r.src+move[0], r.src+move[1]))
	}
	r.pass()
}

func TestAFileOfTheFutureIsNoSignOfAWriter(t *testing.T) {
	r := newRig(t)
	r.local()
	r.put(r.src+"/a", "one")
	must(t, os.Chtimes(r.src+"/a", time.Time{}, time.Now().Add(time.Hour)))
	r.snapshotPass()
	r.age()
	// So does kubelet for an fsGroup.
	must(t, os.Chown(r.dst+"/a", -1, os.Getegid()))
	r.wantPoint(r.settle(), r.send.SnapshotTime)
}

func TestAPauseDoesNotVouchForATargetThatWasWritten(t *testing.T) {
	r := newRig(t)
	r.put(r.src+"/dir/a", "one")
	receiver := r.startReceiver()
	r.snapshotPass()
	r.age()
	must(t, os.Remove(r.dst+"/dir/a"))
	r.wantMixed(receiver.pause("1", 0).Copy, "something else")
}

func TestTheLatestVersionOfAFileIsInTheLatestBatch(t *testing.T) {
	r := newRig(t)
	r.send.Once = true
	r.put(r.src+"/db", "")
	r.put(r.src+"/db-journal", "")
	r.startReceiver()
	pass := func() { r.startSender().result("") }
	pass()
	must(t, os.Remove(r.src+"/db-journal"))
	for _, version := range []string{"first", "latest"} {
		r.age()
		r.put(r.src+"/report", version)
		pass()
		must(t, os.Remove(r.src+"/report"))
		pass()
	}
	r.wantKept("trash", "report", "first", "latest")
}
