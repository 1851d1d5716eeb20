package headroom

import (
	"math"
	"testing"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func in(pool string, bytes int64) []podintent.PoolBytes {
	return []podintent.PoolBytes{{Pool: pool, Bytes: bytes}}
}

// reportOf has one filesystem, with the pools node and data, and answers survey 1.
func reportOf(free int64, edits ...func(*v1alpha1.NodeDiskStatus)) *v1alpha1.NodeDiskStatus {
	report := &v1alpha1.NodeDiskStatus{
		After: v1alpha1.Watermark{Survey: "1"},
		Filesystems: []v1alpha1.Filesystem{{
			Space: v1alpha1.Space{CapacityBytes: 100, FreeBytes: free},
			Pools: []v1alpha1.Pool{{Name: "node"}, {Name: "data", StorageClasses: []string{"local"}}},
		}},
	}
	for _, edit := range edits {
		edit(report)
	}
	return report
}

func ledgerWith(report *v1alpha1.NodeDiskStatus) *Ledger {
	l := NewLedger(nil)
	l.SetSurvey("1")
	if report != nil {
		l.SetReport("n", report, noon)
	}
	return l
}

func TestFit(t *testing.T) {
	margin := func(r *v1alpha1.NodeDiskStatus) { r.Filesystems[0].MarginBytes = 20 }
	capped := func(r *v1alpha1.NodeDiskStatus) {
		r.Filesystems[0].Pools[1].Cap = &v1alpha1.Space{CapacityBytes: 10, FreeBytes: 10, MarginBytes: 1}
	}
	noInodes := func(r *v1alpha1.NodeDiskStatus) {
		r.Filesystems[0].Inodes = &v1alpha1.Inodes{Total: 9, Free: 1, Margin: 1}
	}
	unsurveyed := func(r *v1alpha1.NodeDiskStatus) { r.After.Survey = "" }
	broken := func(r *v1alpha1.NodeDiskStatus) { r.Problems = []v1alpha1.PoolProblem{{Pool: "fast"}} }
	stale, lenient := Trust{ReceivedSince: noon.Add(time.Second)}, Trust{AllowUnknown: true}

	for name, test := range map[string]struct {
		report       *v1alpha1.NodeDiskStatus
		need, others []podintent.PoolBytes
		trust        Trust
		want         Reason
		left         int64
	}{
		"to the last byte":           {report: reportOf(50, margin), need: in("node", 30)},
		"one byte into the margin":   {report: reportOf(50, margin), need: in("node", 31), want: NoRoom, left: -1},
		"pools share a filesystem":   {report: reportOf(50), need: append(in("node", 30), in("data", 30)...), want: NoRoom, left: -10},
		"a cap binds its pool":       {report: reportOf(50, capped), need: in("data", 10), want: NoRoom, left: -1},
		"and no other":               {report: reportOf(50, capped), need: in("node", 10), left: 40},
		"a cap makes no room":        {report: reportOf(5, capped), need: in("data", 6), want: NoRoom, left: -1},
		"nominated pods take room":   {report: reportOf(50), need: in("node", 30), others: in("data", 21), want: NoRoom, left: -1},
		"victims give it":            {report: reportOf(10), need: in("node", 30), others: in("data", -20)},
		"inodes":                     {report: reportOf(50, noInodes), need: in("node", 1), want: NoInodes},
		"no such pool":               {report: reportOf(50), need: in("fast", 1), trust: lenient, want: NoPool},
		"an unmeasured pool":         {report: reportOf(50, broken), need: in("fast", 1), want: Unmeasured},
		"allowed on it":              {report: reportOf(50, broken), need: in("fast", 1), trust: lenient},
		"no report":                  {need: in("node", 1), want: NoReport},
		"allowed without one":        {need: in("node", 1), trust: lenient},
		"a stale report":             {report: reportOf(50), need: in("node", 1), trust: stale, want: StaleReport},
		"an unanswered survey":       {report: reportOf(50, unsurveyed), need: in("node", 1), want: Unsurveyed},
		"whose refusal still stands": {report: reportOf(50, unsurveyed), need: in("node", 51), trust: lenient, want: NoRoom, left: -1},
		"no overflow":                {report: reportOf(0), need: in("node", math.MaxInt64), others: in("node", math.MaxInt64), want: NoRoom, left: -2 * maxBytes},
	} {
		t.Run(name, func(t *testing.T) {
			got := ledgerWith(test.report).Budget("n").Fit(test.need, test.others, test.trust)
			if got.Reason != test.want || got.LeftBytes != test.left {
				t.Errorf("got %q with %d left, want %q with %d", got.Reason, got.LeftBytes, test.want, test.left)
			}
		})
	}
}
