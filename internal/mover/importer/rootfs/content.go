package rootfs

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// maxLinks is Linux's limit for one path.
const maxLinks = 40

// Content is the part of a root filesystem that is wanted.
type Content struct {
	root *os.Root
	// Dir is "." for the whole.
	Dir string
	// Disk means that it is a KubeVirt containerDisk's directory.
	Disk bool
}

// Whole wants everything under root.
func Whole(root *os.Root) Content { return Content{root: root, Dir: "."} }

// Find wants /disk if a file is directly in that, as in a KubeVirt containerDisk,
// or /models if that is not empty, as in a KServe modelcar, or else the whole.
func Find(ctx context.Context, root *os.Root) (Content, error) {
	for _, c := range []Content{{root, "disk", true}, {root, "models", false}} {
		var info fs.FileInfo
		if c.Dir, info = resolve(root, c.Dir); info == nil || !info.IsDir() {
			continue
		}
		names, err := sortedNames(ctx, root, c.Dir)
		if err != nil || slices.ContainsFunc(names, func(name string) bool { return !c.Disk || !isDir(name) }) {
			return c, err
		}
	}
	return Whole(root), nil
}

// resolve follows a path as the container would. info is nil if it leads nowhere.
func resolve(root *os.Root, name string) (resolved string, info fs.FileInfo) {
	resolved = "."
	for rest, links := strings.Split(name, "/"), 0; len(rest) > 0; {
		// Above the top is the top.
		next := path.Clean("." + path.Join("/", resolved, rest[0]))
		rest = rest[1:]
		var err error
		if info, err = root.Lstat(next); err != nil {
			return "", nil
		} else if info.Mode().Type() != fs.ModeSymlink {
			resolved = next
			continue
		}
		target, err := root.Readlink(next)
		if links++; err != nil || links > maxLinks {
			return "", nil
		}
		if rest = append(strings.Split(target, "/"), rest...); path.IsAbs(target) {
			resolved = "."
		}
	}
	return resolved, info
}

// Trim deletes what is not selected, and mends the symlinks that this, or
// leaving the rest of the image behind, would break. It returns one path that it left out.
func (c Content) Trim(ctx context.Context, selects func(name string) bool) (leftOut string, err error) {
	err = c.walk(ctx, "", func(name string, info fs.FileInfo) error {
		if info.Mode().Type() != fs.ModeSymlink || !selects(name) {
			return nil
		}
		return c.mendLink(name, selects)
	})
	if err != nil {
		return "", err
	}
	err = c.walk(ctx, "", func(name string, info fs.FileInfo) error {
		switch {
		case selects(name):
			return nil
		case info.IsDir():
			// This fails if something in it is selected.
			_ = c.root.Remove(path.Join(c.Dir, name))
			return nil
		}
		leftOut = name
		return c.root.Remove(path.Join(c.Dir, name))
	})
	return leftOut, err
}

func (c Content) mendLink(name string, selects func(string) bool) error {
	link := path.Join(c.Dir, name)
	target, info := resolve(c.root, link)
	if info == nil {
		return nil
	}
	within, err := filepath.Rel(c.Dir, target)
	if err != nil {
		return err
	}
	kept := filepath.IsLocal(within) && (info.IsDir() || selects(within))
	switch {
	case kept && c.Dir == ".":
		// A whole root filesystem stays as it was built.
		return nil
	case !kept && info.IsDir():
		return failure.New(moverapi.ReasonBadArchive, "the image's %.200q is a link to the directory %.200q, which lies outside /%s; exclude it, or copy it there", "/"+link, "/"+target, c.Dir)
	}
	if err := c.root.Remove(link); err != nil {
		return err
	}
	if !kept {
		return c.root.Link(target, link)
	}
	// Even a relative link may pass through another that is left behind.
	direct, err := filepath.Rel(path.Dir(link), target)
	if err != nil {
		return err
	}
	return c.root.Symlink(direct, link)
}

// Files visits the regular files, by their paths within Dir, in ascending order.
func (c Content) Files(ctx context.Context, visit func(name string, size int64) error) error {
	return c.walk(ctx, "", func(name string, info fs.FileInfo) error {
		if !info.Mode().IsRegular() {
			return nil
		}
		return visit(name, info.Size())
	})
}

// walk visits a directory, whose name then ends in a slash, after its content.
func (c Content) walk(ctx context.Context, dir string, visit func(name string, info fs.FileInfo) error) error {
	names, err := sortedNames(ctx, c.root, path.Join(c.Dir, dir))
	if err != nil {
		return err
	}
	for _, name := range names {
		name = dir + name
		info, err := c.root.Lstat(path.Join(c.Dir, name))
		if err == nil && info.IsDir() {
			err = c.walk(ctx, name, visit)
		}
		if err == nil {
			err = visit(name, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
