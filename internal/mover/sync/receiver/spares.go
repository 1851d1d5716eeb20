package receiver

import (
	"sync"

	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
)

// spares are rsyncs that wait for the names of the next small passes, so that no
// process starts between a change and its copy. Starting one takes several times
// as long as a small pass, so it takes several to outlast a burst of changes.
type spares struct {
	start func() (*rsync.Client, error)
	// Each of queue waits for its start, and returns nil if that failed.
	queue []func() *rsync.Client
}

// refill is for when no other rsync runs. It greets only the next: a sender
// must not have two to play against each other.
func (s *spares) refill() {
	for len(s.queue) < link.MaxTransfers {
		spare := sync.OnceValue(func() *rsync.Client {
			client, _ := s.start() // take tries again, and reports.
			return client
		})
		s.queue = append(s.queue, spare)
		go spare()
	}
	if client := s.queue[0](); client != nil {
		client.Greet()
	}
}

func (s *spares) take() (*rsync.Client, error) {
	for len(s.queue) > 0 {
		client := s.queue[0]()
		if s.queue = s.queue[1:]; client != nil {
			return client, nil
		}
	}
	return s.start()
}

// drop returns once none is left that could write.
func (s *spares) drop() {
	for _, spare := range s.queue {
		if client := spare(); client != nil {
			client.Discard()
		}
	}
	s.queue = nil
}
