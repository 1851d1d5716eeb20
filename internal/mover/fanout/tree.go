package fanout

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"sync"
	"syscall"

	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

const (
	fileMode       fs.FileMode = 0o644
	executableMode fs.FileMode = 0o755
	dirMode        fs.FileMode = 0o755

	// entryWeight is what an entry adds to a position beside its bytes, so that small files count as progress.
	entryWeight = 4096
)

// A tree is the files of one plan: a published copy, or one that is being filled.
// One goroutine fills it, and any may read it.
type tree struct {
	plan *plan
	// name is a base's directory, relative to datasetdir.Base.
	name string
	// root is nil for another node's copy.
	root *os.Root
	// sums is nil for a copy that was whole from the start.
	sums *os.File
	// bases has the files that are not under root.
	bases *catalog

	mu sync.Mutex
	at position
	// moved is closed when at changes. It is nil while nobody waits.
	moved chan struct{}
}

// A position is how far a tree is filled.
type position struct {
	// So many entries are done, with so many files and bytes. offset is within the next.
	done, files, bytes, offset int64
	// discards counts the files that were begun and then deleted. The last had the index discarded.
	discards, discarded int64
	// closed means that the tree will never move again.
	closed bool
}

func (p position) weight() int64 { return p.done*entryWeight + p.bytes + p.offset }

// wholeTree is one that has all its files.
func wholeTree(p *plan, root *os.Root) *tree {
	return &tree{plan: p, root: root, at: position{done: p.entries, files: p.files, bytes: p.bytes}}
}

// openPublished opens a directory that has a copy's list and data.
func openPublished(parent *os.Root, dir string) (*tree, error) {
	file, _, err := openRegular(parent, path.Join(dir, datasetdir.List))
	if err != nil {
		return nil, err
	}
	p, err := loadPlan(file)
	if err != nil {
		return nil, err
	}
	root, err := parent.OpenRoot(path.Join(dir, datasetdir.Data))
	if err == nil && p.digest == "" {
		err = errors.Join(fmt.Errorf("%w: it lacks a sum", filelist.ErrInvalid), root.Close())
	}
	if err != nil {
		p.close()
		return nil, err
	}
	t := wholeTree(p, root)
	t.name = dir
	return t, nil
}

// close ends the readers. It leaves the bases open.
func (t *tree) close() {
	t.move(func(p *position) { p.closed = true })
	t.plan.close()
	if t.root != nil {
		_ = t.root.Close()
	}
	if t.sums != nil {
		_ = t.sums.Close()
	}
}

func (t *tree) position() position {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.at
}

// watch is position, with a channel that is closed at the next change.
func (t *tree) watch() (position, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.moved == nil {
		t.moved = make(chan struct{})
	}
	return t.at, t.moved
}

func (t *tree) move(change func(*position)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if change(&t.at); t.moved != nil {
		close(t.moved)
		t.moved = nil
	}
}

// sumOf is zero for a file that has never been verified here.
func (t *tree) sumOf(at located) (sum filelist.Sum, err error) {
	if t.sums == nil || !at.IsFile() {
		return at.Sum, nil
	}
	_, err = t.sums.ReadAt(sum[:], at.index*sha256.Size)
	return sum, err
}

// summed yields the entries with the result of sumOf.
func (t *tree) summed() iter.Seq2[located, error] {
	return func(yield func(located, error) bool) {
		for at, err := range t.plan.all() {
			if err == nil {
				at.Sum, err = t.sumOf(at)
			}
			if !yield(at, err) || err != nil {
				return
			}
		}
	}
}

// open opens a file of the plan, wherever on the node it is.
func (t *tree) open(at located) (*os.File, error) {
	file, _, err := openRegular(t.root, at.Path)
	if !errors.Is(err, fs.ErrNotExist) || t.bases == nil {
		return file, err
	}
	var findErr error
	if at.Sum, findErr = t.sumOf(at); findErr != nil {
		return nil, findErr
	}
	m, findErr := t.bases.find(at.Entry)
	if m == nil || findErr != nil {
		return nil, errors.Join(err, findErr)
	}
	return m.tree.open(m.located)
}

// openRegular never blocks, and never leaves root.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, errors.Join(fmt.Errorf("%.200q is not a regular file", name), err, file.Close())
	}
	return file, info, nil
}

// has reads a file under root, and reports whether it is just as e says.
func (t *tree) has(ctx context.Context, e filelist.Entry) bool {
	file, info, err := openRegular(t.root, e.Path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	if info.Size() != e.Size || (info.Mode()&0o100 != 0) != (e.Kind == filelist.Executable) {
		return false
	}
	h := sha256.New()
	return copyOut(ctx, h, file, e.Size) == nil && filelist.Sum(h.Sum(nil)) == e.Sum
}

var buffers = sync.Pool{New: func() any { return new([frameBytes]byte) }}

// copyOut gives w the first n bytes of a file.
func copyOut(ctx context.Context, w io.Writer, file *os.File, n int64) error {
	buffer := buffers.Get().(*[frameBytes]byte)
	defer buffers.Put(buffer)
	for offset := int64(0); offset < n; offset += frameBytes {
		data := buffer[:min(frameBytes, n-offset)]
		if _, err := file.ReadAt(data, offset); err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	return nil
}
