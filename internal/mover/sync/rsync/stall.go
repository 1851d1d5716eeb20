package rsync

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A transfer can stand still with the connection in good health: a file server
// does not answer the sender's rsync, or that of the first release meets what
// Client.ListFirst describes, with a hard link that was made after the listing.

// stallLooks is how many looks in a row must find nothing moving.
const stallLooks = 5

// A stallDetector tells such a client from one that is only quiet, as while it
// rebuilds a large file from the old copy.
type stallDetector struct {
	after    time.Duration
	received atomic.Int64

	last  progress
	still int
}

// progress is what changes while a transfer gets on.
type progress struct{ received, cpuTicks int64 }

// look reports whether the client has stalled. It is due stallLooks times in d.after.
func (d *stallDetector) look(cpuTicks int64, asleep bool) bool {
	now := progress{d.received.Load(), cpuTicks}
	if d.still++; !asleep || now != d.last {
		d.last, d.still = now, 0
	}
	return d.still >= stallLooks
}

// counted is a reader that adds up its bytes.
type counted struct {
	io.Reader
	total *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}

// activity sums the group's CPU time. It is not asleep if any of it runs or
// waits for a disk, or if there is no /proc to tell by.
func (p *process) activity() (cpuTicks int64, asleep bool) {
	// These are the places in proc_pid_stat(5), counted from after the command's name.
	const state, group, userTime, systemTime = 0, 2, 11, 12
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		text, _ := os.ReadFile(file) //nolint:gosec // The path is the kernel's. Its process may have ended.
		fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
		if len(fields) <= systemTime || fields[group] != strconv.Itoa(p.group) || fields[state] == "Z" {
			continue
		}
		if fields[state] != "S" {
			return 0, false
		}
		user, _ := strconv.ParseInt(fields[userTime], 10, 64)
		system, _ := strconv.ParseInt(fields[systemTime], 10, 64)
		cpuTicks, asleep = cpuTicks+user+system, true
	}
	return cpuTicks, asleep
}
