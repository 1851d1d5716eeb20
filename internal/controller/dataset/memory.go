package dataset

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	finalizer        = datasetdir.KeyPrefix + "copies"
	annotationMemory = datasetdir.KeyPrefix + "record"
	memoryVersion    = 1
	maxAvoided       = 8
)

// memory is what the controller keeps on a Dataset, beside its attempts.
type memory struct {
	Version int `json:"version"`
	// UID keeps a copied manifest from inheriting the original's content.
	UID    types.UID `json:"uid"`
	Pinned content   `json:"pinned,omitzero"`
	// Avoid lists the last nodes that failed a copy.
	Avoid []string `json:"avoid,omitempty"`
	// Setbacks are those of the nodes in Avoid that are still trying.
	Setbacks map[string]setback `json:"setbacks,omitempty"`
}

func memoryOf(ds *v1alpha1.Dataset) memory {
	var m memory
	err := json.Unmarshal([]byte(ds.Annotations[annotationMemory]), &m)
	_, badDigest := moverapi.ParseChecksum(m.Pinned.Digest)
	if err != nil || m.Version != memoryVersion || m.UID != ds.UID || len(m.Avoid) > maxAvoided || m.Pinned != (content{}) && badDigest != nil {
		m = memory{Version: memoryVersion, UID: ds.UID}
	}
	// kubectl replace drops the record and keeps the status, which has a digest only for the spec's source.
	if _, err := moverapi.ParseChecksum(ds.Status.ContentDigest); err == nil && ds.Status.ContentDigest != "" && m.Pinned == (content{}) {
		m.Pinned = content{Source: fingerprint(ds.Spec.Source), Digest: ds.Status.ContentDigest}
	}
	return m
}

func (m *memory) avoid(node string) {
	if !slices.Contains(m.Avoid, node) {
		m.Avoid = append(m.Avoid[max(0, len(m.Avoid)-maxAvoided+1):], node)
	}
}

func (m *memory) encode() string {
	text, _ := json.Marshal(m) // Strings and numbers always marshal.
	return string(text)
}

// fingerprint covers the fields that the schema fixes once the content is pinned.
// With a checksum, a renewed signed link is the same source.
func fingerprint(source v1alpha1.Source) string {
	url := source.URL
	if source.Checksum != "" && strings.HasPrefix(url, "http") {
		url, _, _ = strings.Cut(url, "?")
	}
	return moverapi.OwnerKey(fmt.Sprintf("%q %q %t", url, source.Checksum, source.Unpack == v1alpha1.UnpackAuto))
}

// metadataPatch is a merge patch, in which a nil value deletes its key.
type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	Finalizers      *[]string          `json:"finalizers,omitempty"`
}

func patchMetadata(ctx context.Context, writer client.Writer, object client.Object, patch metadataPatch) error {
	text, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err != nil {
		return err
	}
	return writer.Patch(ctx, object, client.RawPatch(types.MergePatchType, text))
}
