package receiver

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/passes"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// volume is the target, locked.
type volume struct {
	path        string
	root, state *tree.Dir
	lock        *os.File
	identity    identity
	// What its filesystem can keep.
	xattrs, acls, nanoseconds, modes bool
	// foldsCase means that it takes names that differ in case for the same.
	foldsCase bool
}

func openVolume(ctx context.Context, path string) (_ *volume, err error) {
	v := &volume{}
	defer func() {
		if err != nil {
			v.close()
		}
	}()
	if v.path, err = tree.Resolve(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(v.path, 0o777); err != nil {
		return nil, err
	}
	if v.root, err = tree.Open(v.path); err != nil {
		return nil, err
	}
	if err = v.openState(); errors.Is(err, fs.ErrPermission) && v.renameForeignState() {
		err = v.openState()
	}
	if err != nil {
		return nil, err
	}
	if err := v.takeLock(ctx); err != nil {
		return nil, err
	}
	return v, v.withRoom(v.probe)
}

// inRoot gives do a root of its own, which can be unlocked.
func (v *volume) inRoot(do func(*tree.Dir) error) error {
	return v.root.Within(".", (*tree.Dir).Child, do)
}

// at calls do with what is at a path, if anything.
func (v *volume) at(path string, do func(parent *tree.Dir, n tree.Name, info tree.Info) error) error {
	dir, name := tree.Split(path)
	err := v.inRoot(func(root *tree.Dir) error {
		return root.Within(dir, (*tree.Dir).Enter, func(parent *tree.Dir) error {
			info, err := parent.Stat(name)
			if err != nil {
				return err
			}
			return do(parent, tree.Name{Name: name, IsDir: info.Kind == tree.Directory}, info)
		})
	})
	if tree.Gone(err) {
		return nil
	}
	return err
}

func (v *volume) close() {
	for _, dir := range []*tree.Dir{v.root, v.state} {
		if dir != nil {
			dir.Close()
		}
	}
	if v.lock != nil {
		_ = v.lock.Close()
	}
}

// flush makes the target durable, with those of its directories that are other filesystems.
func (v *volume) flush(mounts []string) error {
	err := v.root.FlushFilesystem()
	for _, path := range mounts {
		err = errors.Join(err, v.root.Within(path, (*tree.Dir).Enter, (*tree.Dir).FlushFilesystem))
	}
	return err
}

// tick is the least difference of times that rsync notices here.
func (v *volume) tick() int64 {
	if v.nanoseconds {
		return 1
	}
	return int64(2 * time.Second)
}

func (v *volume) sameTime(a, b int64) bool { return max(a-b, b-a) < v.tick() }

// probe tries on a file of its own what rsync would otherwise fail at on every file.
func (v *volume) probe() error {
	const name, mtime = "probe", 1_000_000_000_123_456_789
	_ = v.state.Remove(tree.Name{Name: name}) // One that a killed receiver left may be another user's.
	f, err := v.state.OpenFile(name, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	v.acls = v.state.HasACLs()
	v.xattrs = unix.Fsetxattr(int(f.Fd()), "user.kubestow", []byte{1}, 0) == nil
	if err := v.state.SetMTime(name, mtime); err != nil {
		return err
	}
	info, err := v.state.Stat(name)
	v.nanoseconds = info.MTime == mtime
	v.foldsCase = v.has(strings.ToUpper(name))
	if f.Chmod(0o751) == nil {
		changed, _ := v.state.Stat(name)
		v.modes = changed.Mode == 0o751
	}
	v.identity = probeIdentity(f, info)
	return errors.Join(err, v.state.Remove(tree.Name{Name: name}))
}

// probeIdentity takes a file that has just been made with the mode 0600.
func probeIdentity(f *os.File, made tree.Info) identity {
	id := identity{uid: made.UID, process: uint32(os.Geteuid()), groups: []uint32{made.GID}, openToAll: made.Mode&0o006 == 0o006}
	// Root may lack the capabilities, or be squashed by a file server.
	if os.Geteuid() == 0 && f.Chown(1, 1) == nil {
		id.anyone = f.Chmod(0o600) == nil
		return id
	}
	groups, _ := os.Getgroups()
	groups = append(groups, os.Getegid())
	if id.regroups = !slices.ContainsFunc(groups, func(gid int) bool { return f.Chown(-1, gid) != nil }); id.regroups {
		for _, gid := range groups {
			id.groups = append(id.groups, uint32(gid))
		}
	}
	return id
}

// notPreserved adds to what is lost, and is withdrawn if nothing is.
func (v *volume) notPreserved(lost []string, xattrs, acls bool) moverapi.Warning {
	for _, feature := range []struct {
		name string
		kept bool
	}{{"extended attributes", xattrs}, {"ACLs", acls}, {"fractions of a second", v.nanoseconds}} {
		if !feature.kept {
			lost = append(lost, feature.name)
		}
	}
	w := moverapi.Warning{Kind: moverapi.WarningNotPreserved}
	if lost != nil {
		w.Message = "the receiver's user, the target's filesystem or one side's rsync cannot keep: " + strings.Join(lost, ", ")
	}
	return w
}

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// explain gives a reason to an error of the target's.
func explain(err error) error {
	_, isPath := errors.AsType[*fs.PathError](err)
	_, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case err == nil, failure.ReasonOf(err) != "", !isPath && !isErrno:
		return err
	case isFull(err):
		return noSpace(err.Error())
	default:
		return passes.Unwritable(err.Error(), os.Geteuid())
	}
}

func noSpace(cause string) error {
	return failure.New(moverapi.ReasonNoSpace, "the target has no room: %s; replacing a file needs room for both versions, a pass from a snapshot for those of all changed files, and nothing in %s is given up for it",
		cause, statePath(asideName))
}
