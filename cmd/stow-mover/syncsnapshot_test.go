package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

var syncKills = flag.Int("sync-kills", 8, "how many passes each seed of TestACutLeavesAPointInTime cuts")

// snapshot has the next sender read a copy of the source, on what is another volume to it.
func (r *rig) snapshot() time.Time {
	r.Helper()
	r.send.Once, r.send.SnapshotTime = true, time.Now().UTC()
	r.send.Dir = fmt.Sprint(r.dir, "/snapshot-", r.send.SnapshotTime.UnixNano())
	if out, err := exec.Command("cp", "-a", r.src, r.send.Dir).CombinedOutput(); err != nil {
		r.Fatalf("%v: %s", err, out)
	}
	return r.send.SnapshotTime
}

func (r *rig) wantPoint(got *moverapi.Copy, taken time.Time) {
	r.Helper()
	if diff := cmp.Diff(&moverapi.Copy{State: moverapi.CopyPointInTime, Time: taken, Snapshot: true}, got); diff != "" {
		r.Errorf("the copy is not said to be the snapshot:\n%s", diff)
	}
}

func (r *rig) wantMixed(got *moverapi.Copy, why string) {
	r.Helper()
	if got == nil || got.State != moverapi.CopyMixed || !strings.Contains(got.Why, why) {
		r.Errorf("%s; want it mixed, for %q", got, why)
	}
}

// snapshotPass makes one that must leave the target equal to the source.
func (r *rig) snapshotPass() moverapi.SyncResult {
	r.Helper()
	taken := r.snapshot()
	result := r.startSender().result("")
	r.wantPoint(result.Copy, taken)
	r.wantSame("")
	return result
}

// settle runs a receiver that has neither a sender nor certificates.
func (r *rig) settle() *moverapi.Copy {
	r.Helper()
	spec := moverapi.ReceiverSpec{Dir: r.dst, Settle: true}
	return r.startSide(&spec.SyncOptions, func() []string { return spec.Args() }).result("").Copy
}

func TestSnapshotsFollowOneAnother(t *testing.T) {
	r := newRig(t)
	r.send.SourceID = "claim"
	r.plantOddities(r.src)
	r.put(r.src+"/becomes-dir", "a file")
	r.put(r.src+"/becomes-file/inner", "in a tree")
	receiver := r.startReceiver()
	r.snapshotPass()

	r.plantOddities(r.src + "/deep")
	must(t, os.Rename(r.src+"/becomes-dir", r.dir+"/moved"))
	must(t, os.Rename(r.src+"/becomes-file", r.src+"/becomes-dir"))
	must(t, os.Rename(r.dir+"/moved", r.src+"/becomes-file"))
	must(t, os.Remove(r.src+"/-rf"))
	must(t, os.Chmod(r.src+"/*", 0o600))
	must(t, os.Chmod(r.src+"/empty", 0o555))
	must(t, os.Chmod(r.src, 0o750))
	r.put(r.src+"/--delete", "through one of two names")
	r.snapshotPass()
	r.wantKept("trash", "-rf", "-rf")

	untouched := changeTimes(t, r.dst+"/deep")
	r.snapshotPass()
	if diff := cmp.Diff(untouched, changeTimes(t, r.dst+"/deep")); diff != "" {
		t.Errorf("a pass with nothing to do has written files:\n%s", diff)
	}
	status := receiver.now()
	if r.wantPoint(status.Copy, r.send.SnapshotTime); status.Passes != 3 || status.Problem != nil {
		t.Errorf("the receiver has %+v, %+v", status, status.Problem)
	}
	paused := receiver.pause("1", 0)
	r.wantPoint(paused.Copy, r.send.SnapshotTime)
	receiver.release(paused, true)

	// The volume itself is no other source than its snapshots, but another claim is.
	r.put(r.src+"/new", "")
	r.send.Dir, r.send.SnapshotTime = r.src, time.Time{}
	r.startSender().result("")
	r.snapshotPass()
	must(t, os.Remove(r.src+"/new"))
	r.send.SourceID = "another claim"
	last := r.send.SnapshotTime
	r.snapshot()
	r.wantPoint(r.startSender().result(moverapi.ReasonSourceSwapped).Copy, last)
	receiver.result(moverapi.ReasonSourceSwapped)
	r.wantPoint(r.settle(), last)
	r.startReceiver().result(moverapi.ReasonSourceSwapped)
}

