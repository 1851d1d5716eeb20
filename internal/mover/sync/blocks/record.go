package blocks

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// The files in the state's directory.
const (
	recordName  = "device.json"
	journalName = "device.journal"

	recordVersion = 1
)

// record says what is on the target. It is saved before each write that would make it untrue.
type record struct {
	Version int `json:"version"`
	// Copy is what the last complete pass made of the target, or nil if it has none.
	Copy *moverapi.Copy `json:"copy,omitempty"`
	// Switching means that Copy is true only once the journal, which is whole, has been applied.
	Switching bool `json:"switching,omitempty"`
	// Filling means that the target was blank, and is being written with no journal.
	Filling bool `json:"filling,omitempty"`
	// Span and Digest are those of Copy, and Ends is the digest of the ends of that span.
	Span   span   `json:"bytes,omitempty"`
	Digest digest `json:"digest,omitzero"`
	Ends   digest `json:"ends,omitzero"`
}

func loadRecord(dir string) (record, error) {
	path := filepath.Join(dir, recordName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	} else if err != nil {
		return record{}, err
	}
	var r record
	switch err = json.Unmarshal(text, &r); {
	case r.Version != recordVersion && (err == nil || r.Version != 0):
		err = fmt.Errorf("it has version %d, and this mover knows %d", r.Version, recordVersion)
	case err == nil && (r.Switching && r.Copy == nil || r.Copy != nil && r.Span <= 0):
		err = errors.New("it is incomplete")
	}
	if err != nil {
		return record{}, failure.New(moverapi.ReasonBadState, "cannot use %s: %w; if you delete it, the target counts as no copy until the next pass", path, err)
	}
	return r, nil
}

// save replaces the record, atomically and durably. That also makes the journal's name durable.
func (r record) save(dir string) error {
	r.Version = recordVersion
	path := filepath.Join(dir, recordName)
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(r), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	if file, err = os.Open(dir); err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// describe says what the target is at this moment.
func (r record) describe() *moverapi.Copy {
	switch {
	case r.Switching:
		return &moverapi.Copy{State: moverapi.CopySwitching, Time: r.Copy.Time, Snapshot: r.Copy.Snapshot}
	case r.Copy != nil:
		return new(*r.Copy)
	case r.Filling:
		return &moverapi.Copy{State: moverapi.CopyMixed, Why: "its first pass is not complete"}
	}
	return &moverapi.Copy{State: moverapi.CopyMixed, Why: "the device is not as a complete pass left it"}
}
