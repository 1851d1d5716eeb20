package main

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

var syncSeeds = flag.Int("sync-seeds", 6, "how many seeds TestSyncConverges tries")

// mutate does one random thing to a tree. With so few names, they often meet, and many attempts fail.
func mutate(random *rand.Rand, root string, links bool) {
	path := func() string {
		names := []string{"a", "b", "-c", "d\n*"}
		path := root
		for range 1 + random.IntN(3) {
			// The test must not write through its own symlinks.
			if info, err := os.Lstat(path); err != nil || !info.IsDir() {
				break
			}
			path += "/" + names[random.IntN(len(names))]
		}
		return path
	}
	content := func(size int) []byte {
		return []byte(strings.Repeat(fmt.Sprintf("%016x", random.Uint64()), size/16+1)[:size])
	}
	target := path()
	info, err := os.Lstat(target)
	regular := err == nil && info.Mode().IsRegular()
	switch op := random.IntN(14); {
	case op < 3 && (regular || err != nil):
		_ = os.WriteFile(target, content(random.IntN(1<<(4+random.IntN(17)))), 0o644)
	case op == 3 && regular:
		_ = os.WriteFile(target, content(int(info.Size())), 0o644)
	case op == 4 || op == 5:
		_ = os.Remove(target)
		_ = os.Mkdir(target, 0o755)
	case op == 6:
		_ = os.RemoveAll(target)
	case op == 7 || op == 8:
		_ = syscall.Rename(target, path())
	case op == 9:
		_ = os.Symlink([]string{"a", "..", "nowhere"}[random.IntN(3)], target)
	case op == 10 && regular && links:
		_ = os.Link(target, path())
	case op == 11 && (regular || err == nil && info.IsDir()):
		_ = os.Chmod(target, 0o700|os.FileMode(random.IntN(0o100)))
		_ = unix.Setxattr(target, "user.note", content(8), 0)
	case op == 12 && regular:
		_ = os.Truncate(target, int64(random.IntN(mib)))
	}
}

func changeTimes(t *testing.T, root string) map[string]unix.Timespec {
	times := map[string]unix.Timespec{}
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var st unix.Stat_t
		if err == nil && !entry.IsDir() {
			err = unix.Lstat(path, &st)
			times[path] = st.Ctim
		}
		return err
	}))
	return times
}

func TestSyncConverges(t *testing.T) {
	for seed := range *syncSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newRig(t)
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			r.receive.Deletion = moverapi.Deletion{Mirror: seed%4 > 1, MaxDelete: "100%"}
			// Without hard links, notifications alone must be enough. A write through a name that is gone at once needs a full pass.
			links := seed%2 == 1
			if links {
				r.send.FullPassEvery = time.Second
			}
			if seed%3 == 2 {
				r.pad()
			}
			r.put(r.src+"/pad/keeps the source from being empty", "")
			// A file that changed in the 20 ms before a pass is copied again after a restart.
			time.Sleep(50 * time.Millisecond)
			sender, receiver := r.startBoth()
			untouched := changeTimes(t, r.dst+"/pad")
			for range 10 {
				faults := random.IntN(3) > 0
				for range 150 {
					mutate(random, r.src, links)
					time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond) // This paces the writer, to land amid passes.
					switch fault := random.IntN(150); {
					case !faults:
					case fault == 0:
						sender.signal(syscall.SIGKILL)
						sender = r.startSender()
					case fault == 1:
						receiver.signal(syscall.SIGKILL)
						receiver = r.startReceiver()
					case fault == 2:
						r.cut()
					}
				}
				r.converge()
			}
			// Converging would hide a file that was deleted by mistake and then copied again.
			if diff := cmp.Diff(untouched, changeTimes(t, r.dst+"/pad")); diff != "" {
				t.Errorf("the copies of files that never changed were touched:\n%s", diff)
			}
		})
	}
}
