package source

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// partOf takes over the successful response to a GET.
func partOf(resp *http.Response, key, version string) (part, error) {
	p := part{Object: Object{Key: key, Size: resp.ContentLength, Version: version}, content: resp.Body}
	if resp.StatusCode == http.StatusPartialContent {
		p.start, p.Size, p.Ranged = parseContentRange(resp.Header.Get("Content-Range"))
	}
	if p.Ranged || resp.StatusCode == http.StatusOK && isWhole(resp) {
		return p, nil
	}
	_ = resp.Body.Close()
	return part{}, errBadRange
}

// isWhole doubts the status 200 beside a Content-Range: some servers send a part so.
func isWhole(resp *http.Response) bool {
	text := resp.Header.Get("Content-Range")
	_, size, known := parseContentRange(text)
	if known && resp.ContentLength >= 0 {
		return resp.ContentLength == size
	}
	return text == "" || resp.Request.Header.Get("Range") == ""
}

// parseContentRange reads "bytes FIRST-LAST/SIZE". An unknown size is of no use here.
func parseContentRange(text string) (first, size int64, ok bool) {
	span, total, _ := strings.Cut(strings.TrimPrefix(text, "bytes "), "/")
	from, _, _ := strings.Cut(span, "-")
	first, firstErr := strconv.ParseInt(from, 10, 64)
	size, sizeErr := strconv.ParseInt(total, 10, 64)
	return first, size, firstErr == nil && sizeErr == nil && first < size
}

// networkError classifies a failure to send a request or to read its response.
func networkError(err error) error {
	if urlErr, ok := err.(*url.Error); ok { //nolint:errorlint // Only the outermost is the client's own.
		// Its text repeats the URL, with the query.
		err = urlErr.Err
	}
	if failure.ReasonOf(err) != "" {
		return err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.New(moverapi.ReasonNetwork, "%w; a private CA goes in the credentials as %s", err, moverapi.KeyCA)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("silent for the idle timeout: %w", err)
	}
	return transient{error: failure.New(moverapi.ReasonNetwork, "%w", err)}
}

// A refusal is a response that is no success, with what a store needs to judge it for itself.
type refusal struct {
	error
	status int
	header http.Header
}

func (r refusal) Unwrap() error { return r.error }

// Only the code is taken from an error's body: S3 echoes keys and signatures in the rest.
var xmlErrorCode = regexp.MustCompile(`<Code>([A-Za-z]{1,50})</Code>`)

// statusError classifies a refusal by its status.
func statusError(resp *http.Response) error {
	status := resp.StatusCode
	text := fmt.Sprintf("%d %s", status, http.StatusText(status))
	var code string
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 8<<10))
	if match := xmlErrorCode.FindSubmatch(body); match != nil {
		code = string(match[1])
		text += " (" + code + ")"
	}
	redirected := resp.Request.Response != nil
	if redirected {
		text += " from " + resp.Request.URL.Host + ", after a redirect"
	}
	switch {
	case status == http.StatusRequestedRangeNotSatisfiable:
		return errBadRange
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
