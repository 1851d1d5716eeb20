package receiver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kubestow.io/kubestow/internal/mover/exclude"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A receiver may turn out to be the wrong user only once it has made its state,
// which is closed to others. That must not keep the right user out.

// vacate removes the state from a target in which there is nothing for it to guard or resume.
func (v *volume) vacate() {
	if empty, _ := v.root.Empty(exclude.New().Match); !empty || v.hasPartials() {
		return
	}
	for _, name := range []string{firstName, asideName, trashName} {
		if err := v.state.Remove(tree.Name{Name: name, IsDir: true}); err != nil && !tree.Gone(err) {
			return
		}
	}
	before, err := v.root.Stat(".")
	if err != nil {
		return
	}
	// What stays does no more harm than before.
	_, _ = v.remove(context.Background(), []string{moverapi.StateDir + "/" + stateName}, nil, unlink)
	_ = v.inRoot(func(root *tree.Dir) error {
		root.Unlock()
		return root.Remove(tree.Name{Name: moverapi.StateDir, IsDir: true})
	})
	_ = v.root.SetMTime(".", before.MTime)
}

// displaceState renames another user's state, and reports whether it has. It does
// so only if the target has no file, as the state may hold a tripped guard.
func (v *volume) displaceState() bool {
	state, err := v.root.Stat(moverapi.StateDir)
	if err != nil {
		return false
	}
	names, err := v.root.Names()
	if err != nil {
		return false
	}
	own := exclude.New()
	names = slices.DeleteFunc(names, func(n tree.Name) bool { return own.Match(n.Name, n.IsDir) })
	// Of a directory that its sender could not read, that user has made an empty copy.
	if slices.ContainsFunc(names, func(n tree.Name) bool {
		info, err := v.root.Stat(n.Name)
		return err != nil || !n.IsDir || info.UID != state.UID
	}) {
		return false
	}
	for _, n := range names {
		if v.root.Remove(n) != nil {
			return false
		}
	}
	return v.root.Rename(moverapi.StateDir, v.root, fmt.Sprintf("%s%d-%d", exclude.DisplacedState, state.UID, time.Now().Unix())) == nil
}
