package copies

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"kubestow.io/kubestow/internal/host/filetree"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

const (
	maxRecordBytes  = 4 << 10
	maxProblemBytes = 256
)

// errOvertaken means that a copy was repaired, or found damaged, while a check of it was under way.
var errOvertaken = errors.New("the copy's record has changed")

// record is the file datasetdir.Record. The layout's version is its version.
type record struct {
	Source string `json:"source"`
	Digest string `json:"digest"`
	Bytes  int64  `json:"bytes"`
	Files  int64  `json:"files"`

	// List is the digest of datasetdir.List. Without one, the list is yet to be made from the files.
	List string `json:"list,omitempty"`
	// Tree is the digest that the files must have. It is empty while nobody can vouch for any.
	Tree string `json:"tree,omitempty"`
	// Verified means that the files of Tree give Digest.
	Verified bool `json:"verified,omitempty"`

	// Damage is set from when it is found until it is repaired, and Lacking is the length of the files to be replaced.
	Damage  string `json:"damage,omitempty"`
	Lacking int64  `json:"lacking,omitempty"`
	// Repairs counts them, so that a check can tell that it has been overtaken.
	Repairs int `json:"repairs,omitempty"`
}

// unmet says why a copy is not what an order expects, or is empty.
func (r record) unmet(expect string) string {
	switch {
	case expect == "", expect == r.Tree, expect == datasetdir.ExpectContent && r.Verified:
		return ""
	case expect == datasetdir.ExpectContent:
		return "its files do not give the content digest that was recorded with them"
	}
	return "its files differ from those that the Dataset is pinned to"
}

func readRecord(dir *os.Root) (r record, err error) {
	switch err := readJSON(dir, datasetdir.Record, &r); {
	case errors.Is(err, fs.ErrNotExist):
		return r, damaged("%s is missing", datasetdir.Record)
	case err != nil:
		return r, err
	case !datasetdir.IsSource(r.Source) || r.Digest == "" || r.Bytes < 0:
		return r, damaged("%s is corrupt", datasetdir.Record)
	}
	return r, nil
}

func readJSON[T any](dir *os.Root, name string, into *T) error {
	f, err := filetree.OpenFile(dir, name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxRecordBytes))
	if filetree.IsCorruption(err) || err == nil && json.Unmarshal(text, into) != nil {
		return damaged("%s is corrupt", name)
	}
	return err
}

// writeJSON replaces a file in one step. A power cut leaves the old content or the new.
func writeJSON[T any](dir *os.Root, name string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := dir.WriteFile(name+draftSuffix, text, fileMode); err != nil {
		return err
	}
	if err := flush(dir, name+draftSuffix); err != nil {
		return err
	}
	if err := dir.Rename(name+draftSuffix, name); err != nil {
		return err
	}
	return flush(dir, ".")
}

// ifCurrent runs step unless the copy's record is no longer the one that was seen.
func (s *store) ifCurrent(c copyDir, seen record, step func() error) error {
	s.records.Lock()
	defer s.records.Unlock()
	var now record
	// By name, as the open directory would also answer for a copy that is being deleted.
	err := inDir(c.all, c.uid, func(dir *os.Root) (err error) {
		now, err = readRecord(dir)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && now != seen:
		return errOvertaken
	case err != nil:
		return err
	}
	return step()
}

func (s *store) replaceRecord(c copyDir, seen, next record) error {
	next.Damage = shorten(next.Damage)
	return s.ifCurrent(c, seen, func() error { return writeJSON(c.Root, datasetdir.Record, next) })
}

// shorten bounds a text that has tenants' file names.
func shorten(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxProblemBytes)], "?")
}
