package fanout

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"

	"kubestow.io/kubestow/internal/protocol/filelist"
)

// A slot is a digest of what is looked up, and then the entry's offset, its index and its tree's number.
const (
	slotKeyBytes = 16
	slotBytes    = slotKeyBytes + 8 + 4 + 4
)

// A catalog finds a file in other copies by its sum, or by its store's key,
// whatever it is called there. It is a hash table on disk, as those copies may
// have millions of files. A nil catalog is empty.
type catalog struct {
	trees []*tree
	file  *os.File
	slots int64
}

// A match is a file of another copy, with its sum.
type match struct {
	located
	tree *tree
}

// newCatalog keeps its table in a file of scratch that has no name.
func newCatalog(ctx context.Context, scratch *os.Root, trees []*tree) (*catalog, error) {
	c := &catalog{trees: trees}
	for _, t := range trees {
		// Each file has up to two slots, and a third stays free.
		c.slots += 3 * t.plan.files
	}
	if c.slots == 0 {
		return nil, nil
	}
	const name = "catalog"
	var err error
	if c.file, err = scratch.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, fileMode); err != nil {
		return nil, err
	}
	err = errors.Join(scratch.Remove(name), c.file.Truncate(c.slots*slotBytes))
	for number := 0; number < len(trees) && err == nil; number++ {
		err = c.addTree(ctx, number)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *catalog) close() {
	if c != nil {
		_ = c.file.Close()
	}
}

func (c *catalog) addTree(ctx context.Context, number int) error {
	for at, err := range c.trees[number].summed() {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if at.Sum == (filelist.Sum{}) {
			continue
		}
		for _, text := range []string{string(at.Sum[:]), strongKey(at.Entry)} {
			if text == "" {
				continue
			}
			slot, position, found, err := c.probe(at.Entry, text)
			if err == nil && !found {
				slot = binary.BigEndian.AppendUint64(slot[:slotKeyBytes], uint64(at.offset))
				slot = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(slot, uint32(at.index)), uint32(number))
				_, err = c.file.WriteAt(slot, position)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func strongKey(e filelist.Entry) string {
	if strings.HasPrefix(e.Key, filelist.WeakKey) {
		return ""
	}
	return e.Key
}

// probe returns the slot of a sum or a key, or where it would go. The kind counts too, as hard links share their mode.
func (c *catalog) probe(e filelist.Entry, text string) (slot []byte, position int64, found bool, err error) {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", e.Kind, e.Size, text))
	key := digest[:slotKeyBytes]
	slot = make([]byte, slotBytes)
	for n := binary.BigEndian.Uint64(key) % uint64(c.slots); ; n = (n + 1) % uint64(c.slots) {
		position = int64(n) * slotBytes
		if _, err := c.file.ReadAt(slot, position); err != nil {
			return nil, 0, false, err
		}
		// No entry is at the offset zero.
		if found = bytes.HasPrefix(slot, key); found || binary.BigEndian.Uint64(slot[slotKeyBytes:]) == 0 {
			copy(slot, key)
			return slot, position, found, nil
		}
	}
}

func (c *catalog) lookUp(e filelist.Entry, text string) (*match, error) {
	slot, _, found, err := c.probe(e, text)
	if !found {
		return nil, err
	}
	value := slot[slotKeyBytes:]
	m := &match{tree: c.trees[binary.BigEndian.Uint32(value[12:])]}
	m.offset, m.index = int64(binary.BigEndian.Uint64(value)), int64(binary.BigEndian.Uint32(value[8:]))
	if m.Entry, err = filelist.NewReaderAt(m.tree.plan.file, m.offset).Next(); err == nil {
		m.Sum, err = m.tree.sumOf(m.located)
	}
	return m, err
}

// find returns a file that is said to have e's content, or nil. One sum always leads to the same file.
func (c *catalog) find(e filelist.Entry) (*match, error) {
	if c == nil || !e.IsFile() {
		return nil, nil
	}
	sum, known := knownSum(e)
	if !known {
		if strongKey(e) == "" {
			return nil, nil
		}
		m, err := c.lookUp(e, e.Key)
		if m == nil || err != nil {
			return nil, err
		}
		sum = m.Sum
	}
	return c.lookUp(e, string(sum[:]))
}

// findIntact is find for copies on this node, and reads the file to be sure of it.
func (c *catalog) findIntact(ctx context.Context, e filelist.Entry) (*match, error) {
	m, err := c.find(e)
	if m == nil || err != nil || !m.tree.has(ctx, m.Entry) {
		return nil, errors.Join(err, ctx.Err())
	}
	return m, nil
}
