package ledger

import (
	"encoding/binary"
	"hash/fnv"
	"io"
	"maps"
	"os"
	"time"

	"kubestow.io/kubestow/internal/mover/tree"
)

// FileID stands for a path.
type FileID uint64

// IDOf is the same in every release, as IDs are stored.
func IDOf(path string) FileID {
	h := fnv.New64a()
	_, _ = io.WriteString(h, path) // A hash never fails.
	return FileID(h.Sum64())
}

const (
	// ShortLife is how long after it was made a file may go without that counting as a loss.
	ShortLife = time.Hour
	// MaxArrivals bounds memory. Further files count as if they had always been there.
	MaxArrivals = 100_000

	arrivalsName = "arrivals"
	arrivalBytes = 16
	compactEvery = 10 * time.Minute
)

// Arrival is a file that the source has made. Its time, like all of Arrivals', is the sender's.
type Arrival struct {
	ID   FileID
	Made int64
}

// Arrivals are the files of the last ShortLife. Forgetting one only makes the
// guards stricter, so their log is never flushed, and its errors are ignored.
type Arrivals struct {
	made      map[FileID]int64
	logged    int
	compacted time.Time
}

// LoadArrivals reads the log in dir.
func LoadArrivals(dir *tree.Dir) *Arrivals {
	a := &Arrivals{made: map[FileID]int64{}}
	for log := readFile(dir, arrivalsName, 3*MaxArrivals*arrivalBytes); len(log) >= arrivalBytes; log = log[arrivalBytes:] {
		a.made[FileID(binary.BigEndian.Uint64(log))] = int64(binary.BigEndian.Uint64(log[8:]))
	}
	return a
}

// Recent reports whether a time is within ShortLife of now. A file server's clock may be ahead.
func Recent(made, now int64) bool { return made > now-int64(ShortLife) && made < now+int64(ShortLife) }

// Has reports whether a file was made recently.
func (a *Arrivals) Has(id FileID, now int64) bool {
	made, ok := a.made[id]
	return ok && Recent(made, now)
}

// Note adds files, also to the log in dir.
func (a *Arrivals) Note(dir *tree.Dir, files []Arrival, now int64) {
	if len(files) == 0 {
		return
	}
	var log []byte
	add := func(id FileID, made int64) {
		log = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(log, uint64(id)), uint64(made))
		a.logged++
	}
	flags := os.O_APPEND
	if a.logged > 2*MaxArrivals || time.Since(a.compacted) > compactEvery {
		maps.DeleteFunc(a.made, func(_ FileID, made int64) bool { return !Recent(made, now) })
		flags, a.logged, a.compacted = os.O_TRUNC, 0, time.Now()
		for id, made := range a.made {
			add(id, made)
		}
	}
	for _, file := range files {
		// A journal comes again with every transaction.
		if made, known := a.made[file.ID]; known && file.Made-made > int64(time.Minute) || !known && len(a.made) < MaxArrivals {
			a.made[file.ID] = file.Made
			add(file.ID, file.Made)
		}
	}
	if len(log) == 0 {
		return
	}
	if f, err := dir.OpenFile(arrivalsName, os.O_WRONLY|os.O_CREATE|flags); err == nil {
		_, _ = f.Write(log)
		_ = f.Close()
	}
}
