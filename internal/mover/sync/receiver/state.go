package receiver

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/receiver/guard"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	stateVersion  = 1
	maxStateBytes = 64 << 10
)

// state outlives the receiver, as JSON on its volume.
type state struct {
	Version int `json:"version"`
	guard.State
	// Clock is link.Begin's.
	Clock int64 `json:"clock,omitempty"`
	// Began is the first listing's clock. A file from before then is never young.
	Began int64 `json:"began,omitempty"`
	// Settled means that the target is as a complete pass left it, and flushed.
	Settled bool `json:"settled,omitempty"`
	// OnceToken is that pass's.
	OnceToken string `json:"onceToken,omitempty"`
	// SourceChanged is that pass's too, as in moverapi.SyncResult.
	SourceChanged bool `json:"sourceChanged,omitempty"`
	// FirstCopy is when one began that has not ended, in nanoseconds since 1970.
	FirstCopy int64 `json:"firstCopy,omitempty"`
	// Pruned means that the tree has been rid of all that the source does not have, and kept so.
	Pruned bool `json:"pruned,omitempty"`
	// OwesDeletions means that a pass has begun to bring files, and not yet deleted those that left the source with their coming.
	OwesDeletions bool `json:"owesDeletions,omitempty"`
	// Turn is the spec's. Turned means that it is new, and that no pass has made its deletions since.
	Turn   int  `json:"turn,omitempty"`
	Turned bool `json:"turned,omitempty"`
	// Resumed is the last resume token that the receiver of a device was given.
	Resumed string `json:"resumed,omitempty"`

	// Copy is what the target is. While it is switching the journal counts, and Cleared says that its obstacles are gone.
	// A receiver of the first release drops it with its first pass, and so leaves no claim that it does not keep.
	Copy    moverapi.Copy `json:"copy,omitzero"`
	Cleared bool          `json:"cleared,omitempty"`
	// Sealed is the target's own time when the receiver had last written it, unless it has since.
	Sealed int64 `json:"sealed,omitempty"`
	// Unflushed is the target's own time since when the receiver has written files that it has not flushed.
	// A power cut can leave such a one with the source's size and time, and zeros for its content.
	Unflushed int64 `json:"unflushed,omitempty"`
}

// loadState reads the state in dir. A damaged one may have had a tripped guard, so it is an error.
func loadState(dir *tree.Dir) (state, error) {
	f, err := dir.OpenFile(stateFileName, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return state{}, nil
	} else if err != nil {
		return state{}, err
	}
	defer func() { _ = f.Close() }()
	var s state
	if err = json.NewDecoder(io.LimitReader(f, maxStateBytes)).Decode(&s); err == nil && s.Version != stateVersion {
		err = fmt.Errorf("it has version %d, and this mover knows %d", s.Version, stateVersion)
	}
	if err != nil {
		return state{}, failure.New(moverapi.ReasonBadState, "cannot use %s: %w; deleting it resets the guards and keeps the data", f.Name(), err)
	}
	if shown := s.ShownFiles(); shown > 0 {
		if list := readFile(dir, shownName, 8*shown+1); int64(len(list)) == 8*shown {
			for id := range slices.Chunk(list, 8) {
				s.Shown = append(s.Shown, guard.FileID(binary.BigEndian.Uint64(id)))
			}
			slices.Sort(s.Shown)
		}
	}
	return s, nil
}

// readFile returns what it can read of a file that the state can do without.
func readFile(dir *tree.Dir, name string, most int64) []byte {
	f, err := dir.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	content, _ := io.ReadAll(io.LimitReader(f, most))
	return content
}

// saveShown replaces the list of the files that a guard has counted. If it is missing or cut short, a resume goes by their number.
func saveShown(dir *tree.Dir, files []guard.FileID) error {
	if err := dir.Remove(tree.Name{Name: shownName}); err != nil && !tree.Gone(err) {
		return err
	} else if len(files) == 0 {
		return nil
	}
	f, err := dir.OpenFile(shownName, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	var list []byte
	for _, id := range files {
		list = binary.BigEndian.AppendUint64(list, uint64(id))
	}
	_, err = f.Write(list)
	return errors.Join(err, f.Sync(), f.Close())
}

// save replaces the state in dir, atomically and durably.
func (s state) save(dir *tree.Dir) error {
	s.Version = stateVersion
	f, err := dir.OpenFile(stateFileName+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(s), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := dir.Rename(stateFileName+".new", dir, stateFileName); err != nil {
		return err
	}
	return dir.File().Sync()
}

// saveState also works on a full target.
func (r *Receiver) saveState() error {
	return r.volume.withRoom(func() error { return r.state.save(r.volume.state) })
}
