package main

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func (s *side) askLast() moverapi.LastAnswer {
	return ask[moverapi.LastAnswer](s, moverapi.LastPath, moverapi.LastRequest{ID: "1"})
}

func TestTheLastPassOnRequest(t *testing.T) {
	for name, start := range map[string]func(*rig) *side{
		"following": func(r *rig) *side { _, receiver := r.startBoth(); return receiver },
		"scheduled": func(r *rig) *side {
			r.send.Schedule, r.receive.Schedule = "@yearly", "@yearly"
			_, receiver := r.startBoth()
			return receiver
		},
		"after snapshots": func(r *rig) *side {
			direct, receiver := r.send, r.startReceiver()
			r.snapshotPass()
			r.send = direct
			r.send.OnRequest = true
			r.startSender().until("the receiver", func(s moverapi.SyncStatus) bool { return s.Copy.IsPointInTime() })
			return receiver
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.send.SourceID = "claim"
			r.fill(r.src+"/dir", 5)
			must(t, unix.Setxattr(r.src+"/dir/003", "user.note", []byte("old"), 0))
			receiver := start(r)
			r.put(r.src+"/dir/000", "the last row")
			must(t, os.Remove(r.src+"/dir/001"))
			must(t, unix.Setxattr(r.src+"/dir/002", "user.note", []byte("new"), 0))
			var answer moverapi.LastAnswer
			r.eventually(func() string {
				answer = receiver.askLast()
				return unless(answer.Done, fmt.Sprintf("the last pass is not done: %+v", answer.Problem))
			})
			if r.wantSame(""); answer.SourceID != "claim" || answer.Files != 4 || !answer.Copy.IsPointInTime() {
				t.Errorf("the answer is %+v: %s", answer, answer.Copy)
			}
			// From here on the target is the application's.
			r.put(r.src+"/late", "")
			passes := receiver.now().Passes
			receiver.release(receiver.pause("1", 0), true)
			receiver.signal(syscall.SIGTERM)
			if r.wantFiles(4); receiver.result("").Passes != passes {
				t.Error("there was a pass after the last")
			}
		})
	}
}

func TestATurnResetsTheGuards(t *testing.T) {
	r := newRig(t)
	r.send.Once, r.receive.Deletion.MaxDelete = true, "10"
	r.fill(r.dst+"/older", 30)
	r.put(r.dst+"/.kubestow/sync/state.json", `{"version":1,"sourceID":"another/1","tripped":{"reason":"SourceSwapped","message":"as it was","resume":""}}`)
	r.upload("newer", 30)
	r.startReceiver().result(moverapi.ReasonSourceSwapped)
	r.receive.Turn = 1
	receiver := r.startReceiver()
	r.startSender().result("")
	r.wantSame("")
	r.wantKept("trash", "older/029", "29")

	receiver.signal(syscall.SIGTERM)
	r.startReceiver()
	r.removeRange("newer", 0, 20)
	r.startSender().result(moverapi.ReasonTooManyDeletions)
}
