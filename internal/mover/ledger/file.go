package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/tree"
	"kubestow.io/kubestow/internal/moverapi"
)

const (
	fileName     = "state.json"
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
	return s, nil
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
