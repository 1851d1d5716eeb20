package cluster

import (
	"context"
	"net/http"
	"sync"

	"kubestow.io/kubestow/test/cluster/process"
)

// Component is one of KubeStow's processes. It keeps its addresses and its log
// across restarts. Nothing restarts it unasked, so that tests see a crash.
type Component struct {
	// MetricsAddress is a host and port. The scheduler's wants TLS and a client
	// certificate; Metrics takes care of that.
	MetricsAddress string
	LogPath        string

	metricsURL string
	httpClient *http.Client
	// prepare writes what the next run needs, and says how to tell that it is ready.
	prepare func(context.Context) (process.Spec, readyFunc, error)

	mu      sync.Mutex
	process *process.Process
}

type readyFunc = func(context.Context) error

// Start runs the component unless it is running, and waits until it is at work.
func (c *Component) Start(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process != nil && c.process.Err() == nil {
		return nil
	}
	spec, ready, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	spec.LogPath = c.LogPath
	p, err := process.Start(spec)
	if err != nil {
		return err
	}
	if err := p.WaitReady(ctx, ready); err != nil {
		p.Kill()
		return err
	}
	c.process = p
	return nil
}

// Stop ends the component gracefully, so that it gives up its lease.
func (c *Component) Stop() { c.end((*process.Process).Stop) }

// Kill ends the component as a crash would. Its successor has to wait for the lease to expire.
func (c *Component) Kill() { c.end((*process.Process).Kill) }

func (c *Component) end(how func(*process.Process)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process != nil {
		how(c.process)
		c.process = nil
	}
}

// Restart is Stop, then Start.
func (c *Component) Restart(ctx context.Context) error {
	c.Stop()
	return c.Start(ctx)
}

// Err is not nil if the component has ended by itself since it was last started.
func (c *Component) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process == nil {
		return nil
	}
	return c.process.Err()
}

// Metrics returns the component's metrics in Prometheus' text format.
func (c *Component) Metrics(ctx context.Context) (string, error) {
	return process.Get(ctx, c.httpClient, c.metricsURL)
}

// plainHTTP goes through no proxy.
var plainHTTP = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
