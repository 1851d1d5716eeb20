package fanout

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"path"

	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/mover/importer/flush"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// unfinished ends the name of a list that the agent must not take yet.
	unfinished = ".new"
	// maxLinkedFiles bounds the memory for hard links. Peers store further ones as files of their own.
	maxLinkedFiles = 50_000
)

// writeList writes a whole tree's list, with its sums.
func (m *Mover) writeList(t *tree) (*plan, error) {
	return m.stageList(func(add func(filelist.Entry) error) error {
		for at, err := range t.summed() {
			if err == nil {
				err = add(at.Entry)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *Mover) stageList(list func(add func(filelist.Entry) error) error) (*plan, error) {
	p, err := writePlan(m.job.Volume(), datasetdir.StagedList+unfinished, encode(list))
	if err == nil {
		m.cleanups = append(m.cleanups, p.close)
	}
	return p, err
}

// publish ends with a draft whose list is right.
func (m *Mover) publish(ctx context.Context, list *plan, marker moverapi.Marker) (moverapi.Marker, error) {
	m.job.SetPhase(moverapi.PhasePublishing)
	if err := m.handOver(ctx, offer{tree: m.draft.tree, list: list, digest: marker.ContentDigest}); err != nil {
		return marker, err
	}
	return m.job.Publish(ctx, path.Join(draftName, treeName), marker)
}

// listPublished reads what the importer has unpacked and published, so that peers can follow it.
func (m *Mover) listPublished(ctx context.Context, marker moverapi.Marker) error {
	m.job.SetPhase(moverapi.PhasePublishing)
	root, err := m.job.Volume().OpenRoot(path.Clean(m.spec.Path))
	if err != nil {
		return err
	}
	m.cleanups = append(m.cleanups, func() { _ = root.Close() })
	linked := map[filetree.Inode]filelist.Entry{}
	list, err := m.stageList(func(add func(filelist.Entry) error) error {
		for met, err := range filetree.Walk(root) {
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			e, err := filelist.Describe(met.Path, met.FileInfo, met.Parent)
			if err == nil && e.IsFile() {
				e.ModTime = met.ModTime().Unix()
				err = sumFile(ctx, &met, &e, linked)
			}
			if err == nil {
				err = add(e)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	t := wholeTree(list, root)
	t.bases = m.bases
	return m.handOver(ctx, offer{tree: t, list: list, digest: marker.ContentDigest})
}

// sumFile sets an entry's sum, and its target if linked has its inode.
func sumFile(ctx context.Context, met *filetree.Entry, e *filelist.Entry, linked map[filetree.Inode]filelist.Entry) error {
	inode := filetree.InodeOf(met)
	if first, seen := linked[inode]; seen {
		e.Sum, e.Target = first.Sum, first.Path
		return nil
	}
	file, err := filetree.OpenFile(met.Parent, met.Name())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	h := sha256.New()
	err = copyOut(ctx, h, file, e.Size)
	if e.Sum = filelist.Sum(h.Sum(nil)); filetree.Links(met) > 1 && len(linked) < maxLinkedFiles {
		linked[inode] = *e
	}
	return err
}

// handOver vouches for a copy to its peers, and leaves the agent its list and
// the list of the files to link. Those include what was fetched, and then turned
// out to be on the node already. It may be cut short anywhere, and repeated.
func (m *Mover) handOver(ctx context.Context, o offer) error {
	m.server.setOffer(o)
	volume, root := m.job.Volume(), o.tree.root
	links, err := writePlan(volume, datasetdir.StagedLinks+unfinished, encode(func(add func(filelist.Entry) error) error {
		return m.listLinks(ctx, o, add)
	}))
	if err != nil {
		return err
	}
	defer links.close()
	if err := flush.Filesystem(links.file); err != nil {
		return err
	}
	for _, name := range []string{datasetdir.StagedLinks, datasetdir.StagedList} {
		if err := volume.Rename(name+unfinished, name); err != nil {
			return err
		}
	}
	// The lists have to be there for good before any file is not.
	if err := flush.Filesystem(links.file); err != nil {
		return err
	}
	for at, err := range links.all() {
		if err != nil {
			return err
		}
		if err := root.Remove(at.Path); err == nil {
			m.counts.base.Add(at.Size)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (m *Mover) listLinks(ctx context.Context, o offer, add func(filelist.Entry) error) error {
	if m.bases == nil {
		return nil
	}
	for at, err := range o.list.all() {
		if err != nil {
			return err
		}
		found, err := m.bases.find(at.Entry)
		if err != nil {
			return err
		} else if found == nil {
			continue
		}
		// A file that is missing here has been read in its base before.
		if _, err := o.tree.root.Lstat(at.Path); errors.Is(err, fs.ErrNotExist) || found.tree.has(ctx, found.Entry) {
			at.Target = path.Join(found.tree.name, datasetdir.Data, found.Path)
			if err := add(at.Entry); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
