package admission

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	requestsPerSecond = 500
	warmUpRequests    = 250
	timedRequests     = 5000
)

// P99 returns the time within which a webhook answers 99 requests of 100.
// Requests leave on schedule, whether or not earlier ones have been answered.
func (r *Rig) P99(ctx context.Context, w Webhook) (time.Duration, error) {
	review, err := r.review()
	if err != nil {
		return 0, err
	}
	type exchange struct {
		took   time.Duration
		answer []byte
		err    error
	}
	exchanges := make([]exchange, warmUpRequests+timedRequests)
	callsBefore := r.apiCalls.Load()
	var pending sync.WaitGroup
	start := time.Now()
	for i := 0; i < len(exchanges) && ctx.Err() == nil; i++ {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / requestsPerSecond)))
		sent := time.Now()
		pending.Go(func() {
			answer, err := r.post(ctx, w.path, review)
			exchanges[i] = exchange{time.Since(sent), answer, err}
		})
	}
	pending.Wait()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if calls := r.apiCalls.Load() - callsBefore; calls > 0 {
		return 0, fmt.Errorf("the webhook called the API server %d times", calls)
	}

	var times []time.Duration
	for _, e := range exchanges[warmUpRequests:] {
		if e.err != nil {
			return 0, e.err
		}
		if err := w.check(e.answer); err != nil {
			return 0, err
		}
		times = append(times, e.took)
	}
	slices.Sort(times)
	return times[len(times)*99/100], nil
}

func (r *Rig) post(ctx context.Context, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	answer, err := io.ReadAll(response.Body)
	return answer, errors.Join(err, response.Body.Close())
}
