package measure

import (
	"testing"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/copies"
)

func TestCopyIsPromisedUntilMeasured(t *testing.T) {
	known := &Copies{Found: []copies.Copy{{
		NodeCopy: v1alpha1.NodeCopy{UID: "uid", State: v1alpha1.NodeCopyPublished, ReservedBytes: 100, Bytes: 80}, WrittenBy: "20",
	}}}
	for after, want := range map[string]int64{"19": 100, "20": 0} {
		r := Report{Status: v1alpha1.NodeDiskStatus{After: v1alpha1.Watermark{Pods: after}}}
		if got := describeCopies(known, r, nil, nil).Copies[0]; got.ReservedBytes != want || (got.State == v1alpha1.NodeCopyPublished) != (want == 0) {
			t.Errorf("measured after %s: got %+v, want %d reserved", after, got, want)
		}
	}
}
