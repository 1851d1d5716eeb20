package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Each has the groups kind, repository, verb, revision and path.
var (
	apiRoute  = regexp.MustCompile(`^/api/(?:models/|(datasets/|spaces/))([^/]+/[^/]+)(?:/(revision|tree)/([^/]+)(?:/(.+))?)?$`)
	fileRoute = regexp.MustCompile(`^/(datasets/|spaces/)?([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)$`)
)

// request is one that names a commit which the caller may see.
type request struct {
	repository, verb, commit, path string
	files                          map[string]file
	pageSize                       int
	// gated means that the caller may not download.
	gated bool
}

type refusal struct {
	status        int
	code, message string
}

func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req, refused := h.admit(r)
	switch {
	case refused != nil:
	case req.verb == "resolve":
		refused = h.serveFile(w, r, req)
	case req.verb == "tree":
		refused = h.serveTree(w, r, req)
	default:
		writeJSON(w, http.StatusOK, map[string]string{"id": req.repository, "sha": req.commit})
	}
	if refused == nil {
		return
	}
	if refused.code != "" {
		w.Header().Set("X-Error-Code", refused.code)
	}
	if refused.status == http.StatusTooManyRequests {
		w.Header().Set("RateLimit", `"resolvers";r=0;t=1`)
	}
	w.Header().Set("X-Error-Message", refused.message)
	writeJSON(w, refused.status, map[string]string{"error": refused.message})
}

func (h *Hub) admit(r *http.Request) (request, *refusal) {
	h.mu.Lock()
	defer h.mu.Unlock()
	parts := apiRoute.FindStringSubmatch(r.URL.EscapedPath())
	if parts != nil {
		h.calls.API++
	} else if parts = fileRoute.FindStringSubmatch(r.URL.EscapedPath()); parts != nil {
		h.calls.Resolve++
	} else {
		return request{}, &refusal{http.StatusNotFound, "", "No such page"}
	}
	if h.limited > 0 {
		h.limited--
		return request{}, &refusal{http.StatusTooManyRequests, "", "Too many requests"}
	}
	// An escaped path always unescapes.
	revision, _ := url.PathUnescape(cmp.Or(parts[4], "main"))
	name, _ := url.PathUnescape(parts[5])
	repo, login := h.repositories[parts[1]+parts[2]], r.Header.Get("Authorization")
	outsider := repo == nil || repo.Token != "" && login != "Bearer "+repo.Token
	switch hidden := outsider && (repo == nil || !repo.Gated); {
	case hidden && login == "":
		return request{}, &refusal{http.StatusUnauthorized, "", "Invalid username or password."}
	case hidden:
		return request{}, &refusal{http.StatusNotFound, "RepoNotFound", "Repository not found"}
	case repo.refs[revision] == "":
		return request{}, &refusal{http.StatusNotFound, "RevisionNotFound", "Invalid rev id"}
	}
	commit := repo.refs[revision]
	return request{parts[2], parts[3], commit, name, repo.commits[commit], h.pageSize, outsider}, nil
}

var noEntry = &refusal{http.StatusNotFound, "EntryNotFound", "Entry not found"}

func (h *Hub) serveFile(w http.ResponseWriter, r *http.Request, req request) *refusal {
	f, found := req.files[req.path]
	w.Header().Set("X-Repo-Commit", req.commit)
	switch {
	case req.gated && r.Header.Get("Authorization") == "":
		return &refusal{http.StatusUnauthorized, "GatedRepo", "Access is restricted. Please log in."}
	case req.gated:
		return &refusal{http.StatusForbidden, "GatedRepo", "Access is restricted and you are not in the authorized list."}
	case !found:
		return noEntry
	case f.sha256 == "":
		w.Header().Set("ETag", strconv.Quote(f.blobID))
		w.Header().Set("Content-Type", "text/plain")
		http.ServeContent(w, r, "", time.Time{}, f.Reader())
	default:
		w.Header().Set("X-Linked-Etag", strconv.Quote(f.sha256))
		w.Header().Set("X-Linked-Size", fmt.Sprint(f.Size()))
		// The Hub's client takes a server of the same name for the Hub, whatever its port.
		link := strings.Replace(h.cdn.ObjectURL(CDNKey(f.sha256)), "://127.0.0.1:", "://localhost:", 1)
		http.Redirect(w, r, link+"?Signature=made-up", http.StatusFound)
	}
	return nil
}

type treeEntry struct {
	Type string   `json:"type"`
	OID  string   `json:"oid"`
	Size int64    `json:"size"`
	LFS  *lfsInfo `json:"lfs,omitempty"`
	Path string   `json:"path"`
}

type lfsInfo struct {
	OID         string `json:"oid"`
	Size        int64  `json:"size"`
	PointerSize int    `json:"pointerSize"`
}

func (h *Hub) serveTree(w http.ResponseWriter, r *http.Request, req request) *refusal {
	query := r.URL.Query()
	entries := req.entries(strings.EqualFold(query.Get("recursive"), "true"))
	if len(entries) == 0 && req.path != "" {
		return noEntry
	}
	start, _ := strconv.Atoi(query.Get("cursor"))
	if entries = entries[min(max(start, 0), len(entries)):]; len(entries) > req.pageSize {
		entries = entries[:req.pageSize]
		query.Set("cursor", fmt.Sprint(start+req.pageSize))
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, h.URL, r.URL.EscapedPath(), query.Encode()))
	}
	writeJSON(w, http.StatusOK, entries)
	return nil
}

// entries puts folders first and the shallow before the deep, as no client may count on the order of names.
func (req request) entries(recursive bool) []treeEntry {
	byPath, top := map[string]treeEntry{}, cmp.Or(req.path, ".")
	for name, f := range req.files {
		if top != "." && !strings.HasPrefix(name, top+"/") {
			continue
		}
		e := treeEntry{Type: "file", OID: f.blobID, Size: f.Size(), Path: name}
		if f.sha256 != "" {
			e.LFS = &lfsInfo{f.sha256, f.Size(), 134}
		}
		for ; e.Path != top; e = (treeEntry{Type: "directory", OID: req.commit, Path: path.Dir(e.Path)}) {
			if recursive || path.Dir(e.Path) == top {
				byPath[e.Path] = e
			}
		}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b treeEntry) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(strings.Count(a.Path, "/"), strings.Count(b.Path, "/")), cmp.Compare(a.Path, b.Path))
	})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The client has gone.
}
