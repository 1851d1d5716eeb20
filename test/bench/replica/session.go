package replica

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"kubestow.io/kubestow/test/cluster/process"
)

const (
	patience    = 30 * time.Minute
	sampleEvery = 100 * time.Millisecond
	readEvery   = 20 * time.Millisecond
	// settle lets the processes of a pass end, so that their time is counted.
	settle = 500 * time.Millisecond
)

// A session is one run of a tool's two sides.
type session struct {
	// ctx ends if either side does.
	ctx      context.Context
	cancel   context.CancelFunc
	sampling sync.WaitGroup
	prefix   string
	env      []string

	mu    sync.Mutex
	sides []*process.Process
	pids  []int
	peak  int64
}

// newSession takes the start of the logs' paths, and the whole environment.
func newSession(ctx context.Context, prefix string, env []string) *session {
	s := &session{prefix: prefix, env: env}
	s.ctx, s.cancel = context.WithTimeout(ctx, patience)
	s.sampling.Go(func() {
		for s.wait(sampleEvery) == nil {
			s.sample()
		}
	})
	return s
}

func (s *session) wait(d time.Duration) error {
	select {
	case <-s.ctx.Done():
		return s.ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (s *session) sample() usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.sides, func(p *process.Process) bool { return p.Err() != nil }) {
		s.cancel()
	}
	now := usageOf(s.pids...)
	s.peak = max(s.peak, now.resident)
	return now
}

// start returns once the command is ready.
func (s *session) start(side string, c command) error {
	log := s.prefix + "-" + side + ".log"
	p, err := process.Start(process.Spec{
		Path: "/bin/sh", Args: []string{"-euc", "echo $$\n" + c.script}, Env: append(slices.Clip(s.env), "LOG="+log), LogPath: log,
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.sides = append(s.sides, p)
	s.mu.Unlock()
	text, err := s.awaitLog(log, "\n")
	if err != nil {
		return err
	}
	first, _, _ := strings.Cut(text, "\n")
	pid, err := strconv.Atoi(first)
	if err != nil {
		return fmt.Errorf("%s does not start with a process id: %w", log, err)
	}
	s.mu.Lock()
	s.pids = append(s.pids, pid)
	s.mu.Unlock()
	_, err = s.awaitLog(log, c.ready)
	return err
}

func (s *session) awaitLog(path, want string) (string, error) {
	for {
		text, err := os.ReadFile(path)
		if err != nil || bytes.Contains(text, []byte(want)) {
			return string(text), err
		}
		if err := s.wait(readEvery); err != nil {
			return "", fmt.Errorf("waiting for %q in %s: %w", want, path, err)
		}
	}
}

// stop returns the most memory seen, and an error if a side had ended by itself.
func (s *session) stop() (peak int64, err error) {
	s.cancel()
	s.sampling.Wait()
	for _, p := range slices.Backward(s.sides) {
		err = errors.Join(err, p.Err())
		p.Stop()
	}
	return s.peak, err
}
