package ledger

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
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	fileName     = "state.json"
	shownName    = "shown"
	maxFileBytes = 64 << 10
)

// Load reads the state in dir. A damaged one may have held a tripped guard, so it is an error.
func Load(dir *tree.Dir) (State, error) {
	f, err := dir.OpenFile(fileName, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return State{}, nil
	} else if err != nil {
		return State{}, err
	}
	defer func() { _ = f.Close() }()
	var s State
	if err = json.NewDecoder(io.LimitReader(f, maxFileBytes)).Decode(&s); err == nil && s.Version != Version {
		err = fmt.Errorf("it has version %d, and this mover knows %d", s.Version, Version)
	}
	if err != nil {
		return State{}, failure.New(moverapi.ReasonBadState, "cannot use %s: %w; deleting it resets the guards and keeps the data", f.Name(), err)
	}
	if shown := s.shownFiles(); shown > 0 {
		if list := readFile(dir, shownName, 8*shown+1); int64(len(list)) == 8*shown {
			for id := range slices.Chunk(list, 8) {
				s.shown = append(s.shown, FileID(binary.BigEndian.Uint64(id)))
			}
			slices.Sort(s.shown)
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

// SaveShown replaces the list of the files that a guard has counted. If it is missing or cut short, a resume goes by their number.
func SaveShown(dir *tree.Dir, files []FileID) error {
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

// Save replaces the state in dir, atomically and durably.
func (s State) Save(dir *tree.Dir) error {
	s.Version = Version
	f, err := dir.OpenFile(fileName+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(s), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := dir.Rename(fileName+".new", dir, fileName); err != nil {
		return err
	}
	return dir.File().Sync()
}
