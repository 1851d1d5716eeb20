package dataset

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetrecord"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// record is the stored one, with the rules for keeping it.
type record struct{ datasetrecord.Record }

// recordOf also returns an error if another release wrote it.
func recordOf(ds *v1alpha1.Dataset) (record, error) {
	r, err := datasetrecord.Read(ds)
	// kubectl replace drops the record and keeps the status, which has a digest only for the spec's source.
	if _, bad := moverapi.ParseChecksum(ds.Status.ContentDigest); bad == nil && ds.Status.ContentDigest != "" && r.Pinned == (content{}) {
		r.Pinned = content{Source: fingerprint(ds.Spec.Source.Source), Digest: ds.Status.ContentDigest}
	}
	return record{r}, err
}

func (r *record) avoid(node string) {
	if !slices.Contains(r.Avoid, node) {
		r.Avoid = append(r.Avoid[max(0, len(r.Avoid)-datasetrecord.MaxAvoided+1):], node)
	}
}

// borrow remembers the latest tolerations of the pods that have brought copies, for the movers that return to those nodes.
func (r *record) borrow(tolerations []corev1.Toleration) {
	for _, t := range tolerations[:min(len(tolerations), datasetrecord.MaxTolerations)] {
		if !slices.Contains(r.Tolerations, t) {
			r.Tolerations = append(r.Tolerations[max(0, len(r.Tolerations)-datasetrecord.MaxTolerations+1):], t)
		}
	}
}

// unpacks reports whether the content digest may be that of something other than the copy's files.
func unpacks(source v1alpha1.Source) bool {
	return source.Unpack == v1alpha1.UnpackAuto || strings.HasPrefix(moverapi.TrimURL(source.URL), "oci://")
}

// fingerprint covers the fields that the schema fixes once the content is pinned.
// With a checksum, a renewed signed link is the same source.
func fingerprint(source v1alpha1.Source) string {
	url := source.URL
	if source.Checksum != "" && strings.HasPrefix(url, "http") {
		url, _, _ = strings.Cut(url, "?")
	}
	text := fmt.Sprintf("%q %q %t", url, source.Checksum, source.Unpack == v1alpha1.UnpackAuto)
	// Copies on disk are named by the text above, so the patterns count only where they are set.
	if len(source.Include)+len(source.Exclude) > 0 {
		text += fmt.Sprintf(" %q %q", source.Include, source.Exclude)
	}
	return moverapi.OwnerKey(text)
}
