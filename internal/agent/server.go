package agent

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"kubestow.io/kubestow/internal/agent/measure"
)

// silenceLimit is how long without a round or a report counts as a fault.
const silenceLimit = 3 * measure.Heartbeat

// Handler serves /metrics, /healthz and /readyz.
func (a *Agent) Handler() http.Handler {
	mux := http.NewServeMux()
	// A gzip writer's buffers would outweigh the few kilobytes that it saves.
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.registry, promhttp.HandlerOpts{DisableCompression: true}))
	mux.Handle("GET /healthz", probe(a.alive))
	mux.Handle("GET /readyz", probe(a.ready))
	return mux
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// alive does not depend on the API server or on any disk: a restart mends neither.
func (a *Agent) alive() error {
	if time.Since(*a.lastRound.Load()) > silenceLimit {
		return fmt.Errorf("no measurement for %v", silenceLimit)
	}
	return nil
}

func (a *Agent) ready() error {
	seen, written := a.progress().Seen, a.publisher.lastWrite.Load()
	switch {
	case seen.Pods == "":
		return errors.New("the node's pods have not been listed")
	case seen.Survey == "":
		return errors.New("the survey Lease has not been listed")
	case written == nil || time.Since(*written) > silenceLimit:
		return errors.New("no recent NodeDisk report has been written")
	}
	return nil
}
