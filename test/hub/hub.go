// Package hub is a stand-in for the Hugging Face Hub, for tests and benchmarks.
// It serves the requests with which the Hub's own client downloads, and
// redirects those for large files to an origin.Server, which plays the CDN and
// can be given faults. A test in test/servers runs that client against it.
package hub

import (
	"crypto/sha1"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"kubestow.io/kubestow/test/origin"
)

// lfsBytes is the size from which a file is kept in LFS whatever its name.
const lfsBytes = 1 << 20

// Hub is safe for concurrent use. Repositories are named as in its URLs:
// ORG/MODEL or datasets/ORG/NAME.
type Hub struct {
	// URL is the value for HF_ENDPOINT.
	URL string
	cdn *origin.Server

	mu           sync.Mutex
	repositories map[string]*repository
	pageSize     int
	// limited is how many more requests are refused for the quota.
	limited int
	calls   Calls
}

// Calls counts requests by the quota that the Hub charges them to.
type Calls struct{ API, Resolve int }

// Access says who may read a repository.
type Access struct {
	// Token is the one that may. Without it, everyone may.
	Token string
	// Gated shows everyone the files' names, where a private repository seems not to exist.
	Gated bool
}

type repository struct {
	Access
	// refs has the commit of each branch, tag and commit.
	refs    map[string]string
	commits map[string]map[string]file
}

type file struct {
	origin.Object
	blobID string
	// sha256 is empty unless the file is in LFS.
	sha256 string
}

// Start serves beside cdn, with its certificate and latency, until that is closed.
func Start(cdn *origin.Server) (h *Hub, err error) {
	h = &Hub{cdn: cdn, repositories: map[string]*repository{}, pageSize: 1000}
	h.URL, err = cdn.ServeBeside(h)
	return h, err
}

// Push makes a commit of exactly these files, moves ref to it, and returns its id.
func (h *Hub) Push(name, ref string, objects map[string]origin.Object) string {
	files, id := map[string]file{}, sha1.New()
	for _, path := range slices.Sorted(maps.Keys(objects)) {
		f := file{Object: objects[path]}
		blob := f.Object
		if f.Size() >= lfsBytes || strings.HasSuffix(path, ".safetensors") {
			f.sha256 = strings.TrimPrefix(f.Checksum(), "sha256:")
			h.cdn.Put(CDNKey(f.sha256), f.Object)
			blob = origin.Bytes(fmt.Appendf(nil, "a pointer to %s", f.sha256))
		}
		f.blobID = blobID(blob)
		files[path] = f
		_, _ = fmt.Fprintf(id, "%q %s\n", path, f.blobID)
	}
	commit := fmt.Sprintf("%x", id.Sum(nil))

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.repositories[name] == nil {
		h.repositories[name] = &repository{refs: map[string]string{}, commits: map[string]map[string]file{}}
	}
	r := h.repositories[name]
	r.refs[ref], r.refs[commit], r.commits[commit] = commit, commit, files
	return commit
}

func blobID(object origin.Object) string {
	sum := sha1.New()
	_, _ = fmt.Fprintf(sum, "blob %d\x00", object.Size())
	_, _ = io.Copy(sum, object.Reader()) // Neither side can fail.
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// CDNKey is the key under which the CDN has the large file with this SHA-256.
func CDNKey(digest string) string { return "lfs/" + strings.TrimPrefix(digest, "sha256:") }

// Damage makes a file of a commit arrive as other bytes, under the same digest.
func (h *Hub) Damage(name, commit, path string, sent origin.Object) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// Responses that are under way still read the old map.
	files := maps.Clone(h.repositories[name].commits[commit])
	f := files[path]
	if f.Object = sent; f.sha256 != "" {
		h.cdn.Put(CDNKey(f.sha256), sent)
	}
	files[path], h.repositories[name].commits[commit] = f, files
}

// Restrict says who may read a repository that exists.
func (h *Hub) Restrict(name string, access Access) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.repositories[name].Access = access
}

// SetPageSize says how many entries a page of a listing has.
func (h *Hub) SetPageSize(entries int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pageSize = entries
}

// Limit refuses the next requests, as if the quota were spent for another second.
func (h *Hub) Limit(requests int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.limited = requests
}

// Calls counts all requests so far.
func (h *Hub) Calls() Calls {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.calls
}
