package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestAStalledTransferIsTriedAgain(t *testing.T) {
	r := newRig(t)
	r.receive.StallAfter, r.send.BandwidthLimit = time.Second, mib/2
	r.put(r.src+"/large", noise(2*mib))
	r.startReceiver()
	sender := r.startSender()
	sender.until("a transfer", func(s moverapi.SyncStatus) bool { return s.BytesSent > mib/4 })

	// With its rsync stopped the sender still answers, as it does in a deadlock.
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", sender.cmd.Process.Pid))
	must(t, err)
	stopped := 0
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may have ended.
		for child := range strings.FieldsSeq(string(children)) {
			pid, err := strconv.Atoi(child)
			must(t, err)
			must(t, syscall.Kill(pid, syscall.SIGSTOP))
			stopped++
		}
	}
	if stopped == 0 {
		t.Fatal("the sender has no rsync to stop")
	}
	r.converge()
}
