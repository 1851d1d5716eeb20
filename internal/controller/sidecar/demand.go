package sidecar

import (
	"context"
	"errors"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/demand"
)

// labelAggregate is the chart's label for ClusterRoles that let the manager read demand.
const labelAggregate = v1alpha1.KeyPrefix + "aggregate-to-demand"

// reading is the demand for one sidecar at one moment.
type reading struct {
	level demand.Level
	// tally is nil, and problem says why, if the objects cannot be read.
	tally   *demand.Tally
	problem *reconcile.Outcome
}

// demandReader follows the objects that a spec names.
type demandReader struct {
	r    *reconciler
	spec v1alpha1.SidecarDemand
	// invalid is set in place of the rest if the spec was stored without validation.
	invalid  error
	source   watch.Source[*unstructured.Unstructured, demand.Verdict]
	verdicts *watch.Cache[demand.Verdict]
}

func (r *reconciler) newDemandReader(spec v1alpha1.SidecarDemand, changed func()) *demandReader {
	d := &demandReader{r: r, spec: spec}
	expression, err := demand.Compile(spec.When)
	if err != nil {
		d.invalid = reconcile.Stalled(reasonInvalidSpec, "spec.demand.when: %v", err)
		return d
	}
	d.source = watch.Source[*unstructured.Unstructured, demand.Verdict]{Client: d, Transform: expression.Judge, Changed: changed, Same: demand.SameAnswer}
	d.verdicts = watch.Start(r.leading, d.source)
	return d
}

// ListWithContext implements watch.Client.
func (d *demandReader) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	resource, err := d.resource(ctx)
	if err != nil {
		return nil, err
	}
	return d.r.dynamic.Resource(resource).List(ctx, options)
}

// WatchWithContext implements watch.Client.
func (d *demandReader) WatchWithContext(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	resource, err := d.resource(ctx)
	if err != nil {
		return nil, err
	}
	return d.r.dynamic.Resource(resource).Watch(ctx, options)
}

func (d *demandReader) stop() {
	if d.verdicts != nil {
		d.verdicts.Stop()
	}
}

// resource asks the API server each time, as the kind may come and go.
func (d *demandReader) resource(ctx context.Context) (schema.GroupVersionResource, error) {
	version, err := schema.ParseGroupVersion(d.spec.APIVersion)
	if err != nil {
		return schema.GroupVersionResource{}, err
	}
	path := "/apis/" + version.String()
	if version.Group == "" {
		path = "/api/" + version.Version
	}
	var served metav1.APIResourceList
	if err := d.r.clientset.Discovery().RESTClient().Get().AbsPath(path).Do(ctx).Into(&served); client.IgnoreNotFound(err) != nil {
		return schema.GroupVersionResource{}, err
	}
	for _, resource := range served.APIResources {
		secret := version.Group == "" && resource.Name == "secrets"
		if resource.Kind == d.spec.Kind && !strings.Contains(resource.Name, "/") && !secret {
			return version.WithResource(resource.Name), nil
		}
	}
	return schema.GroupVersionResource{}, d.notServed()
}

func (d *demandReader) notServed() reconcile.Outcome {
	return reconcile.Waiting(reasonDemandKindMissing,
		"the cluster has no kind %s in %s, so nothing is removed; install its CustomResourceDefinition, or correct spec.demand", d.spec.Kind, d.spec.APIVersion)
}

func (d *demandReader) read(ctx context.Context) reading {
	if d.invalid != nil {
		return d.interpret(nil, d.invalid)
	}
	return d.interpret(d.verdicts.Read(ctx))
}

// confirm reads past the watch, which may lag, before a sidecar is removed.
func (d *demandReader) confirm(ctx context.Context) reading {
	verdicts, err := d.source.List(ctx)
	if err == nil {
		err = d.checkKindStays(ctx)
	}
	confirmed := d.interpret(verdicts, err)
	if confirmed.problem != nil {
		*confirmed.problem = confirmed.problem.After(maxRetry)
	}
	return confirmed
}

// checkKindStays tells a kind that nobody uses from one that is being
// uninstalled, whose objects the API server deletes first.
func (d *demandReader) checkKindStays(ctx context.Context) error {
	resource, err := d.resource(ctx)
	if err != nil {
		return err
	}
	definition := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	err = d.r.live.Get(ctx, client.ObjectKey{Name: resource.GroupResource().String()}, definition)
	switch {
	case apierrors.IsNotFound(err):
		// Either it is built in, or it has gone this very moment.
		_, err = d.r.dynamic.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
	case err == nil && definition.DeletionTimestamp != nil:
		err = d.notServed()
	}
	return err
}

func (d *demandReader) interpret(verdicts watch.Items[demand.Verdict], err error) reading {
	if err != nil {
		level := demand.Unknown
		if errors.Is(err, watch.ErrListing) {
			level = demand.Unread
		}
		return reading{level: level, problem: new(d.explain(err))}
	}
	tally := demand.Count(maps.All(verdicts))
	result := reading{level: tally.Level(), tally: &tally}
	if failing := tally.Failing; failing.Count > 0 {
		result.problem = new(reconcile.Stalled(reasonExpressionFailed,
			"spec.demand.when fails on %s, so nothing is removed; correct it or them: %s: %s",
			count(failing.Count, d.spec.Kind+" object"), objectName(failing.First), failing.Detail))
	}
	return result
}

func (d *demandReader) explain(err error) reconcile.Outcome {
	if outcome, ok := errors.AsType[reconcile.Outcome](err); ok {
		return outcome
	}
	switch {
	case errors.Is(err, watch.ErrListing):
		return reconcile.Waiting(reasonListing, "still listing %s objects, so nothing is removed", d.spec.Kind)
	case apierrors.IsNotFound(err):
		return d.notServed()
	case apierrors.IsForbidden(err):
		resource := d.spec.Kind
		if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
			resource = schema.GroupResource{Group: status.ErrStatus.Details.Group, Resource: status.ErrStatus.Details.Kind}.String()
		}
		return reconcile.Stalled(reasonDemandForbidden, "the manager may not read %s, so nothing is removed; "+
			`grant list and watch on it in a ClusterRole with the label %s: "true"`, resource, labelAggregate)
	}
	// The cache tries again by itself.
	return reconcile.Retrying(reasonDemandUnreadable, "cannot read %s objects, so nothing is removed: %v", d.spec.Kind, err).After(maxRetry)
}
