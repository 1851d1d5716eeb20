package promises

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
)

func TestOnlyAReportThatWasSeenToArriveIsFresh(t *testing.T) {
	name := types.NamespacedName{Name: "n"}
	with := func(sequence, free int64) report {
		return reportOf(&v1alpha1.NodeDisk{Status: v1alpha1.NodeDiskStatus{
			Sequence: sequence, Pods: []v1alpha1.PodUsage{{}},
			Filesystems: []v1alpha1.Filesystem{{Space: v1alpha1.Space{CapacityBytes: 100, FreeBytes: free, MarginBytes: 20}}},
		}}, report{})
	}
	n := newNodes()
	for _, step := range []struct {
		name                string
		event               func()
		looked, kept, fresh bool
	}{
		{name: "a roomy disk", event: func() { n.Update(name, report{}, with(1, 50)) }},
		{name: "a listing", event: func() { n.Replace(watch.Items[report]{name: with(2, 10)}, nil) }, looked: true, kept: true},
		{name: "somebody's label", event: func() { n.Update(name, with(2, 10), with(2, 10)) }, kept: true},
		{name: "a report", event: func() { n.Update(name, with(2, 10), with(3, 10)) }, looked: true, kept: true, fresh: true},
		{name: "a broken watch", event: func() { n.Replace(nil, watch.ErrListing) }, looked: true},
		{name: "another report", event: func() { n.Update(name, with(3, 10), with(4, 10)) }, looked: true, kept: true, fresh: true},
		{name: "room again", event: func() { n.Update(name, with(4, 10), with(5, 50)) }, looked: true},
	} {
		looked := false
		n.changed = func(types.NamespacedName) { looked = true }
		step.event()
		r, _ := n.get(name.Name)
		if kept, fresh := r.disk != nil, !r.receivedAt.IsZero(); looked != step.looked || kept != step.kept || fresh != step.fresh {
			t.Errorf("after %s: looked at %t, kept %t and fresh %t; want %t, %t and %t", step.name, looked, kept, fresh, step.looked, step.kept, step.fresh)
		}
	}
}
