package download

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"

	"kubestow.io/kubestow/test/hub"
	"kubestow.io/kubestow/test/origin"
)

const modelName = "org/model"

// Model serves a model of equal shards, on a stand-in for the Hub and as an ORAS
// artifact. Both redirect to the one server that has the bytes, as the real ones do.
func (r *Rig) Model(shards int, size int64) (Workload, error) {
	type descriptor struct {
		MediaType   string            `json:"mediaType"`
		Digest      string            `json:"digest"`
		Size        int64             `json:"size"`
		Annotations map[string]string `json:"annotations,omitempty"`
	}
	w := Workload{url: "hf://" + modelName, key: modelName, files: map[string]origin.Object{}}
	var layers []descriptor
	for i := range shards {
		name, shard := fmt.Sprintf("model-%d.safetensors", i), origin.Generated(uint64(i), size/int64(shards))
		digest := shard.Checksum()
		w.files[name], w.Bytes = shard, w.Bytes+shard.Size()
		w.sums += strings.TrimPrefix(digest, "sha256:") + " " + name + "\n"
		layers = append(layers, descriptor{"application/octet-stream", digest, shard.Size(), map[string]string{"org.opencontainers.image.title": name}})
	}
	h, err := hub.Start(r.server)
	if err != nil {
		return w, err
	}
	h.Push(modelName, "main", w.files)

	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	config := origin.Bytes([]byte("{}"))
	r.server.Put(hub.CDNKey(config.Checksum()), config)
	// Strings and numbers always marshal.
	manifest, _ := json.Marshal(struct {
		SchemaVersion int          `json:"schemaVersion"`
		MediaType     string       `json:"mediaType"`
		ArtifactType  string       `json:"artifactType"`
		Config        descriptor   `json:"config"`
		Layers        []descriptor `json:"layers"`
	}{2, manifestType, "application/vnd.example.model", descriptor{"application/vnd.oci.empty.v1+json", config.Checksum(), config.Size(), nil}, layers})
	registry, err := r.server.ServeBeside(http.HandlerFunc(func(out http.ResponseWriter, req *http.Request) {
		if strings.Contains(req.URL.Path, "/blobs/") {
			http.Redirect(out, req, r.server.ObjectURL(hub.CDNKey(path.Base(req.URL.Path))), http.StatusTemporaryRedirect)
			return
		}
		out.Header().Set("Content-Type", manifestType)
		out.Header().Set("Content-Length", fmt.Sprint(len(manifest)))
		out.Header().Set("Docker-Content-Digest", fmt.Sprintf("sha256:%x", sha256.Sum256(manifest)))
		_, _ = out.Write(manifest) // The client has gone.
	}))
	_, host, _ := strings.Cut(registry, "://")
	w.server, w.image = h.URL, host+"/"+modelName+":1"
	return w, err
}

// FromRegistry has the mover fetch a model as an artifact.
func (w Workload) FromRegistry() Workload {
	w.url = "oci://" + w.image
	return w
}

// The peers for a model, which hack/install-servers.sh installs. Each has a
// connection for every shard. Only oras checks digests by itself.
var (
	HubClient = script("hf", `bin/servers/bin/hf download "$KEY" --local-dir "$OUT" --max-workers 8; cd "$OUT"; rm -r .cache; sync -f . &
	xargs -P8 -L1 sh -c 'openssl dgst -sha256 -r "$1" | grep -q "^$0 "' <<<"$SUMS"; wait $!`)
	Oras = script("oras", `bin/servers/bin/oras pull --ca-file "$SSL_CERT_FILE" --concurrency 8 -o "$OUT" "$IMAGE"; sync -f "$OUT"`)
)
