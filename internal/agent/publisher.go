package agent

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/agent/measure"
	"kubestow.io/kubestow/internal/policy/backoff"
)

type nodeDiskAPI interface {
	node(ctx context.Context, name string) (*corev1.Node, error)
	nodeDisk(ctx context.Context, name string) (*v1alpha1.NodeDisk, error)
	saveNodeDisk(ctx context.Context, nd *v1alpha1.NodeDisk) (*v1alpha1.NodeDisk, error)
}

// publisher writes the node's NodeDisk, usually in a single request.
type publisher struct {
	api      nodeDiskAPI
	nodeName string

	// stored is the metadata last read or written, and nil when in doubt.
	stored    *metav1.ObjectMeta
	sequence  int64
	owner     metav1.OwnerReference
	ownerRead time.Time

	// written is the last report that was, and lastWrite is when.
	written   *measure.Report
	lastWrite atomic.Pointer[time.Time]
	failures  int32
	retryAt   time.Time

	reports      *prometheus.CounterVec
	reportErrors prometheus.Counter
	lastReport   prometheus.Gauge
}

var writeBackoff = backoff.Curve{Initial: 500 * time.Millisecond, Max: 15 * time.Second}

func newPublisher(api nodeDiskAPI, nodeName string, registry prometheus.Registerer) *publisher {
	with := promauto.With(registry)
	return &publisher{
		api: api, nodeName: nodeName,
		reports:      with.NewCounterVec(prometheus.CounterOpts{Name: "kubestow_agent_reports_total", Help: "NodeDisk reports written, by reason."}, []string{"reason"}),
		reportErrors: with.NewCounter(prometheus.CounterOpts{Name: "kubestow_agent_report_errors_total", Help: "NodeDisk reports that could not be written."}),
		lastReport:   with.NewGauge(prometheus.GaugeOpts{Name: "kubestow_agent_last_report_timestamp_seconds", Help: "When a NodeDisk report was last written."}),
	}
}

// offer writes a report if there is a reason to. It never repeats a failed one: a later round brings a fresher one.
func (p *publisher) offer(ctx context.Context, next measure.Report, progress measure.Progress) {
	var age time.Duration
	if at := p.lastWrite.Load(); at != nil {
		age = time.Since(*at)
	}
	why := measure.ReasonToWrite(p.written, age, next, progress)
	if why == measure.NoReason && p.failures > 0 {
		why = measure.ReasonChange // The write that failed may have been stored all the same.
	}
	if why == measure.NoReason || time.Now().Before(p.retryAt) {
		return
	}
	next.Status.MeasuredAt = metav1.Now()
	if err := p.publish(ctx, next.Status); err != nil {
		if ctx.Err() == nil {
			p.failures++
			p.retryAt = time.Now().Add(wait.Jitter(writeBackoff.Delay(p.failures), 0.5))
			p.reportErrors.Inc()
			klog.FromContext(ctx).Error(err, "Cannot report; will try again", "node", p.nodeName)
		}
		return
	}
	p.written, p.failures = &next, 0
	p.lastWrite.Store(new(time.Now()))
	p.reports.WithLabelValues(string(why)).Inc()
	p.lastReport.SetToCurrentTime()
	klog.FromContext(ctx).V(2).Info("Reported", "reason", why, "sequence", p.sequence, "pools", next.Status.Summary)
}

func (p *publisher) publish(ctx context.Context, status v1alpha1.NodeDiskStatus) error {
	err := p.write(ctx, status)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
		err = p.write(ctx, status)
	}
	return err
}

func (p *publisher) write(ctx context.Context, status v1alpha1.NodeDiskStatus) error {
	stored := p.stored
	p.stored = nil
	if stored == nil || time.Since(p.ownerRead) >= measure.Heartbeat {
		node, err := p.api.node(ctx, p.nodeName)
		if err != nil {
			return fmt.Errorf("read the Node: %w", err)
		}
		p.owner = metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}
		p.ownerRead = time.Now()
	}
	if stored == nil {
		switch existing, err := p.api.nodeDisk(ctx, p.nodeName); {
		case apierrors.IsNotFound(err):
			stored = &metav1.ObjectMeta{Name: p.nodeName}
		case err != nil:
			return fmt.Errorf("read the NodeDisk: %w", err)
		default:
			stored, p.sequence = &existing.ObjectMeta, max(p.sequence, existing.Status.Sequence)
		}
	}
	nd := &v1alpha1.NodeDisk{ObjectMeta: *stored, Status: status}
	nd.OwnerReferences = []metav1.OwnerReference{p.owner}
	nd.Status.Sequence = p.sequence + 1
	saved, err := p.api.saveNodeDisk(ctx, nd)
	if err != nil {
		return fmt.Errorf("write the NodeDisk: %w", err)
	}
	p.stored, p.sequence = &saved.ObjectMeta, saved.Status.Sequence
	return nil
}
