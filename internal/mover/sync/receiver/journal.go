package receiver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const journalVersion = 1

// journal is all that a receiver needs, besides the stage, to finish a switch. It counts only while the state says so.
type journal struct {
	Version  int     `json:"version"`
	Excludes rawList `json:"excludes"`
	// WorkFiles and Obstacles meet their Fate, and what is then left of the Conflicts is set aside. The Deletions follow the stage.
	Fate      fate    `json:"fate"`
	WorkFiles rawList `json:"workFiles"`
	Obstacles rawList `json:"obstacles"`
	Conflicts rawList `json:"conflicts"`
	Deletions rawList `json:"deletions"`
	// Dirs are staged ones, parents first. Moving names changes their times, and may change their modes.
	Dirs []stagedDir `json:"dirs"`
	Kept tree.Kept   `json:"kept"`
	// Copy and Clock are the state's once the switch is done.
	Copy  moverapi.Copy `json:"copy"`
	Clock int64         `json:"clock"`
	// Began is the target's own time, and Files how many the source has. They tell whether someone has used a switch that was cut off.
	Began int64 `json:"began"`
	Files int64 `json:"files"`
}

type stagedDir struct {
	Path  []byte `json:"path"`
	Mode  uint32 `json:"mode"`
	MTime int64  `json:"mtime"`
}

// rawList is stored as bytes, since JSON would alter a name that is not UTF-8.
type rawList []string

func (l rawList) MarshalJSON() ([]byte, error) { return json.Marshal([]byte(strings.Join(l, "\x00"))) }

func (l *rawList) UnmarshalJSON(text []byte) error {
	var joined []byte
	if err := json.Unmarshal(text, &joined); err != nil || len(joined) == 0 {
		return err
	}
	for name := range bytes.SplitSeq(joined, []byte{0}) {
		*l = append(*l, string(name))
	}
	return nil
}

// save leaves the flushing to the caller.
func (j *journal) save(dir *tree.Dir) error {
	j.Version = journalVersion
	f, err := dir.OpenFile(journalName, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(j), f.Close())
}

func loadJournal(dir *tree.Dir) (*journal, error) {
	var j journal
	f, err := dir.OpenFile(journalName, os.O_RDONLY)
	if err == nil {
		defer func() { _ = f.Close() }()
		if err = json.NewDecoder(f).Decode(&j); err == nil && j.Version != journalVersion {
			err = fmt.Errorf("it has version %d, and this mover knows %d", j.Version, journalVersion)
		}
	} else if !tree.Gone(err) {
		return nil, err
	}
	if err != nil {
		return nil, failure.New(moverapi.ReasonBadState,
			"the copy is between two snapshots, and %s cannot be used to finish the switch: %w; after deleting %s, the next pass repairs the copy",
			dir.Path(journalName), err, dir.Path(stateFileName))
	}
	return &j, nil
}
