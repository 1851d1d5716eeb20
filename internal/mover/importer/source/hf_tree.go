package source

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// list has each page's URL as its token.
func (h *hubStore) list(ctx context.Context, prefix, token string) (page, error) {
	const query = "?recursive=true"
	whole, address := h.apiURL("tree", h.at.revision), token
	if token == "" {
		address = strings.TrimSuffix(whole+"/"+url.PathEscape(strings.TrimSuffix(prefix, "/")), "/") + query
	}
	resp, err := h.call(ctx, http.MethodGet, address, h.client.sendForPage)
	if r, _ := errors.AsType[refusal](err); r.status == http.StatusNotFound && r.header.Get(hubErrorCode) == "" && prefix != "" && token == "" {
		// A mirror need only list whole repositories, as that is all that `hf download` asks for.
		return page{next: whole + query}, nil
	} else if err != nil {
		return page{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	var entries []struct {
		Type, Path, OID string
		Size            int64
		LFS             *struct{ OID string }
	}
	if err := json.NewDecoder(resp.Body).Decode(&entries); err != nil {
		return page{}, h.badReply(err)
	}
	p := page{next: nextPage(address, resp.Header)}
	for _, e := range entries {
		if e.LFS != nil {
			// The other id is that of the pointer file.
			e.OID = e.LFS.OID
		}
		if e.Type == "file" && strings.HasPrefix(e.Path, prefix) {
			p.objects = append(p.objects, h.object(e.Path, e.Size, e.OID))
		}
	}
	return p, nil
}

var nextLink = regexp.MustCompile(`<[^>?]*(\?[^>]*)>[^<]*;\s*rel="?next\b`)

// nextPage takes only the query of the link. A mirror passes on the Hub's own
// address in it, and the token must not follow that.
func nextPage(address string, header http.Header) string {
	match := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
	if match == nil {
		return ""
	}
	address, _, _ = strings.Cut(address, "?")
	return address + match[1]
}
