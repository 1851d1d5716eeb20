package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const diskBytes = 8 << 20

func diskImage(seed byte) []byte {
	image := make([]byte, diskBytes)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(image)
	return image
}

// newDeviceRig has two image files, of which the target is blank.
func newDeviceRig(t *testing.T, source []byte) *rig {
	r := newRig(t)
	r.src, r.dst = r.dir+"/source.img", r.dir+"/target.img"
	r.send.Dir, r.send.SourceID, r.receive.Dir, r.receive.StateDir = r.src, "disk", r.dst, r.dir+"/state"
	r.putImage(r.src, source)
	r.putImage(r.dst, make([]byte, len(source)))
	return r
}

// putImage writes in place, as on a device.
func (r *rig) putImage(path string, image []byte) {
	r.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	must(r.T, err)
	_, err = file.Write(image)
	must(r.T, err)
	must(r.T, file.Close())
}

func (r *rig) targetIs(image []byte) bool {
	got, err := os.ReadFile(r.dst)
	must(r.T, err)
	return bytes.Equal(got, image)
}

func (r *rig) wantTarget(image []byte) {
	r.Helper()
	if !r.targetIs(image) {
		r.Fatal("the target has other bytes than it should")
	}
}

// oneDevicePass wants both sides to end for the same reason, and returns the receiver's result.
func (r *rig) oneDevicePass(want moverapi.Reason, words ...string) moverapi.SyncResult {
	r.Helper()
	r.send.Once, r.receive.Once = true, true
	receiver, sender := r.startReceiver(), r.startSender()
	sender.result(want, words...)
	result := receiver.result(want, words...)
	r.receiverAddress.Store(nil)
	return result
}

func (r *rig) settleDevice() *moverapi.Copy {
	r.Helper()
	spec := moverapi.ReceiverSpec{Dir: r.dst, StateDir: r.receive.StateDir, Settle: true}
	return r.startSide(&spec.SyncOptions, func() []string { return spec.Args() }).result("").Copy
}

func TestDeviceSendsOnlyWhatChanged(t *testing.T) {
	image, rest := diskImage(1), []byte("beyond the source's end")
	clear(image[diskBytes/2:])
	r := newDeviceRig(t, image)
	r.putImage(r.dst, slices.Concat(make([]byte, diskBytes+2<<20), rest, make([]byte, 2<<20)))
	larger := func() []byte { return slices.Concat(image, make([]byte, 2<<20), rest, make([]byte, 2<<20)) }
	r.receive.OnceToken = "first"
	if got := r.oneDevicePass(""); !got.Copy.IsPointInTime() || got.Copy.Snapshot || got.BytesSent > diskBytes*51/100 {
		t.Errorf("a quiet source that is half zeros gave %+v, %+v", got, got.Copy)
	}
	r.wantTarget(larger())
	if got := r.startReceiver().result(""); !got.AlreadyDone || !got.Copy.IsPointInTime() {
		t.Errorf("the same token gave %+v, %+v", got, got.Copy)
	}

	image[5000]++
	clear(image[1<<20 : 2<<20])
	r.putImage(r.src, image)
	r.receive.OnceToken, r.send.SnapshotTime = "second", time.Unix(1_700_000_000, 0)
	if got := r.oneDevicePass(""); !got.Copy.IsPointInTime() || !got.Copy.Time.Equal(r.send.SnapshotTime) || got.BytesSent > 8<<10 {
		t.Errorf("a snapshot with one new page gave %+v, %+v", got, got.Copy)
	}
	r.wantTarget(larger())
}

func TestDeviceFollowsPausesAndMakesALastPass(t *testing.T) {
	image := diskImage(1)
	r := newDeviceRig(t, image)
	_, receiver := r.startBoth()
	image[0]++
	r.putImage(r.src, image)
	r.eventually(func() string { return unless(r.targetIs(image), "the change has not arrived") })

	image[1<<20]++
	r.putImage(r.src, image)
	paused := receiver.pause("one", time.Minute)
	r.wantTarget(image)
	image[2<<20]++
	r.putImage(r.src, image)
	receiver.release(paused, true)

	var last moverapi.LastAnswer
	r.eventually(func() string {
		last = ask[moverapi.LastAnswer](receiver, moverapi.LastPath, moverapi.LastRequest{ID: "last"})
		return unless(last.Done, fmt.Sprintf("the last pass is not done: %+v", last.Problem))
	})
	if r.wantTarget(image); !last.Copy.IsPointInTime() || last.SourceID != "disk" {
		t.Errorf("the last pass gave %+v, %+v", last, last.Copy)
	}
}

func TestDeviceThatKeepsChangingIsNoPointInTime(t *testing.T) {
	r := newDeviceRig(t, diskImage(1))
	source, err := os.OpenFile(r.src, os.O_WRONLY, 0)
	must(t, err)
	stopped := make(chan struct{})
	t.Cleanup(func() { <-stopped; _ = source.Close() })
	go func() {
		defer close(stopped)
		for i := 0; t.Context().Err() == nil; i++ {
			_, _ = source.WriteAt(fmt.Append(nil, i), 0)
			time.Sleep(time.Millisecond)
		}
	}()
	// The limit puts a long while between the two readings of the first page.
	r.putImage(r.dst, diskImage(1))
	r.send.BandwidthLimit = 8 << 10
	if got := r.oneDevicePass(""); !got.SourceChanged || got.Copy.State != moverapi.CopyMixed {
		t.Errorf("got %+v, %+v", got, got.Copy)
	}
}

