package source

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// partOf takes over the successful response to a GET.
func partOf(resp *http.Response, key, version string) (part, error) {
	p := part{Object: Object{Key: key, Size: resp.ContentLength, Version: version}, content: resp.Body, chunked: resp.ContentLength < 0}
	text := resp.Header.Get("Content-Range")
	first, last, size, known := parseContentRange(text)
	var sound bool
	switch {
	case resp.StatusCode == http.StatusPartialContent:
		p.start, p.Size, p.Ranged = first, size, true
		// Some servers echo the range, and send the whole.
		sound = known && (resp.ContentLength < 0 || resp.ContentLength == last-first+1)
	case known && resp.ContentLength >= 0:
		// Others send a part with the status 200.
		sound = resp.ContentLength == size
	default:
		sound = text == "" || resp.Request.Header.Get("Range") == ""
	}
	if !sound {
		_ = resp.Body.Close()
		return part{}, errBadRange
	}
	p.offersRanges = p.Ranged || strings.EqualFold(resp.Header.Get("Accept-Ranges"), "bytes")
	return p, nil
}

// parseContentRange reads "bytes FIRST-LAST/SIZE". An unknown size is of no use here.
func parseContentRange(text string) (first, last, size int64, ok bool) {
	span, total, _ := strings.Cut(strings.TrimPrefix(text, "bytes "), "/")
	from, to, _ := strings.Cut(span, "-")
	first, firstErr := strconv.ParseInt(from, 10, 64)
	last, lastErr := strconv.ParseInt(to, 10, 64)
	size, sizeErr := strconv.ParseInt(total, 10, 64)
	if errors.Join(firstErr, lastErr, sizeErr) != nil || last < first || size <= first {
		return 0, 0, 0, false
	}
	// Some servers echo an end that lies past the object's.
	return first, min(last, size-1), size, true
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
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return failure.New(moverapi.ReasonNetwork, "%w; check this node's clock, or have the server's certificate renewed", err)
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return failure.New(moverapi.ReasonNetwork, "%w; use a name that the certificate has, and check that no proxy or login portal answers in the server's place", err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.New(moverapi.ReasonNetwork, "%w; a private CA goes in the credentials as %s", err, moverapi.KeyCA)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return failure.New(moverapi.ReasonNetwork, "%w; use http://, or the server's port for TLS", err)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		err = fmt.Errorf("%w; check the name, and set HTTPS_PROXY if this network needs a proxy", err)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("silent for the idle timeout: %w", err)
	}
	return transient{error: failure.New(moverapi.ReasonNetwork, "%w", err)}
}
