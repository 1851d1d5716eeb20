package receiver

import (
	"io"
	"os"
	"slices"

	"kubestow.io/kubestow/internal/mover/sync/tree"
)

func (p *planner) planUnnamedDeletion(in *level, n tree.Name) {
	before := p.changes.Leaving()
	p.planDeletion(in, tree.Join(in.path, n.Name), n)
	p.unnamed += p.changes.Leaving() - before
}

// planDeletion is for a name that the source does not have.
func (p *planner) planDeletion(in *level, path string, n tree.Name) {
	if p.excludes.Match(path, n.IsDir) {
		return
	}
	journal := !n.IsDir && p.isJournal(in, n.Name)
	if !p.prune && !journal {
		p.retained = true
		return
	}
	// Only a whole directory shows whether this is a listed name in another case.
	p.needFull = p.needFull || !p.full && p.volume.foldsCase
	isWorkFile := journal || tree.IsWorkFile(path)
	if isWorkFile {
		p.workFiles = append(p.workFiles, path)
	} else {
		p.deletions, in.deletions = append(p.deletions, path), append(in.deletions, n.Name)
	}
	p.note(eachDeletable(in.dir, path, n, p.excludes, func(dir *tree.Dir, path string, n tree.Name) error {
		if !n.IsDir {
			info, err := dir.Stat(n.Name)
			p.note(err)
			p.changes.Leave(path, n.Name, info, isWorkFile)
			p.targetFiles++
			p.differs = true
		}
		return nil
	}))
}

// isJournal reports whether a name is that of a journal whose database stays.
// SQLite would replay a stale one, so not even Retain leaves it.
func (p *planner) isJournal(in *level, name string) bool {
	database, ok := tree.DatabaseOf(name)
	if _, listed := slices.BinarySearch(in.files, database); !ok || !p.prune && !listed {
		return false
	}
	// A database sorts before its journals, so it is among the deletions by now if it is to go.
	if _, goes := slices.BinarySearch(in.deletions, database); goes {
		return false
	}
	if info, err := in.dir.Stat(database); err != nil || info.Kind != tree.Regular {
		return false
	} else if p.prune || info.Size == 0 {
		return true
	}
	f, err := in.dir.OpenFile(database, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	header, _ := io.ReadAll(io.LimitReader(f, int64(len(tree.SQLiteHeader))))
	return string(header) == tree.SQLiteHeader
}

// planConflict is for a name that is a directory on one side only.
func (p *planner) planConflict(in *level, path string, n tree.Name) {
	p.conflicts = append(p.conflicts, path)
	before, retained := len(p.deletions), p.retained
	p.planDeletion(in, path, n)
	// What Retain does not delete is set aside.
	p.obstacles, p.deletions, p.retained = append(p.obstacles, p.deletions[before:]...), p.deletions[:before], retained
}
