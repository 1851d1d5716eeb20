package replica

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of /proc/PID/stat, which Linux keeps the same whatever its own timer.
const clockTick = 10 * time.Millisecond

// usage is that of some processes together.
type usage struct {
	// cpu includes the children that they have waited for.
	cpu      time.Duration
	resident int64
	// mapped is the size of one process's address space.
	mapped int64
}

// usageOf adds up the processes and all their descendants.
func usageOf(pids ...int) usage { return usageBelow(usage{}, pids) }

func usageBelow(parent usage, pids []int) (total usage) {
	for _, pid := range pids {
		dir := "/proc/" + strconv.Itoa(pid)
		stat, err := os.ReadFile(dir + "/stat")
		if err != nil {
			continue // It has ended, and its parent has its time.
		}
		own := parseStat(stat)
		below := usageBelow(own, childrenOf(dir))
		// Between vfork and exec, a child shows its parent's memory and has none of its own.
		if own.mapped == parent.mapped && own.resident == parent.resident {
			own.resident = 0
		}
		total.cpu += own.cpu + below.cpu
		total.resident += own.resident + below.resident
	}
	return total
}

func childrenOf(dir string) (pids []int) {
	// A glob would list each thread's directory too, and take milliseconds from what is being timed.
	threads, _ := os.ReadDir(dir + "/task") // A process or thread that has ended has no children.
	for _, thread := range threads {
		text, _ := os.ReadFile(dir + "/task/" + thread.Name() + "/children")
		for field := range strings.FieldsSeq(string(text)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func parseStat(stat []byte) usage {
	// The second field is the program's name, which may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	field := func(number int) int64 {
		if number-3 >= len(fields) {
			return 0
		}
		n, _ := strconv.ParseInt(fields[number-3], 10, 64) // The kernel wrote it.
		return n
	}
	// proc_pid_stat(5) numbers them: utime, stime, cutime, cstime, vsize and rss.
	return usage{cpu: time.Duration(field(14)+field(15)+field(16)+field(17)) * clockTick, mapped: field(23), resident: field(24) * int64(os.Getpagesize())}
}
