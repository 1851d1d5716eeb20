package headroom

import (
	"testing"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

func TestPartialCopyIsChargedOnceForWhatItLacks(t *testing.T) {
	l := NewLedger(nil)
	report := func(after string, copies ...v1alpha1.NodeCopy) {
		l.SetReport("n", &v1alpha1.NodeDiskStatus{
			After: v1alpha1.Watermark{Pods: after}, Datasets: &v1alpha1.NodeDatasets{Copies: copies},
			Filesystems: []v1alpha1.Filesystem{{Pools: []v1alpha1.Pool{{Name: v1alpha1.DataPool}}}},
		}, time.Now())
	}
	want := func(when string, bytes int64) {
		t.Helper()
		if got := l.Budget("n").Tightest(v1alpha1.DataPool).PromisedBytes; got != bytes {
			t.Errorf("%s: %d bytes are promised, want %d", when, got, bytes)
		}
	}
	report("1")
	l.SetPod("mover", "n", []podintent.PoolBytes{{Pool: v1alpha1.DataPool, Bytes: 100}})
	want("once placed", 100)
	report("2", v1alpha1.NodeCopy{ReservedBytes: 100, Bytes: 30, Writers: []string{"mover"}})
	want("while copying", 70)
	if freed := l.Freed("mover")[0].Bytes; freed != 0 {
		t.Errorf("preempting the mover is said to free %d bytes", freed)
	}
	l.EndPod("mover", v1alpha1.Watermark{Pods: "3"})
	report("3", v1alpha1.NodeCopy{ReservedBytes: 100, Bytes: 40})
	want("between attempts", 60)
	report("4", v1alpha1.NodeCopy{Bytes: 80})
	want("once published", 0)
}
