package receiver

import (
	"os"
	"slices"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// newJournal also makes sure that the receiver may write where it will have to, as there is no way back.
func (p *pass) newJournal() (*journal, error) {
	began, err := p.volume.state.Touch(lockName)
	if err != nil {
		return nil, err
	}
	j := &journal{
		Excludes: p.peer.excludes.Patterns(), Fate: p.fate(), WorkFiles: p.plan.workFiles, Conflicts: p.plan.conflicts,
		Kept: keptBy(p.peer.client.Options), Copy: p.copyAfter(), Clock: p.listing.Clock, Began: began, Files: p.plan.sourceFiles,
	}
	j.Obstacles, j.Deletions = p.orderDeletions()
	if err := p.mayDelete(slices.Concat(j.WorkFiles, j.Obstacles, j.Deletions, j.Conflicts)); err != nil {
		return nil, err
	}
	for _, path := range p.plan.foreign {
		// A rename replaces another user's file, but a directory has to make way.
		err := p.volume.at(path, func(parent *tree.Dir, n tree.Name, info tree.Info) error {
			if !n.IsDir {
				return nil
			} else if names, _ := os.ReadDir(parent.Path(n.Name)); len(names) > 0 {
				return notOurs(path, info)
			}
			j.Conflicts = append(j.Conflicts, path)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	note := func(path string, info tree.Info) {
		j.Dirs = append(j.Dirs, stagedDir{Path: []byte(path), Mode: info.Mode, MTime: info.MTime})
	}
	var visit func(staged, target *tree.Dir, dir string) error
	visit = func(staged, target *tree.Dir, dir string) error {
		names, err := staged.Names()
		if err == nil && len(names) > 0 {
			err = target.Writable()
		}
		for i := 0; i < len(names) && err == nil; i++ {
			n, path := names[i], tree.Join(dir, names[i].Name)
			if !n.IsDir || p.peer.excludes.Match(path, true) {
				continue
			}
			var info tree.Info
			info, err = staged.Stat(n.Name)
			note(path, info)
			if have, _ := target.Stat(n.Name); err == nil && have.Kind == tree.Directory && !slices.Contains(j.Conflicts, path) {
				err = withBoth(staged, target, n.Name, func(staged, target *tree.Dir) error { return visit(staged, target, path) })
			}
		}
		return err
	}
	info, err := p.volume.state.Stat(stageName)
	if err != nil {
		return nil, err
	}
	note("", info)
	return j, p.volume.state.Within(stageName, (*tree.Dir).Enter, func(staged *tree.Dir) error {
		return p.volume.inRoot(func(root *tree.Dir) error { return visit(staged, root, "") })
	})
}

// mayDelete fails unless the receiver may write every directory that would lose a name.
func (p *pass) mayDelete(paths []string) (err error) {
	var checked *tree.Dir
	for i := 0; i < len(paths) && err == nil; i++ {
		err = p.volume.at(paths[i], func(parent *tree.Dir, n tree.Name, _ tree.Info) error {
			return eachDeletable(parent, paths[i], n, p.peer.excludes, func(dir *tree.Dir, _ string, _ tree.Name) error {
				if dir == checked {
					return nil
				}
				checked = dir
				return dir.Writable()
			})
		})
	}
	return err
}
