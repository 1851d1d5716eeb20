package replica

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

// PageBytes is the size of a database's page, as SQLite's default.
const PageBytes = 4096

const databaseName = "database"

// A database is a source of one file. Its pages are hexadecimal digits, which compress to about half.
type database struct {
	dir string
	// edits counts how often each page has been rewritten.
	edits  []uint8
	random *rand.Rand
}

func (d *database) root() string { return d.dir }

func (d *database) fill(page []byte, number int) {
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], uint64(number))
	seed[8] = d.edits[number]
	var noise [PageBytes / 2]byte
	_, _ = rand.NewChaCha8(seed).Read(noise[:]) // It cannot fail.
	hex.Encode(page, noise[:])
}

func (d *database) create(ctx context.Context) error {
	if err := os.MkdirAll(d.dir, 0o755); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(d.dir, databaseName))
	if err != nil {
		return err
	}
	out, page := bufio.NewWriterSize(file, 1<<20), make([]byte, PageBytes)
	for number := 0; number < len(d.edits) && ctx.Err() == nil; number++ {
		d.fill(page, number)
		_, _ = out.Write(page) // Flush has the error.
	}
	return errors.Join(ctx.Err(), out.Flush(), file.Close())
}

// change rewrites that many pages, which are scattered.
func (d *database) change(pages int) error {
	// rsync tells times apart by the second.
	time.Sleep(time.Second)
	file, err := os.OpenFile(filepath.Join(d.dir, databaseName), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	page := make([]byte, PageBytes)
	for _, number := range d.random.Perm(len(d.edits))[:pages] {
		d.edits[number]++
		d.fill(page, number)
		if _, err = file.WriteAt(page, int64(number)*PageBytes); err != nil {
			break
		}
	}
	return errors.Join(err, file.Close())
}

// verify wants every byte of the database in dir.
func (d *database) verify(ctx context.Context, dir string) error {
	file, err := os.Open(filepath.Join(dir, databaseName))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	in, got, want := bufio.NewReaderSize(file, 1<<20), make([]byte, PageBytes), make([]byte, PageBytes)
	for number := 0; number < len(d.edits) && ctx.Err() == nil; number++ {
		if _, err := io.ReadFull(in, got); err != nil {
			return err
		}
		if d.fill(want, number); !bytes.Equal(got, want) {
			return fmt.Errorf("the copy has the wrong page %d", number)
		}
	}
	if _, err := in.ReadByte(); err == nil && ctx.Err() == nil {
		return errors.New("the copy is too long")
	}
	return ctx.Err()
}
