package source

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

var ociScheme = scheme{
	loginKeys:    []string{moverapi.KeyDockerConfig, moverapi.KeyUsername, moverapi.KeyPassword},
	loginInWords: moverapi.KeyDockerConfig + ", or " + moverapi.KeyUsername + " and " + moverapi.KeyPassword,
	connect:      connectOCI,
}

const (
	dockerHub = "docker.io"
	// maxManifestBytes is the most that registries accept.
	maxManifestBytes = 4 << 20
	maxIndexDepth    = 4
)

// ociStore is a repository of an OCI registry. Its objects are the blobs of one manifest:
//
//	oci_client.go    requests, the registry's login, and advice on refusals
//	oci_login.go     the credentials that were given
//	oci_identity.go  workload identity at the clouds' registries
//	oci_manifest.go  which manifest of an index, and what its blobs are for
type ociStore struct {
	*registryClient
	selection moverapi.Selection
	// unpack and toDevice both make an artifact's lone file an object, and not a tree.
	unpack, toDevice bool
	// objects are set by resolve, and ascend.
	objects []Object
}

func connectOCI(_ context.Context, c *client, spec moverapi.ImportSpec, s secret) (location, error) {
	ref, err := parseImageReference(spec.URL)
	if err != nil {
		return location{}, err
	}
	selection, err := moverapi.NewSelection(spec.Include, spec.Exclude)
	if err != nil {
		return location{}, failure.New(moverapi.ReasonInvalidSpec, "%w", err)
	}
	login, doubt, err := registryLogin(ref, s, c.redactor)
	if err != nil {
		return location{}, err
	}
	store := &ociStore{registryClient: newRegistryClient(c, ref, login), selection: selection, unpack: spec.Unpack, toDevice: spec.Device != ""}
	return location{store: store, root: "oci://" + ref.String(), doubt: doubt}, nil
}

// parseImageReference completes a name as docker does: a first element with no
// dot or port is an account on Docker Hub, and a lone name is an official image.
func parseImageReference(url string) (registry.Reference, error) {
	_, name := moverapi.CutScheme(url)
	name = strings.TrimSuffix(name, "/")
	host, repository, hasSlash := strings.Cut(name, "/")
	if host = strings.ToLower(host); !hasSlash || !strings.ContainsAny(host, ".:") && host != "localhost" {
		host, repository = dockerHub, name
	}
	if host = canonicalRegistry(host); host == dockerHub && !strings.Contains(repository, "/") {
		repository = "library/" + repository
	}
	if before, sum, pinned := strings.Cut(repository, "@"); pinned {
		repository = before + "@" + strings.ToLower(sum)
	}
	ref, err := registry.ParseReference(host + "/" + repository)
	if err != nil {
		return ref, failure.New(moverapi.ReasonInvalidSpec, "%w; a repository's name is in lower case, and a digest is whole", err)
	}
	ref.Reference = ref.ReferenceOrDefault()
	return ref, nil
}

func canonicalRegistry(host string) string {
	switch host = strings.TrimSuffix(host, ":443"); host {
	case "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com":
		return dockerHub
	}
	return host
}

// resolve takes the digest of one platform's manifest for the revision, and not
// that of an index, so that nodes of all architectures get the same bytes from it.
func (o *ociStore) resolve(ctx context.Context, pinned string) (location, error) {
	revision, m, err := o.findManifest(ctx, cmp.Or(pinned, o.ref.Reference))
	if err != nil {
		return location{}, err
	}
	image, err := o.isImage(ctx, m)
	if err != nil {
		return location{}, err
	}
	blobs, err := blobsOf(m, image, o.selection)
	if err != nil {
		return location{}, err
	}
	if i := slices.IndexFunc(blobs, wantedBlob.looksPacked); o.unpack && len(blobs) > 1 && i >= 0 {
		return location{}, failure.New(moverapi.ReasonInvalidSpec,
			"only one file can be unpacked, and it has others beside %.200q: choose one with include, or do not unpack", blobs[i].file)
	}
	found := location{store: o, root: "oci://" + o.ref.String() + "/", revision: revision}
	o.objects, found.layers = arrange(blobs, image)
	switch {
	case found.layers != nil:
	case (o.unpack || o.toDevice) && len(o.objects) == 1:
		// Without its listing, so that no message speaks of prefixes.
		found.store, found.key = struct{ store }{o}, o.objects[0].Key
	default:
		found.tree = true
	}
	return found, nil
}

func (o *ociStore) findManifest(ctx context.Context, reference string) (revision string, m manifest, err error) {
	for range maxIndexDepth {
		data, sum, err := o.fetchVerified(ctx, "manifests", reference)
		if err != nil {
			return "", m, err
		}
		if m, err = parseManifest(data); err != nil || len(m.Manifests) == 0 {
			return sum.String(), m, err
		}
		if reference, err = pickManifest(m.Manifests, nodeArchitecture); err != nil {
			return "", m, err
		}
	}
	return "", m, unusableImage("its indexes are nested more than %d deep", maxIndexDepth-1)
}

// isImage tells a container image from an artifact. Some images have titles on
// their layers, and some artifacts have the media type of an image's configuration.
func (o *ociStore) isImage(ctx context.Context, m manifest) (bool, error) {
	if !m.hasImageConfig() || !m.hasNames() {
		return m.hasImageConfig(), nil
	}
	data, _, err := o.fetchVerified(ctx, "blobs", m.Config.Digest.String())
	if err != nil {
		return false, err
	}
	var config struct{ RootFS ocispec.RootFS }
	return json.Unmarshal(data, &config) == nil && len(config.RootFS.DiffIDs) == len(m.Layers), nil
}

// fetchVerified reads a document by tag or digest. Its digest is computed, and
// never taken from the registry's word.
func (o *ociStore) fetchVerified(ctx context.Context, collection, reference string) ([]byte, digest.Digest, error) {
	resp, err := o.get(ctx, collection, reference, o.client.sendForPage)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxManifestBytes+1))
	want, notDigest := digest.Parse(reference)
	switch {
	case err != nil:
		return nil, "", networkError(err)
	case len(data) > maxManifestBytes:
		return nil, "", unusableImage("its manifest or configuration is larger than %d MiB", maxManifestBytes>>20)
	case isHTML(resp) && !json.Valid(data):
		return nil, "", failure.New(moverapi.ReasonNetwork, "%s answers with a web page, so it is no registry; use the name that `docker pull` takes", resp.Request.URL.Host)
	case notDigest != nil:
		return data, digest.FromBytes(data), nil
	case want.Algorithm().FromBytes(data) != want:
		return nil, "", failure.New(moverapi.ReasonChecksumMismatch, "checksum mismatch: the registry sent %s for %s", want.Algorithm().FromBytes(data), want)
	}
	return data, want, nil
}

func (o *ociStore) list(context.Context, string, string) (page, error) {
	return page{objects: o.objects}, nil
}

func (o *ociStore) open(ctx context.Context, object Object, r byteRange) (part, error) {
	// Only a lone file is opened without having been listed.
	sum := cmp.Or(object.Digest, o.objects[0].Digest)
	resp, err := o.get(ctx, "blobs", sum, func(req *http.Request) (*http.Response, error) { //nolint:bodyclose // The part's reader does.
		return o.client.sendForContent(req, r)
	})
	if err != nil {
		return part{}, err
	}
	p, err := partOf(resp, object.Key, sum)
	p.Digest = sum
	return p, err
}
