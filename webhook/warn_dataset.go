package webhook

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// adviseDataset says at once what would otherwise show only in the Dataset's status.
func (v *validator) adviseDataset(ctx context.Context, request *admission.Request) ([]string, reason, error) {
	var dataset v1alpha1.Dataset
	if err := decodeObject(request.Object, &dataset); err != nil {
		return nil, reasonNone, err
	}
	// The same apply may have written the Profile, and the other Datasets.
	policy, err := readPolicy(ctx, v.lookup.live, request.Namespace)
	if err != nil {
		return nil, reasonNone, err
	}
	warnings, why := policy.adviseSource("Dataset", dataset.Spec.Source)
	if policy.spec == nil || policy.spec.Importer.MaxDatasetStorage == nil {
		return warnings, why, nil
	}
	var stored v1alpha1.DatasetList
	if err := v.lookup.live.List(ctx, &stored, client.InNamespace(request.Namespace)); err != nil {
		return nil, reasonNone, fmt.Errorf("listing the namespace's Datasets: %w", err)
	}
	own, others := leastStorage(&dataset), int64(0)
	for i := range stored.Items {
		if other := &stored.Items[i]; other.Name != dataset.Name {
			others = min(mostStorage, others+leastStorage(other))
		}
	}
	allowed := policy.spec.Importer.MaxDatasetStorage
	if own == 0 || own+others <= podintent.QuantityBytes(*allowed) {
		return warnings, why, nil
	}
	if len(warnings) == 0 {
		why = "MaxDatasetStorage"
	}
	return append(warnings, policy.violation("Dataset", fmt.Sprintf(
		"spec.size: its copies ask for at least %s and the namespace's other Datasets for %s, but Profile %q allows %s; lower size or replicas, or have importer.maxDatasetStorage raised",
		podintent.FormatBytes(own), podintent.FormatBytes(others), policy.name, allowed))), why, nil
}

// mostStorage keeps a sum of two amounts from overflowing.
const mostStorage = math.MaxInt64 / 2

// leastStorage counts one copy for a Dataset of every node, until its controller has counted them.
func leastStorage(d *v1alpha1.Dataset) int64 {
	copies := int64(*cmp.Or(d.Spec.Replicas, new(max(1, d.Status.Replicas))))
	size := podintent.QuantityBytes(d.Spec.Size)
	if copies > 0 && size > mostStorage/copies {
		return mostStorage
	}
	return size * copies
}
