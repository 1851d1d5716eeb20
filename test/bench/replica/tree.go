package replica

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const perDirectory = 100

// A tree is the source, whose content can be worked out again to check a copy.
type tree struct {
	dir         string
	files, size int
	// edits counts how often a file has been rewritten.
	edits map[int]int
	// renames counts how often the directory that has all the files has been renamed.
	renames int
}

func (t *tree) root() string { return t.dir }

func (t *tree) top() string { return "v" + strconv.Itoa(t.renames) }

func (t *tree) name(file int) string {
	return fmt.Sprintf("%s/%03d/%02d/%02d", t.top(), file/perDirectory/perDirectory, file/perDirectory%perDirectory, file%perDirectory)
}

// content grows with each edit, so that no tool needs more than size and time to notice one.
func (t *tree) content(file int) []byte {
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], uint64(file))
	binary.LittleEndian.PutUint64(seed[8:], uint64(t.edits[file]))
	data := make([]byte, t.size+t.edits[file])
	_, _ = rand.NewChaCha8(seed).Read(data) // It cannot fail.
	return data
}

func (t *tree) write(file int) error {
	return os.WriteFile(filepath.Join(t.dir, t.name(file)), t.content(file), 0o644)
}

func (t *tree) create(ctx context.Context) error {
	for file := 0; file < t.files && ctx.Err() == nil; file++ {
		if file%perDirectory == 0 {
			if err := os.MkdirAll(filepath.Dir(filepath.Join(t.dir, t.name(file))), 0o755); err != nil {
				return err
			}
		}
		if err := t.write(file); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// check compares one file of the copy in dir.
func (t *tree) check(dir string, file int) error {
	got, err := os.ReadFile(filepath.Join(dir, t.name(file)))
	if err == nil && !bytes.Equal(got, t.content(file)) {
		return fmt.Errorf("the copy of %s has the wrong content", t.name(file))
	}
	return err
}

// verify wants every byte of every file in dir, and no other file but the mover's state.
func (t *tree) verify(ctx context.Context, dir string) error {
	for file := 0; file < t.files && ctx.Err() == nil; file++ {
		if err := t.check(dir, file); err != nil {
			return err
		}
	}
	found := 0
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			found++
		case path == filepath.Join(dir, moverapi.StateDir):
			return fs.SkipDir
		}
		return ctx.Err()
	})
	if err == nil && found != t.files {
		return fmt.Errorf("the copy has %d files, want %d", found, t.files)
	}
	return err
}
