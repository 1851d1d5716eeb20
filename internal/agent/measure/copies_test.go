package measure

import (
	"testing"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/copies"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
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

func TestRepairIsPromisedOnlyWhatItLacks(t *testing.T) {
	known := &Copies{Found: []copies.Copy{{
		NodeCopy: v1alpha1.NodeCopy{UID: "uid", State: v1alpha1.NodeCopyPartial, ReservedBytes: 100, Bytes: 100, Damage: "a file is missing"}, KeptBytes: 90,
	}}}
	r := Report{written: map[owner]int64{copyOwner("uid"): 4}}
	// Its only reader is in another namespace.
	got := describeCopies(known, r, nil, map[string]bool{datasetdir.ReaderVolume("uid") + "-sharer": true}).Copies[0]
	if got.ReservedBytes-got.Bytes != 6 || !got.InUse {
		t.Errorf("got %+v, want it in use, with 6 bytes to come", got)
	}
}
