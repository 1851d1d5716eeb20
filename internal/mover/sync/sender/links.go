package sender

import (
	"slices"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

// maxLinkGroups bounds memory. A change to any further file with links takes a full pass.
const maxLinkGroups = 50_000

// linkGroups are the names of files that have several, by inode. A notification
// tells of one name, and rsync keeps only the links within one transfer.
type linkGroups map[uint64]*linkGroup

type linkGroup struct {
	// links may be more than paths, with names that are excluded or outside the source.
	links uint64
	paths []string
}

func (g linkGroups) add(path string, info tree.Info) {
	group := g[info.Inode]
	if group == nil {
		if len(g) >= maxLinkGroups {
			return
		}
		group = &linkGroup{links: info.Links}
		g[info.Inode] = group
	}
	group.paths = append(group.paths, path)
}

// absentFrom returns the names that a small listing's files also have, if g, which is
// from earlier listings, still knows them. It learns the files whose names are all listed.
func (g linkGroups) absentFrom(listed linkGroups, root *tree.Dir) (absent []string, known bool) {
	for inode, some := range listed {
		if uint64(len(some.paths)) == some.links {
			if len(g) < maxLinkGroups {
				g[inode] = some
			}
			continue
		}
		all := g[inode]
		if all == nil || all.links != some.links || slices.ContainsFunc(some.paths, func(p string) bool { return !slices.Contains(all.paths, p) }) {
			return nil, false
		}
		for _, path := range all.paths {
			var info tree.Info
			parent, name := tree.Split(path)
			err := root.Within(parent, (*tree.Dir).Child, func(dir *tree.Dir) (err error) { info, err = dir.Stat(name); return err })
			if err != nil || info.Inode != inode {
				return nil, false
			}
			if !slices.Contains(some.paths, path) {
				absent = append(absent, path)
			}
		}
	}
	return absent, true
}