func TestDeviceIsOneOfTwoPassesWheneverTheReceiverIsKilled(t *testing.T) {
	old := diskImage(0)
	r := newDeviceRig(t, old)
	r.send.SnapshotTime = time.Unix(1_700_000_000, 0)
	r.oneDevicePass("")
	journal, record := r.receive.StateDir+"/device.journal", r.receive.StateDir+"/device.json"
	for i, moment := range []func() bool{
		func() bool { info, err := os.Stat(journal); return err == nil && info.Size() > diskBytes/4 },
		func() bool { info, err := os.Stat(journal); return err == nil && info.Size() > diskBytes },
		func() bool { text, _ := os.ReadFile(record); return bytes.Contains(text, []byte("switching")) },
	} {
		next, oldTime := diskImage(byte(1+i)), r.settleDevice().Time
		r.putImage(r.src, next)
		r.send.SnapshotTime = r.send.SnapshotTime.Add(time.Hour)
		receiver, sender := r.startReceiver(), r.startSender()
		for ended := false; !ended && !moment(); {
			select {
			case <-receiver.ended:
				ended = true
			case <-time.After(100 * time.Microsecond):
			}
		}
		receiver.signal(syscall.SIGKILL)
		sender.signal(syscall.SIGKILL)

		switch got := r.settleDevice(); {
		case got.IsPointInTime() && got.Time.Equal(oldTime):
			t.Logf("Moment %d left the old pass.", i)
		case got.IsPointInTime() && got.Time.Equal(r.send.SnapshotTime):
			old = next
		default:
			t.Fatalf("moment %d left %+v", i, got)
		}
		r.wantTarget(old)
	}
}

func TestDeviceGuardsWaitForAResume(t *testing.T) {
	image := diskImage(1)
	r := newDeviceRig(t, image)
	trips := func(reason moverapi.Reason, source []byte, words string) {
		t.Helper()
		r.putImage(r.src, source)
		r.oneDevicePass(reason, words, "wrote nothing")
		r.startReceiver().result(reason)
		r.wantTarget(image)
		r.receive.Deletion.Resume += "x"
	}
	goesAhead := func(source []byte) {
		t.Helper()
		r.oneDevicePass("")
		image = source
		r.wantTarget(image)
	}
	image = diskImage(2)
	r.putImage(r.dst, image)
	trips(moverapi.ReasonSourceSwapped, diskImage(1), "next to none")
	goesAhead(diskImage(1))

	// A source with no name is known by its content.
	r.send.SourceID = ""
	trips(moverapi.ReasonSourceSwapped, diskImage(1), "not the volume")
	goesAhead(diskImage(1))
	trips(moverapi.ReasonSourceSwapped, diskImage(3), "next to none")
	if !r.settleDevice().IsPointInTime() {
		t.Error("a guard has cost the copy its point in time")
	}

	// That resume was not for a blank source.
	blank := make([]byte, diskBytes)
	trips(moverapi.ReasonSourceEmpty, blank, "blank")
	goesAhead(blank)
}

func TestDeviceThatAnApplicationHasUsedIsNoCopy(t *testing.T) {
	image := diskImage(1)
	r := newDeviceRig(t, image)
	r.oneDevicePass("")
	afterResume := func(token string) *moverapi.Copy {
		r.receive.Once, r.receive.Deletion.Resume = false, token
		receiver := r.startReceiver()
		defer receiver.signal(syscall.SIGTERM)
		return receiver.until("its state", func(s moverapi.SyncStatus) bool { return s.Phase == moverapi.PhaseConnecting }).Copy
	}
	if got := afterResume("for no reason"); !got.IsPointInTime() {
		t.Errorf("a resume has cost an untouched device its point in time: %s", got)
	}
	image[diskBytes/2]++
	r.putImage(r.dst, image)
	r.wantMixed(afterResume("after a promotion"), "not as a complete pass left it")
}

func TestDeviceRefusals(t *testing.T) {
	r := newDeviceRig(t, diskImage(1))
	small := diskImage(2)[:diskBytes-512]
	must(t, os.WriteFile(r.dst, small, 0o644))
	r.oneDevicePass(moverapi.ReasonTargetTooSmall, "8388096", "8388608")
	r.wantTarget(small)

	r.receive.Once = false
	receiver := r.startReceiver()
	r.send.Dir = t.TempDir()
	r.startSender().result(moverapi.ReasonVolumeModeMismatch)
	second := r.receive
	second.StateDir += "-2"
	r.startSide(&second.SyncOptions, func() []string { return second.Args() }).result(moverapi.ReasonTargetBusy)
	receiver.signal(syscall.SIGTERM)

	r.send.Dir, r.receive.Dir, r.receive.StateDir = r.src, t.TempDir(), ""
	r.startReceiver()
	r.startSender().result(moverapi.ReasonVolumeModeMismatch)
	r.wantTarget(small)
}

func TestDeviceOnOneMachine(t *testing.T) {
	image := diskImage(1)
	r := newDeviceRig(t, image)
	for args, want := range map[string]string{
		"source.img target.img":                     "--state-dir",
		"source.img new":                            "--state-dir",
		"source.img missing.img --state-dir state":  "no such file",
		"source.img ./source.img --state-dir state": "the same",
		"sender-tls target.img --state-dir state":   "VolumeModeMismatch",
		"source.img sender-tls --state-dir state":   "neither a block device nor an image file",
		"source.img target.img --state-dir state":   "Synced",
	} {
		cmd := exec.Command(binary, append([]string{"sync", "--once"}, strings.Fields(args)...)...)
		cmd.Dir = r.dir
		if out, err := cmd.CombinedOutput(); !strings.Contains(string(out), want) || (err == nil) != (want == "Synced") {
			t.Errorf("%s: got %q, %v; want %q", args, out, err, want)
		}
	}
	r.wantTarget(image)
	if made, _ := filepath.Glob(r.dir + "/[nm]*"); made != nil {
		t.Errorf("a refusal has made %v", made)
	}
}
