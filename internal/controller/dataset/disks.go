package dataset

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// A disk is what a node's report says of the room for waiting pods. It counts no claim's promise.
type disk struct {
	// budget has the copies' promises taken off, and is nil without a report.
	budget *headroom.Budget
	// unwritten is what pods have been promised, less what they have written, by pool.
	unwritten []podintent.PoolBytes
}

func diskOf(report *v1alpha1.NodeDiskStatus) disk {
	ledger := headroom.NewLedger(nil)
	ledger.SetReport("", report, time.Time{})
	d := disk{budget: ledger.Budget("")}
	for _, pod := range report.Pods {
		d.promise(podintent.PoolBytes{Pool: pod.Pool, Bytes: -pod.WrittenBytes})
	}
	return d
}

// promise leaves other copies of d as they are.
func (d *disk) promise(amounts ...podintent.PoolBytes) {
	for _, a := range amounts {
		a.Bytes = max(-podintent.MaxBytes, min(a.Bytes, podintent.MaxBytes))
		d.unwritten = slices.Clone(d.unwritten)
		if i := slices.IndexFunc(d.unwritten, func(p podintent.PoolBytes) bool { return p.Pool == a.Pool }); i >= 0 {
			d.unwritten[i].Bytes += a.Bytes
		} else {
			d.unwritten = append(d.unwritten, a)
		}
	}
}

// promiseOf is what the scheduler holds for a pod, as far as the pod alone tells.
var promiseOf = headroom.Policy{
	ProfileOf: func(string) string { return "" },
	Profile:   func(string) *v1alpha1.Profile { return nil },
	Ours:      func(scheduler string) bool { return scheduler != corev1.DefaultSchedulerName },
}.Promise

// hasRoom reports whether a pod's need fits a node once that has the copy. In doubt it does.
func (f *facts) hasRoom(n *node, need []podintent.PoolBytes) bool {
	if len(need) == 0 {
		return true
	}
	others := slices.DeleteFunc(slices.Clone(n.disk.unwritten), func(p podintent.PoolBytes) bool { return p.Bytes < 0 })
	if n.copy == nil {
		others = append(others, podintent.PoolBytes{Pool: v1alpha1.DataPool, Bytes: f.room(n)})
	}
	return n.disk.budget.Fit(need, others, headroom.Trust{AllowUnknown: true}).Reason == headroom.Fits
}
