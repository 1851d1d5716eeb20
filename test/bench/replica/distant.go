package replica

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// NewDatabase writes one file of so many pages under dir, if there is room for it and that many copies.
func NewDatabase(ctx context.Context, dir string, pages, copies int) (*Rig, error) {
	r, err := newRig(dir, 1, pages*PageBytes, copies)
	if err != nil {
		return nil, err
	}
	r.source = &database{dir: filepath.Join(r.work, "source"), edits: make([]uint8, pages), random: rand.New(rand.NewPCG(1, 1))}
	return r.fill(ctx)
}

// ChangePages rewrites so many scattered pages of a database.
func (r *Rig) ChangePages(pages int) error {
	d, ok := r.source.(*database)
	if !ok {
		return errors.New("the source is no database")
	}
	return d.change(pages)
}

// RenameTree gives another name to the directory that has all the files of a tree.
func (r *Rig) RenameTree() error {
	t, ok := r.source.(*tree)
	if !ok {
		return errors.New("the source is no tree")
	}
	old := filepath.Join(t.dir, t.top())
	t.renames++
	return os.Rename(old, filepath.Join(t.dir, t.top()))
}

// Seed gives the tool a copy of its own, which it makes on loopback.
func (r *Rig) Seed(ctx context.Context, tool Tool) error {
	_, err := r.Copy(ctx, tool)
	r.seeded[tool.Name] = r.target
	return err
}

// Across is Follow on the tool's own copy, over the slow link.
func (r *Rig) Across(ctx context.Context, tool Tool, watch Watch) (Report, error) {
	if r.target = r.seeded[tool.Name]; r.target == "" {
		return Report{}, errors.New(tool.Name + " has no copy of its own")
	}
	return r.follow(ctx, tool, watch, true)
}
