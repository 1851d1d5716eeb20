package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Reporter writes the status and the events of one kind.
type Reporter struct {
	status   client.SubResourceWriter
	events   events.EventRecorder
	outcomes *prometheus.CounterVec
}

// NewReporter is called once for each kind.
func NewReporter(mgr manager.Manager, kind string) (*Reporter, error) {
	outcomes := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name:        "kubestow_reconcile_outcomes_total",
		Help:        "Passes over an object, by its kind, the state that they found and the reason.",
		ConstLabels: prometheus.Labels{"kind": kind},
	}, []string{"state", "reason"})
	if err := metrics.Registry.Register(outcomes); err != nil {
		return nil, fmt.Errorf("registering the metrics of %s: %w", kind, err)
	}
	return &Reporter{status: mgr.GetClient().Status(), events: mgr.GetEventRecorder("kubestow.io/manager"), outcomes: outcomes}, nil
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
func Report[S any, P Status[S]](ctx context.Context, r *Reporter, object client.Object, stored, observed S, outcome Outcome) (ctrl.Result, error) {
	r.outcomes.WithLabelValues(outcome.State.String(), outcome.Reason).Inc()
	summary := Summarize(*P(&stored).Reconciled(), object.GetGeneration(), outcome, time.Now())
	*P(&observed).Reconciled() = summary.Status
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
