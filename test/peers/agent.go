package peers

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/filelist"
)

// AddBase offers the node's mover the files of a published copy, as if that were on the same node.
func (n *Node) AddBase(published *Node) error {
	base := n.path(datasetdir.Base, published.Name)
	err := filepath.WalkDir(published.Data(), func(from string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return link(from, filepath.Join(base, datasetdir.Data, from[len(published.Data()):]))
	})
	return errors.Join(err, link(published.path(datasetdir.List), filepath.Join(base, datasetdir.List)))
}

func link(from, to string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.Link(from, to))
}

// Publish makes Data and List of what a mover has left.
func (n *Node) Publish() error {
	links, err := os.Open(n.path(datasetdir.Staging, datasetdir.StagedLinks))
	if err != nil {
		return err
	}
	defer func() { _ = links.Close() }()
	for e, err := range filelist.NewReader(links).All() {
		if err == nil {
			err = link(n.path(datasetdir.Base, e.Target), filepath.Join(n.Staged(), e.Path))
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(os.Rename(n.Staged(), n.Data()), os.Rename(n.path(datasetdir.Staging, datasetdir.StagedList), n.path(datasetdir.List))); err != nil {
		return err
	}
	n.List, err = n.ListDigest()
	return err
}

// ListDigest reads the published list.
func (n *Node) ListDigest() (string, error) {
	list, err := os.Open(n.path(datasetdir.List))
	if err != nil {
		return "", err
	}
	defer func() { _ = list.Close() }()
	return filelist.Digest(list)
}

// BytesUnder is the length of all regular files in a directory.
func BytesUnder(dir string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			bytes += info.Size()
		}
		return err
	})
	return bytes, err
}
