package rules

import (
	"cmp"
	"math"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/policy/profile"
)

// Dataset says at once what would otherwise show only in the Dataset's status.
// stored are the Datasets of its namespace.
func Dataset(dataset *v1alpha1.Dataset, governing profile.Governing, stored []v1alpha1.Dataset) Judgement {
	if dataset.Spec.Source.Dataset != nil {
		// It downloads nothing and takes no room.
		return Judgement{}
	}
	j := judgeSource("Dataset", dataset.Spec.Source.Source, governing)
	if governing.Spec == nil || governing.Spec.Importer.MaxDatasetStorage == nil {
		return j
	}
	own, others := leastStorage(dataset), int64(0)
	for i := range stored {
		if other := &stored[i]; other.Name != dataset.Name {
			others = min(mostStorage, others+leastStorage(other))
		}
	}
	if allowed := governing.Spec.Importer.MaxDatasetStorage; own > 0 && own+others > podintent.QuantityBytes(*allowed) {
		j.warn("MaxDatasetStorage",
			"%sspec.size: its copies ask for at least %s and the namespace's other Datasets for %s, but Profile %q allows %s; lower size or replicas, or have importer.maxDatasetStorage raised",
			willWait("Dataset", governing), podintent.FormatBytes(own), podintent.FormatBytes(others), governing.Name, allowed)
	}
	return j
}

// mostStorage keeps a sum of two amounts from overflowing.
const mostStorage = math.MaxInt64 / 2

// leastStorage counts one copy for a Dataset of every node, until its controller has counted them.
func leastStorage(d *v1alpha1.Dataset) int64 {
	copies := int64(*cmp.Or(d.Spec.Replicas, new(max(1, d.Status.Replicas))))
	if d.Spec.Source.Dataset != nil {
		return 0
	}
	size := cmp.Or(podintent.QuantityBytes(d.Spec.Size), podintent.QuantityBytes(d.Status.Size))
	if copies > 0 && size > mostStorage/copies {
		return mostStorage
	}
	return size * copies
}
