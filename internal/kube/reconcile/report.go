package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Reporter writes the status, the events and the metrics of one kind, whose status is an S.
type Reporter[S any] struct {
	status    client.SubResourceWriter
	events    events.EventRecorder
	outcomes  *prometheus.CounterVec
	collector *collector
	gauges    []Gauge[S]
	// descs are those of gauges.
	descs []*prometheus.Desc
}

// NewReporter is called once for each kind, with an empty object of it.
func NewReporter[S any](mgr manager.Manager, empty client.Object, nameLabel string, gauges []Gauge[S]) (*Reporter[S], error) {
	gvk, err := mgr.GetClient().GroupVersionKindFor(empty)
	if err != nil {
		return nil, err
	}
	r := &Reporter[S]{status: mgr.GetClient().Status(), events: NewRecorder(mgr), gauges: gauges}
	r.outcomes = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name:        "kubestow_reconcile_outcomes_total",
		Help:        "Passes over an object, by its kind, the state that they found and the reason.",
		ConstLabels: prometheus.Labels{"kind": gvk.Kind},
	}, []string{"state", "reason"})
	for _, g := range gauges {
		r.descs = append(r.descs, prometheus.NewDesc(g.Name, g.Help, []string{"namespace", nameLabel}, nil))
	}
	r.collector = newCollector(gvk.Kind, func(ctx context.Context, key types.NamespacedName) types.UID {
		object := empty.DeepCopyObject().(client.Object)
		if mgr.GetCache().Get(ctx, key, object, client.UnsafeDisableDeepCopy) != nil {
			return ""
		}
		return object.GetUID()
	})
	// Like a controller, this runs only in the leader.
	follow := manager.RunnableFunc(func(ctx context.Context) error { return r.follow(ctx, mgr.GetCache(), empty) })
	if err := errors.Join(metrics.Registry.Register(r.outcomes), metrics.Registry.Register(r.collector), mgr.Add(follow)); err != nil {
		return nil, fmt.Errorf("registering the metrics of %s: %w", gvk.Kind, err)
	}
	return r, nil
}

// follow ends each object's series with the object, whatever its controller's unit of work is.
func (r *Reporter[S]) follow(ctx context.Context, informers cache.Informers, empty client.Object) error {
	informer, err := informers.GetInformer(ctx, empty, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{DeleteFunc: func(object any) {
		if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
			r.collector.prune(ctx, name.AsNamespacedName())
		}
	}})
	if err == nil {
		r.collector.lead(ctx)
	}
	return err
}

func (r *Reporter[S]) count(ctx context.Context, object client.Object, observed *S, outcome Outcome) {
	r.outcomes.WithLabelValues(outcome.State.String(), outcome.Reason).Inc()
	e := entry{uid: object.GetUID(), state: outcome.State, reason: outcome.Reason}
	for i, g := range r.gauges {
		if value, ok := g.Value(observed); ok {
			e.figures = append(e.figures, figure{r.descs[i], value})
		}
	}
	r.collector.record(ctx, client.ObjectKeyFromObject(object), e)
}

// Status is a pointer to a status that embeds v1alpha1.ReconcileStatus.
type Status[S any] interface {
	*S
	Reconciled() *v1alpha1.ReconcileStatus
}

// Report ends a pass. It completes the observed status from the outcome, and puts
// it in place of the stored one, in one patch, unless the two are equal.
//
// If the object has changed since it was read, nothing is written. So the
// controller must watch every change, status too, which also rebuilds a wiped one.
func Report[S any, P Status[S]](ctx context.Context, r *Reporter[S], object client.Object, stored, observed S, outcome Outcome) (ctrl.Result, error) {
	summary := Summarize(*P(&stored).Reconciled(), object.GetGeneration(), outcome, time.Now())
	*P(&observed).Reconciled() = summary.Status
	r.count(ctx, object, &observed, outcome)
	result := ctrl.Result{RequeueAfter: summary.RequeueAfter}
	if equality.Semantic.DeepEqual(stored, observed) {
		return result, summary.Err
	}

	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch, err := json.Marshal([]operation{
		{"replace", "/metadata/resourceVersion", object.GetResourceVersion()},
		{"add", "/status", observed},
	})
	if err == nil {
		err = r.status.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch))
	}
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return result, nil
	case err != nil:
		return ctrl.Result{}, fmt.Errorf("writing the status of %s: %w", object.GetName(), err)
	case summary.Event != nil:
		r.events.Eventf(object, nil, summary.Event.Type, summary.Event.Reason, "Reconcile", "%s", summary.Event.Message)
	}
	return result, summary.Err
}
