package webhook

import (
	"net/http"

	"golang.org/x/time/rate"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"
)

// Beyond so many calls a second, and at once, handshakes would cost too much.
const closesPerSecond, closesAtOnce = 20, 100

// hangingUp is a server that closes each connection after its answer, unless it is busy.
//
// An API server reuses an idle connection even if this replica's node has been lost and has left
// the Service. The call then takes its whole timeout, and may be for a pod that is being failed over.
type hangingUp struct {
	webhookserver.Server
	closes *rate.Limiter
}

func hangUp(server webhookserver.Server) hangingUp {
	return hangingUp{server, rate.NewLimiter(closesPerSecond, closesAtOnce)}
}

func (h hangingUp) Register(path string, hook http.Handler) {
	h.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.closes.Allow() {
			w.Header().Set("Connection", "close")
		}
		hook.ServeHTTP(w, r)
	}))
}
