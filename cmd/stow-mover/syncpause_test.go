package main

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func (s *side) pause(id string, timeout time.Duration) (answer moverapi.PauseAnswer) {
	s.Helper()
	s.eventually(func() string {
		answer = ask[moverapi.PauseAnswer](s, moverapi.PausePath, moverapi.PauseRequest{ID: id, Timeout: timeout})
		return unless(answer.Token != "", "the receiver has not paused")
	})
	return answer
}

func (s *side) release(answer moverapi.PauseAnswer, unbroken bool) {
	s.Helper()
	if got := ask[moverapi.ReleaseAnswer](s, moverapi.ReleasePath, moverapi.ReleaseRequest{Token: answer.Token}); got.Unbroken != unbroken {
		s.Errorf("the release says %+v, want unbroken: %t", got, unbroken)
	}
}

func TestPauseUnderABusyWriter(t *testing.T) {
	r := newRig(t)
	r.receive.Deletion = moverapi.Deletion{Mirror: true, MaxDelete: "100%"}
	r.put(r.src+"/still", "")
	sender, receiver := r.startBoth()
	stopped := make(chan struct{})
	t.Cleanup(func() { <-stopped })
	go func() {
		defer close(stopped)
		for i := 0; t.Context().Err() == nil; i++ {
			_ = os.WriteFile(fmt.Sprint(r.src, "/", i%20), make([]byte, i%7*9000), 0o644)
			_ = os.Remove(fmt.Sprint(r.src, "/", i%13))
			time.Sleep(time.Millisecond)
		}
	}()
	for i := range 3 {
		id := fmt.Sprint("good-", i)
		r.put(r.src+"/before", id)
		paused := receiver.pause(id, time.Minute)
		at := describeTree(r.dst)
		r.arrives("before", id)
		start := time.Now()
		sender.until("changes to pile up", func(s moverapi.SyncStatus) bool { return s.Lag > 0 && time.Since(start) > 300*time.Millisecond })
		if diff := cmp.Diff(at, describeTree(r.dst)); diff != "" || receiver.now().Phase != moverapi.PhasePaused {
			t.Errorf("the target did not stand still:\n%s", diff)
		}
		receiver.release(paused, true)
		receiver.release(paused, true)
	}

	abandoned := receiver.pause("abandoned", 300*time.Millisecond)
	r.put(r.src+"/after", "the loop goes on")
	r.arrives("after", "the loop goes on")
	receiver.release(abandoned, false)

	replaced := receiver.pause("replaced", time.Minute)
	lost := receiver.pause("same", time.Minute)
	receiver.release(replaced, false)
	receiver.signal(syscall.SIGKILL)
	receiver = r.startReceiver()
	again := receiver.pause("same", time.Minute)
	receiver.release(lost, false)
	receiver.release(again, true)
}

func TestPauseUnderASchedule(t *testing.T) {
	r := newRig(t)
	r.send.Schedule, r.receive.Schedule = "@yearly", "@yearly"
	r.put(r.src+"/a", "one")
	receiver := r.startReceiver()
	if got := ask[moverapi.PauseAnswer](receiver, moverapi.PausePath, moverapi.PauseRequest{ID: "1"}); got.State != moverapi.PausePending {
		t.Fatalf("before any pass, the pause is %s", got.State)
	}
	r.startSender()
	receiver.release(receiver.pause("1", 0), true)
	r.put(r.src+"/a", "not due")
	receiver.release(receiver.pause("2", 0), true)
	receiver.signal(syscall.SIGKILL)
	receiver = r.startReceiver()
	receiver.release(receiver.pause("3", 0), true)
	r.arrives("a", "one")
}

func TestPauseAfterTheOnlyPass(t *testing.T) {
	r := newRig(t)
	r.send.Once, r.receive.Once, r.receive.AwaitBarrier = true, true, time.Hour
	r.put(r.src+"/a", "one")
	receiver := r.startReceiver()
	r.startSender().result("")
	receiver.release(receiver.pause("1", 0), true)
	receiver.result("")
}
