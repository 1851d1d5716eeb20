package receiver

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// The stage is a tree out of sight with only the names that are to change. It starts
// empty, so that it never has anything of another pass. What a pass that was cut off
// had staged is kept as the earlier stage, from which the next takes files and blocks.

// retireStage turns what an unfinished pass has staged into the earlier stage.
func (v *volume) retireStage() error {
	if err := v.state.Remove(tree.Name{Name: stageName, IsDir: true}); err == nil || tree.Gone(err) {
		return nil
	}
	if err := v.drop(earlierName); err != nil {
		return err
	}
	return v.state.Rename(stageName, v.state, earlierName)
}

func (v *volume) dropStage() error { return errors.Join(v.drop(stageName), v.drop(earlierName)) }

func (v *volume) has(name string) bool {
	_, err := v.state.Stat(name)
	return err == nil
}

// drop deletes one of the state's directories.
func (v *volume) drop(name string) error {
	if !v.has(name) {
		return nil
	}
	_, err := v.remove(context.Background(), []string{statePath(name)}, nil, unlink)
	return err
}

// stage fetches names, and the attributes of the directories that lead to them.
func (p *pass) stage(names items) error {
	v := p.volume
	stage, err := v.state.Make(stageName, 0o700)
	if err != nil {
		return err
	}
	stage.Close()
	p.hasStage = true
	client := p.peer.client
	client.Dir, client.Bases = v.state.Path(stageName), []string{v.path}
	// It comes second, as the start of a new version has fewer useful blocks than the whole of the old one.
	if v.has(earlierName) {
		client.Bases = append(client.Bases, v.state.Path(earlierName))
	}
	return p.fetch(client, names, true)
}

// publish moves what is in one of the state's directories to the same paths in the target, each name by one rename.
// It leaves the directories that the target has too, and what is excluded. A name that is a directory on one side
// only is left as well, unless there is a makeWay. It may be run again after a crash.
func (v *volume) publish(from string, excludes *exclude.Set, makeWay func(path string) error) error {
	var merge func(staged, target *tree.Dir, dir string) error
	merge = func(staged, target *tree.Dir, dir string) error {
		names, err := staged.Names()
		for i := 0; i < len(names) && err == nil; i++ {
			n, path := names[i], tree.Join(dir, names[i].Name)
			have, missing := target.Stat(n.Name)
			isDir := missing == nil && have.Kind == tree.Directory
			inTheWay := missing == nil && isDir != n.IsDir
			switch {
			case excludes.Match(path, n.IsDir), inTheWay && makeWay == nil:
			case isDir && n.IsDir:
				err = withBoth(staged, target, n.Name, func(staged, target *tree.Dir) error { return merge(staged, target, path) })
			case inTheWay:
				if err = makeWay(path); err == nil {
					err = move(staged, n, target)
				}
			default:
				err = move(staged, n, target)
			}
		}
		return err
	}
	return v.state.Within(from, (*tree.Dir).Enter, func(staged *tree.Dir) error {
		return v.inRoot(func(root *tree.Dir) error { return merge(staged, root, "") })
	})
}

// withBoth calls do with the subdirectories of one name.
func withBoth(staged, target *tree.Dir, name string, do func(staged, target *tree.Dir) error) error {
	return staged.Within(name, (*tree.Dir).Enter, func(staged *tree.Dir) error {
		return target.Within(name, (*tree.Dir).Enter, func(target *tree.Dir) error { return do(staged, target) })
	})
}

// move gives a name another parent, even if it or either parent is a read-only directory.
func move(from *tree.Dir, n tree.Name, to *tree.Dir) error {
	err := from.Rename(n.Name, to, n.Name)
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	from.Unlock()
	to.Unlock()
	if n.IsDir {
		// Moving a directory writes its "..".
		if dir, err := from.Enter(n.Name); err == nil {
			dir.Unlock()
			defer dir.Close()
		}
	}
	return from.Rename(n.Name, to, n.Name)
}
