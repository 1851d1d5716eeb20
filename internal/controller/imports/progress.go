package imports

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// pace is also how often the status is written.
var pace = moverrun.Pace{Min: 2 * time.Second, Max: 30 * time.Second}

// reading is a mover's last answer. It outlasts the pod, to be shown during a backoff.
type reading struct {
	moverrun.Contact
	progress moverapi.Progress
	// from is the pod that progress is of.
	from types.UID
}

// revisionOf is empty until that very mover has reported one.
func (r reading) revisionOf(mover moverrun.Address) string {
	if r.from != mover.UID {
		return ""
	}
	return r.progress.Revision
}

// follow has the mover polled while it runs, and returns what is known so far.
func (p *pass) follow() reading {
	// The goroutine must not keep the pass alive.
	poller, memory, mover := p.poller, p.readings.Of(p.im, reading{}), p.mover.Address()
	memory.Run("progress", mover.Key(), func(ctx context.Context) {
		poller.Follow(ctx, mover, func(answer *moverapi.Progress, contact moverrun.Contact) {
			memory.Lock()
			// A mover that is starting has yet to find what earlier ones fetched.
			if memory.Known.Contact = contact; answer != nil && answer.Phase != moverapi.PhaseStarting {
				memory.Known.progress, memory.Known.from = *answer, mover.UID
			}
			memory.Unlock()
			memory.Wake()
		})
	})
	memory.Lock()
	defer memory.Unlock()
	return memory.Known
}

// describe never says 100%, which is for an Import that is Ready.
func describe(p moverapi.Progress) string {
	switch {
	case p.Phase != moverapi.PhaseDownloading:
		return string(p.Phase)
	case p.BytesTotal == 0:
		return size(p.BytesDone)
	}
	return fmt.Sprintf("%d%%", min(99, int(100*float64(p.BytesDone)/float64(p.BytesTotal))))
}

func size(bytes int64) string {
	value, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	for ; value >= 1024; value /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", value, units[0])
}
