package download

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// watchMemory samples what a process and its descendants have resident together,
// since GNU time tells only of the largest. The result ends it and returns the peak.
func watchMemory(pid int) (stop func() int64) {
	done, result := make(chan struct{}), make(chan int64)
	go func() {
		var peak int64
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-tick:
				peak = max(peak, memoryOfTree(strconv.Itoa(pid), ""))
			case <-done:
				result <- peak
				return
			}
		}
	}()
	return func() int64 {
		close(done)
		return <-result
	}
}

// memoryOfTree counts a process that has just ended as nothing. So it does one that
// has not yet left its parent's program, as the two share their memory until then.
func memoryOfTree(pid, parentProgram string) (total int64) {
	program, err := os.Readlink(filepath.Join("/proc", pid, "exe"))
	if err == nil && program != parentProgram {
		var size, pages int64
		statm, _ := os.ReadFile(filepath.Join("/proc", pid, "statm"))
		_, _ = fmt.Sscan(string(statm), &size, &pages)
		total = pages * int64(os.Getpagesize())
	}
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task/*/children"))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += memoryOfTree(child, program)
		}
	}
	return total
}
