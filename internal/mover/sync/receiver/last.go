package receiver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Last lets the manager ask for the last pass before an application starts on the copy. It is safe for concurrent use.
type Last struct {
	// asked is signalled by each new request, and done is closed once.
	asked, done chan struct{}

	mu     sync.Mutex
	id     string
	answer moverapi.LastAnswer
}

// Request answers the manager.
func (l *Last) Request(ctx context.Context, request moverapi.LastRequest) (moverapi.LastAnswer, error) {
	if request.ID == "" || len(request.ID) > moverapi.MaxTokenBytes {
		return moverapi.LastAnswer{}, fmt.Errorf("a last pass needs an id of 1 to %d bytes", moverapi.MaxTokenBytes)
	}
	l.mu.Lock()
	if l.id != request.ID && l.answer.Done {
		l.mu.Unlock()
		return moverapi.LastAnswer{}, errors.New("the receiver has made the last pass for another request, and makes no more")
	} else if l.id != request.ID {
		l.id, l.answer.Problem = request.ID, nil
		select {
		case l.asked <- struct{}{}:
		default:
		}
	}
	l.mu.Unlock()
	select {
	case <-l.done:
	case <-ctx.Done():
	case <-time.After(grantWithin):
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.id != request.ID {
		return moverapi.LastAnswer{}, errors.New("another request has replaced this one")
	}
	return l.answer, nil
}

// pendingFor returns the id of the request that is waiting, if a sender can serve it.
func (l *Last) pendingFor(p *peer) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.id == "" || l.answer.Done || p.hello.Suspended || !p.hello.Snapshot.IsZero():
	case !p.hello.Exact:
		l.answer.Problem = &moverapi.Problem{
			Reason: moverapi.ReasonPeerTooOld, Message: "the sender is of an older release, which cannot be asked for a last pass; upgrade KubeStow on the source's side",
		}
	default:
		return l.id
	}
	return ""
}

// reply is for the pass that a request began, and reports whether that request still stands.
func (l *Last) reply(id string, answer moverapi.LastAnswer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if id == "" || id != l.id {
		return false
	}
	if l.answer = answer; answer.Done {
		close(l.done)
	}
	return true
}
