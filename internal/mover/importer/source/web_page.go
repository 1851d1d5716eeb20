package source

import (
	"bufio"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// pageExtensions are those of names that may well be meant as a web page.
var pageExtensions = []string{"", ".html", ".htm", ".xhtml", ".shtml", ".php", ".asp", ".aspx", ".jsp", ".cgi"}

// peekPage returns the start of a response that is a web page, or nil. The header
// alone is no proof, as scripts send it with any download.
func peekPage(resp *http.Response) []byte {
	if !isHTML(resp) || resp.StatusCode == http.StatusPartialContent {
		return nil
	}
	buffered := bufio.NewReaderSize(&stickyReader{Reader: resp.Body}, maxReasonBytes)
	resp.Body = readCloser{buffered, resp.Body}
	// A failure comes again when the content is read.
	head, _ := buffered.Peek(maxReasonBytes)
	if !strings.HasPrefix(http.DetectContentType(head), "text/html") {
		return nil
	}
	return head
}

type readCloser struct {
	io.Reader
	io.Closer
}

// stickyReader repeats its first error.
type stickyReader struct {
	io.Reader
	err error
}

func (r *stickyReader) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		n, r.err = r.Reader.Read(p)
	}
	return n, r.err
}

// checkIsFile refuses a page or a listing that stands in for the file asked for,
// though curl would save it. A checksum is left to speak for itself.
func (w *webStore) checkIsFile(resp *http.Response, page []byte) error {
	name, served := path.Base(w.url.Path), resp.Request.URL
	redirected := path.Base(served.Path) != name && !slices.Contains(pageExtensions, strings.ToLower(path.Ext(name)))
	// Buckets list their keys in XML.
	listing := page != nil || strings.HasPrefix(resp.Header.Get("Content-Type"), "application/xml")
	switch {
	case page != nil && (w.sawFile.Load() || redirected && !w.verified):
		return failure.New(moverapi.ReasonUnauthorized,
			`%s sent a web page in place of the file: "%s"; if it wants a login or the link has expired, give credentials or a new link, and if the page is what you want, give its checksum`,
			served.Host, quotable(visibleText(page), resp.Request, w.client.redactor))
	case listing && strings.HasSuffix(w.url.Path, "/") && w.url.RawQuery == "" && !w.verified:
		return failure.New(moverapi.ReasonInvalidSpec,
			"the URL ends in a slash and gives a page, but HTTP cannot list a prefix: name one file or an archive, or use s3://, gs:// or az://")
	case !isHTML(resp):
		w.sawFile.Store(true)
	}
	return nil
}
