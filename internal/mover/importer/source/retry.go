package source

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A run rides out about ten seconds of trouble. Anything longer is for whoever
// started it to retry, and to report.
const (
	maxAttempts   = 8
	firstPause    = 100 * time.Millisecond
	longestPause  = 3 * time.Second
	maxRetryAfter = 30 * time.Second
)

// transient is an error that the same request may not meet again.
type transient struct {
	error
	after time.Duration
}

func (t transient) Unwrap() error { return t.error }

// Retry repeats attempt while it fails with a passing error of this package.
// Only attempts in a row that made no progress count towards giving up.
func (s *Source) Retry(ctx context.Context, attempt func() (progressed bool, err error)) error {
	for failures := 0; ; {
		progressed, err := attempt()
		var t transient
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case !errors.As(err, &t):
			return err
		case progressed:
			s.onRetry(err)
			failures = 0
			continue
		}
		if failures++; failures == maxAttempts {
			return fmt.Errorf("%w (tried %d times)", t.error, maxAttempts)
		}
		s.onRetry(err)
		pause := min(firstPause<<(failures-1), longestPause)
		select {
		case <-time.After(max(pause*3/4+rand.N(pause/2), t.after)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func requestError(action string, err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok && failure.ReasonOf(err) == "" {
		// Its text repeats the URL, with the query.
		err = urlErr.Err
	}
	if reason := failure.ReasonOf(err); reason != "" {
		return fmt.Errorf("%s: %w", action, err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.New(moverapi.ReasonNetwork, "%s: %w; a private CA goes in the credentials as %s", action, err, moverapi.KeyCA)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		action += ": silent for the idle timeout"
	}
	return transient{error: failure.New(moverapi.ReasonNetwork, "%s: %w", action, err)}
}

// Only the code is taken from an error's body: S3 echoes keys and signatures in the rest.
var s3ErrorCode = regexp.MustCompile(`<Code>([A-Za-z]{1,50})</Code>`)

func statusError(action string, resp *http.Response) error {
	status := resp.StatusCode
	text := fmt.Sprintf("%s: %d %s", action, status, http.StatusText(status))
	var code string
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 8<<10))
	if match := s3ErrorCode.FindSubmatch(body); match != nil {
		code = string(match[1])
		text += " (" + code + ")"
	}
	redirected := resp.Request.Response != nil
	if redirected {
		text += " from " + resp.Request.URL.Host + ", after a redirect"
	}
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		return failure.New(moverapi.ReasonNotFound, "%s", text)
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusProxyAuthRequired ||
		code == "ExpiredToken" || code == "InvalidToken":
		err := failure.New(moverapi.ReasonUnauthorized, "%s", text)
		if redirected && status == http.StatusForbidden {
			// The link may have expired on the way, and the original URL gives a new one.
			return transient{error: err}
		}
		return err
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || code == "RequestTimeout":
		seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16)
		return transient{failure.New(moverapi.ReasonNetwork, "%s", text), min(time.Duration(seconds)*time.Second, maxRetryAfter)}
	default:
		return failure.New(moverapi.ReasonNetwork, "%s", text)
	}
}
