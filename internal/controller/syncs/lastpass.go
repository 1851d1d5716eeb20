package syncs

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// lastPass is how one receiver stands with one request.
type lastPass struct {
	request string
	pod     types.UID
	answer  moverapi.LastAnswer
	trouble string
}

// isFor reports whether it is about the present request and receiver.
func (l lastPass) isFor(f *facts) bool {
	pod := f.ends[receiver].pod
	return wantsLastPass(f.request) && l.request == f.request.Request && pod != nil && pod.UID == l.pod
}

// followLastPass keeps asking the receiver for the last pass that is wanted, until it is done.
func (p *pass) followLastPass() {
	m, movers, address := p.memory, p.Status, p.movers[receiver].Address()
	if !wantsLastPass(p.request) || p.promoted != "" || address.UID == "" || p.answersAnother(receiver) {
		m.Run("last", "", nil)
		return
	}
	l := lastPass{request: p.request.Request, pod: address.UID}
	m.Run("last", moverrun.Digest(l.request, address), func(ctx context.Context) {
		tell := func() {
			m.Lock()
			news := l.answer.Done || l.trouble != m.Known.last.trouble
			m.Known.last = l
			m.Unlock()
			if news {
				m.Wake()
			}
		}
		tell()
		for failures := 0; !l.answer.Done; tell() {
			answer, err := moverclient.Post[moverapi.LastAnswer](ctx, movers, address.Pod(), moverapi.LastPath, moverapi.LastRequest{ID: l.request})
			l.answer, l.trouble = answer, ""
			switch {
			case answer.Done:
				continue
			case err == nil:
				if failures = 0; answer.Problem != nil {
					l.trouble = clip(answer.Problem.Message)
				}
			default:
				// A receiver that has just started is not listening yet.
				if failures++; failures > moverrun.Patience {
					l.trouble = clip(err.Error())
				}
			}
			// The receiver's own wait paces this, unless it answers at once.
			if !moverrun.Sleep(ctx, min(10*time.Millisecond+time.Duration(failures)*100*time.Millisecond, pace.Min)) {
				return
			}
		}
	})
}
