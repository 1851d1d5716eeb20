package headroom

import (
	"slices"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"kubestow.io/kubestow/api/v1alpha1"
)

// An account is everything known about one node.
type account struct {
	report     *v1alpha1.NodeDiskStatus
	limits     []Limit
	receivedAt time.Time
	surveyed   bool
	// classes maps storage classes to pools. It outlives a report in which the
	// pool could not be measured.
	classes map[string]string

	pods   map[types.UID]*podPromise
	claims map[types.UID]*claimPromise
	stock  stock
	// pulls are the images that each starting pod needs, and the node lacked.
	pulls  map[types.UID][]Image
	budget *Budget
}

func (a *account) empty() bool {
	return a.report == nil && len(a.pods) == 0 && len(a.claims) == 0 && len(a.stock) == 0 && len(a.pulls) == 0
}

func (a *account) setReport(report *v1alpha1.NodeDiskStatus, receivedAt time.Time) {
	a.report, a.limits, a.receivedAt = report, limitsOf(report), receivedAt
	classes := map[string]string{}
	for class, pool := range a.classes {
		if slices.ContainsFunc(report.Problems, func(p v1alpha1.PoolProblem) bool { return p.Pool == pool }) {
			classes[class] = pool
		}
	}
	for _, fs := range report.Filesystems {
		for _, pool := range fs.Pools {
			for _, class := range pool.StorageClasses {
				classes[class] = pool.Name
			}
		}
	}
	a.classes = classes
}

// copies are the Datasets' copies in the node's report.
func (a *account) copies() []v1alpha1.NodeCopy {
	if a.report == nil || a.report.Datasets == nil {
		return nil
	}
	return a.report.Datasets.Copies
}

// writtenByPod is the part of a pod's promise that the report already accounts for.
func (a *account) writtenByPod(uid types.UID, pool string) int64 {
	for _, c := range a.copies() {
		// The copy has this promise, and keeps it without the pod.
		if pool == v1alpha1.DataPool && c.ReservedBytes > 0 && slices.Contains(c.Writers, string(uid)) {
			return maxBytes
		}
	}
	if a.report != nil {
		for _, u := range a.report.Pods {
			if u.UID == string(uid) && u.Pool == pool {
				return bounded(u.WrittenBytes)
			}
		}
	}
	return 0
}

func (a *account) writtenToVolume(name string) int64 {
	for _, u := range a.report.Volumes {
		if u.Name == name {
			return bounded(u.WrittenBytes)
		}
	}
	return 0
}

// limitsOf lists a report's caps and filesystems, with nothing promised.
func limitsOf(report *v1alpha1.NodeDiskStatus) []Limit {
	var limits []Limit
	for _, fs := range report.Filesystems {
		var names []string
		for _, pool := range fs.Pools {
			// Placing a pod compares the names of hundreds of nodes, and would wait for memory at each.
			name := unique.Make(pool.Name).Value()
			names = append(names, name)
			if pool.Cap != nil {
				limits = append(limits, Limit{Space: boundedSpace(*pool.Cap), Pools: []string{name}})
			}
		}
		limits = append(limits, Limit{Space: boundedSpace(fs.Space), Pools: names, Inodes: fs.Inodes})
	}
	return limits
}

// balance builds the node's budget from its report and promises.
func (a *account) balance() *Budget {
	if a.report == nil {
		return nil
	}
	b := &Budget{Limits: slices.Clone(a.limits), Problems: a.report.Problems, receivedAt: a.receivedAt, surveyed: a.surveyed}
	for uid, pod := range a.pods {
		for _, p := range pod.pools {
			b.charge(p.Pool, p.Bytes-a.writtenByPod(uid, p.Pool))
		}
	}
	for _, c := range a.copies() {
		b.charge(v1alpha1.DataPool, bounded(c.ReservedBytes)-bounded(c.Bytes))
	}
	for _, c := range a.claims {
		if pool, ok := a.classes[c.class()]; ok {
			b.charge(pool, c.bytes()-a.writtenToVolume(c.volume.Name))
		}
	}
	a.chargeImages(b)
	return b
}

func (b *Budget) charge(pool string, unwritten int64) {
	if unwritten <= 0 {
		return
	}
	// A pool that could not be measured may be on any of the filesystems.
	_, anywhere := b.Problem(pool)
	for i := range b.Limits {
		if l := &b.Limits[i]; anywhere || slices.Contains(l.Pools, pool) {
			l.PromisedBytes = add(l.PromisedBytes, unwritten)
		}
	}
}

func boundedSpace(s v1alpha1.Space) v1alpha1.Space {
	return v1alpha1.Space{CapacityBytes: bounded(s.CapacityBytes), FreeBytes: bounded(s.FreeBytes), MarginBytes: bounded(s.MarginBytes)}
}

// includes reports whether the node's report was measured after the moment.
func (a *account) includes(moment v1alpha1.Watermark) bool {
	return a.report != nil && (reached(a.report.After.Pods, moment.Pods) || reached(a.report.After.Survey, moment.Survey))
}

// reached is false when either version is missing or malformed.
func reached(seen, wanted string) bool {
	if seen == "" || wanted == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(seen, wanted)
	return err == nil && order >= 0
}
