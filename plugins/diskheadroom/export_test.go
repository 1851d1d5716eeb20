package diskheadroom

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"kubestow.io/kubestow/api/config"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/plugins/internal/rejections"
)

// Disks stand in for the agents and the API server.
type Disks struct{ tracker *tracker }

func NewDisks() Disks {
	t := newIdleTracker()
	t.change(func(l *headroom.Ledger) { l.SetSurvey("1") })
	close(t.filled)
	return Disks{t}
}

func (d Disks) Report(node string, free int64) {
	d.tracker.change(func(l *headroom.Ledger) { l.SetReport(node, dataReport(free), time.Now()) })
}

func (d Disks) Forget(node string) {
	d.tracker.change(func(l *headroom.Ledger) {
		l.DeleteReport(node)
		l.ForgetNode(node)
	})
}

// Plugin is a factory.
func (d Disks) Plugin(_ context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	core := handle.SharedInformerFactory().Core().V1()
	return &plugin{
		handle: handle, args: args.(*config.DiskHeadroomArgs), tracker: d.tracker, rejections: rejections.NewCounter(Name, reasons...),
		pods: core.Pods().Lister(), claims: core.PersistentVolumeClaims().Lister(),
	}, nil
}
