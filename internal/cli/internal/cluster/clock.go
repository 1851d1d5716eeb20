package cluster

import (
	"cmp"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serverClock tells the API server's time, so that a laptop with a wrong clock does not call reports stale.
type serverClock struct{ last atomic.Pointer[answer] }

type answer struct{ date, received time.Time }

// latest goes by the local clock until the server has answered.
func (c *serverClock) latest() *answer {
	return cmp.Or(c.last.Load(), &answer{time.Now(), time.Now()})
}

func (c *serverClock) follow(next http.RoundTripper) http.RoundTripper { return dateReader{c, next} }

type dateReader struct {
	clock *serverClock
	next  http.RoundTripper
}

// WrappedRoundTripper lets client-go cancel a request that has timed out.
func (d dateReader) WrappedRoundTripper() http.RoundTripper { return d.next }

func (d dateReader) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		d.clock.last.Store(&answer{date, time.Now()})
	}
	return response, nil
}

// LastAnswer is the time by which to judge what was just read.
func (c *serverClock) LastAnswer() time.Time {
	return c.latest().date
}

// Now goes on from the last answer by the local clock.
func (c *serverClock) Now() time.Time {
	last := c.latest()
	return last.date.Add(time.Since(last.received))
}

// WrittenAt is when the API server last stored a change by whoever writes a field, or else fallback.
func WrittenAt(object metav1.Object, field string, fallback time.Time) time.Time {
	var latest time.Time
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(latest) && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:`+field+`"`) {
			latest = entry.Time.Time
		}
	}
	if latest.IsZero() {
		return fallback
	}
	return latest
}
