package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

const (
	replacing = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO
	// Closing is the only sign of writes through mmap.
	events = replacing | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK
)

// Watcher uses inotify itself, as fsnotify keys watches by path, and here a
// directory must keep its watch through any number of renames.
type Watcher struct {
	queue
	fd       int
	file     *os.File
	limit    int
	excluded func(path string, isDir bool) bool
	dirs     map[int32]watched
}

type watched struct {
	path string
	// added is whether Add has seen it since the last Sweep.
	added bool
}

// New watches nothing yet. Past limit paths, hints are Lost.
func New(limit int, excluded func(path string, isDir bool) bool) (*Watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("cannot start inotify: %w; see the node's fs.inotify.max_user_instances", err)
	}
	w := &Watcher{fd: fd, file: os.NewFile(uintptr(fd), "inotify"), limit: limit, excluded: excluded, dirs: map[int32]watched{}}
	w.Changed = make(chan struct{}, 1)
	go w.read()
	return w, nil
}

// Add watches an open directory, or learns its new path. Call it before reading the directory.
func (w *Watcher) Add(dir *os.File, path string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	id, err := unix.InotifyAddWatch(w.fd, "/proc/self/fd/"+strconv.Itoa(int(dir.Fd())), events)
	if errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("inotify ran out of watches after %d directories; raise the node's fs.inotify.max_user_watches", len(w.dirs))
	} else if err != nil {
		return fmt.Errorf("cannot watch %q: %w", dir.Name(), err)
	}
	w.dirs[int32(id)] = watched{path: path, added: true}
	return nil
}

// Sweep drops the directories that were not added since the last Sweep: they have left the tree.
func (w *Watcher) Sweep() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, dir := range w.dirs {
		if dir.added {
			w.dirs[id] = watched{path: dir.path}
			continue
		}
		_, _ = unix.InotifyRmWatch(w.fd, uint32(id)) // It may have been deleted.
		delete(w.dirs, id)
	}
}

// Close stops watching.
func (w *Watcher) Close() { _ = w.file.Close() }

func (w *Watcher) read() {
	buffer := make([]byte, 64<<10)
	for {
		n, err := w.file.Read(buffer)
		if err != nil {
			return
		}
		w.record(buffer[:n])
	}
}

func (w *Watcher) record(b []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(b) >= unix.SizeofInotifyEvent {
		id, mask := int32(binary.NativeEndian.Uint32(b)), binary.NativeEndian.Uint32(b[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(b[12:]))
		w.event(id, mask, string(bytes.TrimRight(b[unix.SizeofInotifyEvent:end], "\x00")))
		b = b[end:]
	}
	w.signal()
}

func (w *Watcher) event(id int32, mask uint32, name string) {
	dir, known := w.dirs[id]
	if mask&unix.IN_IGNORED != 0 {
		delete(w.dirs, id)
	}
	// Every directory but the root has a parent that tells of it.
	if mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0 || known && dir.path == "" && name == "" {
		w.hints.Lost = true
	}
	path := tree.Join(dir.path, name)
	if !known || name == "" || w.excluded(path, mask&unix.IN_ISDIR != 0) {
		return
	}
	var hint Hint
	if mask&unix.IN_MODIFY != 0 {
		hint |= Written
	}
	if mask&replacing != 0 {
		hint |= Replaced
	}
	w.hints.note(path, hint, w.limit)
}