func TestSnapshotsAsNonRoot(t *testing.T) {
	r := newRig(t)
	r.local()
	lock := func(mode os.FileMode) {
		for _, path := range []string{"/locked", "/locked/inner"} {
			must(t, os.Chmod(r.src+path, mode))
		}
		r.unprivileged()
	}
	r.put(r.src+"/locked/inner/a", "one")
	r.put(r.src+"/locked/b", "two")
	lock(0o555)
	r.snapshotPass()
	lock(0o755)
	r.put(r.src+"/locked/inner/a", "changed")
	must(t, os.Rename(r.src+"/locked/b", r.src+"/locked/inner/b"))
	lock(0o555)
	r.snapshotPass()

	last, before := r.send.SnapshotTime, describeTree(r.dst)
	r.put(r.src+"/locked/inner/a", "never seen")
	r.put(r.src+"/locked/inner/b", "secret")
	r.snapshot()
	must(t, os.Chmod(r.send.Dir+"/locked/inner/b", 0))
	r.wantPoint(r.startSender().result(moverapi.ReasonSourceUnreadable).Copy, last)
	if diff := cmp.Diff(before, describeTree(r.dst)); diff != "" {
		t.Errorf("a pass that failed has changed the target:\n%s", diff)
	}
}

func TestACutLeavesAPointInTime(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRig(t)
			random := rand.New(rand.NewPCG(seed, 1))
			r.receive.Deletion = moverapi.Deletion{Mirror: seed%2 == 1, MaxDelete: "100%"}
			r.fill(r.src+"/tables", 100)
			receiver := r.startReceiver()
			r.snapshotPass()
			points := map[time.Time]map[string]string{r.send.SnapshotTime: describeTree(r.src)}
			switching := func() bool {
				state, _ := os.ReadFile(r.dst + "/.kubestow/sync/state.json")
				return bytes.Contains(state, []byte(moverapi.CopySwitching))
			}
			staging := func() bool {
				_, err := os.Stat(r.dst + "/.kubestow/sync/stage/tables")
				return err == nil
			}
			for pass, halfSwitched := 0, 0; pass < *syncKills || halfSwitched == 0; pass++ {
				if pass > *syncKills+50 {
					t.Fatal("no kill has come during a switch")
				}
				for range 60 {
					mutate(random, r.src, true)
				}
				for i := range 100 {
					r.put(fmt.Sprintf("%s/tables/%03d", r.src, i), fmt.Sprintf("%8d", pass))
				}
				points[r.snapshot()] = describeTree(r.src)
				sender, moment := r.startSender(), []func() bool{switching, staging}[pass%2]
				for !moment() && !sender.hasEnded() {
					time.Sleep(200 * time.Microsecond)
				}
				time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond) // This picks the moment.
				switch random.IntN(4) * (pass % 2) {
				case 1:
					r.cut()
				case 2:
					sender.signal(syscall.SIGKILL)
					receiver.signal(syscall.SIGTERM)
				}
				receiver.signal(syscall.SIGKILL)
				sender.signal(syscall.SIGKILL)
				if switching() {
					halfSwitched++
				}
				got := r.settleOrRestart(pass%4 == 0)
				if diff := cmp.Diff(points[got.Time], describeTree(r.dst)); diff != "" || !got.IsPointInTime() {
					t.Fatalf("pass %d: %s, and it differs from that:\n%s", pass, got, diff)
				}
				receiver = r.startReceiver()
			}
			r.snapshotPass()
		})
	}
}

