package blocks

import (
	"fmt"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// nextToNothing is the share of a disk's data, as one in so many, that even a newly
// formatted disk or a stranger's may have: superblocks, bitmaps and the like.
const nextToNothing = 100

// Judge returns the guard that the changes trip, or nil. If the source is known to be the one
// that the target is a copy of, it may change at will. Otherwise only the content can tell.
func (c Changes) Judge(sameSource bool) *moverapi.Problem {
	switch {
	case c.SourceChunks*nextToNothing < c.TargetChunks:
		return Trip(moverapi.ReasonSourceEmpty, fmt.Sprintf("the source is blank or nearly so, and the target has %s of data", c.targetData()))
	case !sameSource && (c.TargetPages-c.LostPages)*nextToNothing < c.TargetPages:
		return Trip(moverapi.ReasonSourceSwapped, fmt.Sprintf("the target has %s of data, and next to none of it is the source's", c.targetData()))
	}
	return nil
}

func (c Changes) targetData() string {
	return fmt.Sprintf("%.1f MiB", float64(c.TargetPages*pageBytes)/(1<<20))
}

// Trip words a guard, to which a device is one file.
func Trip(reason moverapi.Reason, why string) *moverapi.Problem {
	return &moverapi.Problem{Reason: reason, Guard: &moverapi.Guard{Pending: 1, TargetFiles: 1}, Message: why +
		". The pass wrote nothing. To overwrite the target, set the annotation kubestow.io/resume (or --resume) to a new value"}
}
