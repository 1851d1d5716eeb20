package receiver

import (
	"errors"
	"os"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// gatherPartials makes rsync's directories, and turns what a killed rsync was writing into something to resume from.
func (v *volume) gatherPartials() error {
	partial, err := v.state.Make(partialName, 0o700)
	if err != nil {
		return err
	}
	defer partial.Close()
	temp, err := v.state.Make(tempName, 0o700)
	if err != nil {
		return err
	}
	defer temp.Close()
	names, err := temp.Names()
	for _, n := range names {
		info, _ := temp.Stat(n.Name)
		// rsync appends a dot and six letters to the file's own name.
		stem := n.Name[:max(len(n.Name)-7, 0)]
		if earlier, _ := partial.Stat(stem); info.Kind != tree.Regular || info.Size <= earlier.Size || temp.Rename(n.Name, partial, stem) != nil {
			err = errors.Join(err, os.RemoveAll(temp.Path(n.Name)))
		}
	}
	return errors.Join(err, v.unlockPartials())
}

// hasPartials reports whether there is anything to resume.
func (v *volume) hasPartials() (found bool) {
	for _, name := range []string{tempName, partialName} {
		// gatherPartials meets any error again.
		_ = v.state.Within(name, (*tree.Dir).Child, func(dir *tree.Dir) error {
			return dir.Scan(func(tree.Name) bool { found = true; return false })
		})
	}
	return found
}

// dropPartials is for when nothing is left to resume.
func (v *volume) dropPartials() error {
	return v.state.Within(partialName, (*tree.Dir).Child, func(dir *tree.Dir) error {
		names, err := dir.Names()
		for _, n := range names {
			err = errors.Join(err, os.RemoveAll(dir.Path(n.Name)))
		}
		return err
	})
}

// dropUnfinished gives back the room of all that has arrived and is not in the tree.
func (v *volume) dropUnfinished() error {
	// The stage goes first, as the others may need room for their directories.
	return errors.Join(v.dropStage(), v.gatherPartials(), v.dropPartials())
}

// unlockPartials is for whenever there may be new ones, which have their source's mode.
// If rsync 3.4.1 or older may not write one, it writes the target's own file, and then renames the partial one over that.
func (v *volume) unlockPartials() error {
	return v.state.Within(partialName, makePrivate, func(dir *tree.Dir) error {
		names, err := dir.Names()
		for _, n := range names {
			if info, _ := dir.Stat(n.Name); info.Kind != tree.Regular || info.Links > 1 || os.Chmod(dir.Path(n.Name), 0o600) != nil {
				err = errors.Join(err, os.RemoveAll(dir.Path(n.Name)))
			}
		}
		return err
	})
}