func (s *side) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// settleOrRestart returns what a receiver without a sender says of the copy. An ordinary one leaves the stage for the next pass.
func (r *rig) settleOrRestart(settle bool) *moverapi.Copy {
	if settle {
		return r.settle()
	}
	receiver := r.startReceiver()
	defer receiver.signal(syscall.SIGTERM)
	return receiver.until("its state", func(s moverapi.SyncStatus) bool { return s.Phase == moverapi.PhaseConnecting }).Copy
}

func TestASnapshotPassResumes(t *testing.T) {
	r := newRig(t)
	r.put(r.src+"/a", noise(3*mib))
	r.put(r.src+"/b", noise(5*mib))
	r.send.BandwidthLimit = 4 * mib
	r.snapshot()
	receiver, sender := r.startReceiver(), r.startSender()
	r.eventually(func() string {
		info, err := os.Stat(r.dst + "/.kubestow/sync/stage/b")
		return unless(err == nil && info.Size() > 2*mib, "half has not come")
	})
	sender.signal(syscall.SIGKILL)
	receiver.signal(syscall.SIGKILL)
	r.wantFiles(0)
	r.startReceiver()
	if sent := r.snapshotPass().BytesSent; sent > 4*mib {
		t.Errorf("sent %d bytes for the last 3 MiB", sent)
	}
}

// Here the snapshots are the source's own directory, and so keep its inodes and change times, as those of a block device do.
func TestASnapshotShowsWritesThatKeptSizeAndTime(t *testing.T) {
	r := newRig(t)
	r.local()
	old := time.Now().Add(-time.Hour)
	for _, content := range []string{"one", "two", "ten"} {
		for _, name := range []string{"/a", "/linked"} {
			r.put(r.src+name, content)
			must(t, os.Chtimes(r.src+name, time.Time{}, old))
		}
		_ = os.Link(r.src+"/linked", r.src+"/other-name") // It is there after the first time.
		r.send.SnapshotTime = time.Now()
		r.pass()
	}
}

func TestACopyThatIsNoSnapshotSaysSo(t *testing.T) {
	r := newRig(t)
	r.local()
	r.put(r.src+"/dir/a", "one")
	r.put(r.src+"/dir/b", "two")
	r.snapshotPass()

	// An application runs on the copy, and leaves a file with its size and time as they were.
	info, err := os.Stat(r.dst + "/dir/a")
	must(t, err)
	r.eventually(func() string {
		r.put(r.dst+"/dir/a", "ONE")
		return unless(!r.settle().IsPointInTime(), "a target that was written is still said to be the snapshot")
	})
	must(t, os.Chtimes(r.dst+"/dir/a", time.Time{}, info.ModTime()))
	r.snapshotPass()

	r.send.Deletion.Retain = true
	must(t, os.Remove(r.src+"/dir/b"))
	r.snapshot()
	r.wantMixed(r.startSender().result("").Copy, "Retain")

	r.send = moverapi.SenderSpec{Dir: r.src, Target: r.dst}
	mover := r.startSender()
	r.wantMixed(mover.until("a pass", func(s moverapi.SyncStatus) bool { return s.Passes > 0 }).Copy, "live volume")
	mover.signal(syscall.SIGKILL)
	r.wantMixed(r.settle(), "live volume")
}

func TestASnapshotIsNotSentToTheFirstRelease(t *testing.T) {
	r := newRig(t)
	r.put(r.src+"/a", "one")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r.receiverAddress.Store(new(listener.Addr().String()))
	r.snapshot()
	sender := r.startSender()
	conn, err := listener.Accept()
	must(t, err)
	session, err := link.Credentials{Dir: r.receive.TLSDir}.Accept(t.Context(), conn, func(int) {})
	must(t, err)
	must(t, session.Send(link.Message{Hello: &link.Hello{Version: link.Version, Run: "old", Always: true}}))
	if result := sender.result(moverapi.ReasonPeerTooOld, "point in time", "Upgrade"); result.Copy != nil {
		t.Errorf("the result says: %s", result.Copy)
	}
}
