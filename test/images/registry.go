package images

import (
	"bytes"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Registry serves pulls. All its repositories have the same content, and it asks for no login.
type Registry struct {
	mu sync.Mutex
	// items are by tag or digest.
	items        map[string]Blob
	blobRequests atomic.Int64
}

// NewRegistry returns an empty one.
func NewRegistry() *Registry { return &Registry{items: map[string]Blob{}} }

// Put stores a manifest under a tag, and by their digests it and all that it names.
func (r *Registry) Put(tag string, m Manifest) {
	for _, inner := range m.Manifests {
		r.Put(tag, inner)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items[tag], r.items[m.Descriptor().Digest.String()] = m.Blob, m.Blob
	for _, b := range m.Blobs {
		r.items[b.Descriptor().Digest.String()] = b
	}
}

// Replace serves other bytes under a digest.
func (r *Registry) Replace(d ocispec.Descriptor, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items[d.Digest.String()] = Blob{MediaType: d.MediaType, Data: data}
}

// BlobRequests counts the requests for blobs so far.
func (r *Registry) BlobRequests() int64 { return r.blobRequests.Load() }

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.URL.Path == "/v2/" {
		return
	}
	r.mu.Lock()
	item, found := r.items[path.Base(req.URL.Path)]
	r.mu.Unlock()
	code := "MANIFEST_UNKNOWN"
	if path.Base(path.Dir(req.URL.Path)) == "blobs" {
		code, item.MediaType = "BLOB_UNKNOWN", "application/octet-stream"
		r.blobRequests.Add(1)
	}
	if !found {
		http.Error(w, `{"errors":[{"code":"`+code+`"}]}`, http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", item.MediaType)
	http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(item.Data))
}
