package webhook

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

const (
	// sidecarCacheLag is how long after the start of a rollout this replica's
	// cache may still lack the decision behind it.
	sidecarCacheLag = 30 * time.Second
	// sidecarLookupTimeout is within the webhook's own.
	sidecarLookupTimeout = 4 * time.Second
)

func newInjectionCounter() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubestow_sidecar_injections_total",
		Help: "Sidecars that were due in a new pod, by result: injected or skipped; or error, for a pod whose sidecars could not be read.",
	}, []string{"result"})
}

// sidecarInjector follows the controller's decisions, and never looks at demand
// itself. It refuses no pod: the controller repairs or reports one that went without.
type sidecarInjector struct {
	cached, live client.Reader
	results      *prometheus.CounterVec
}

// Default implements admission.Defaulter.
func (i *sidecarInjector) Default(ctx context.Context, pod *corev1.Pod) error {
	request, err := admission.RequestFromContext(ctx)
	// A static pod's mirror only describes what kubelet runs.
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; err != nil || mirror {
		return err
	}
	dryRun := request.DryRun != nil && *request.DryRun
	count := func(result string) {
		if !dryRun {
			i.results.WithLabelValues(result).Inc()
		}
	}
	due, namespaceLabels, err := i.due(ctx, request.Namespace, pod, dryRun)
	if err != nil {
		log.FromContext(ctx).Error(err, "Admitting a pod without its sidecars")
		count("error")
	}
	for _, sidecar := range due {
		before := pod.Annotations[v1alpha1.AnnotationInjectedSidecars]
		if err := sidecar.Inject(pod, namespaceLabels); err != nil {
			log.FromContext(ctx).V(1).Info("Skipping a sidecar", "sidecar", sidecar.Name, "cause", err)
			count("skipped")
		} else if pod.Annotations[v1alpha1.AnnotationInjectedSidecars] != before {
			count("injected")
		}
	}
	return nil
}

// due returns the sidecars that a pod should get, and the labels of its namespace.
func (i *sidecarInjector) due(ctx context.Context, namespace string, pod *corev1.Pod, dryRun bool) ([]*injection.Sidecar, map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, sidecarLookupTimeout)
	defer cancel()
	tried, trial := pod.Annotations[sidecarapi.AnnotationDryRun]
	trial = trial && dryRun
	reader := i.cached
	if trial || time.Since(sidecarapi.ParseStamp(pod.Annotations[sidecarapi.AnnotationRollout]).At).Abs() < sidecarCacheLag {
		reader = i.live
	}

	var all v1alpha1.OnDemandSidecarList
	if err := reader.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, fmt.Errorf("listing OnDemandSidecars: %w", err)
	}
	due := slices.DeleteFunc(injection.Targeting(namespace, all.Items), func(s *injection.Sidecar) bool {
		if trial {
			return !s.Selects(labels.Set(pod.Labels)) || !slices.Contains(strings.Split(tried, ","), s.Name)
		}
		return !s.Injects(injection.OwnerOf(pod), labels.Set(pod.Labels))
	})
	if len(due) == 0 {
		return nil, nil, nil
	}
	var ns corev1.Namespace
	err := reader.Get(ctx, client.ObjectKey{Name: namespace}, &ns)
	if apierrors.IsNotFound(err) {
		err = i.live.Get(ctx, client.ObjectKey{Name: namespace}, &ns)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading namespace %q: %w", namespace, err)
	}
	return due, ns.Labels, nil
}

// sidecarValidator refuses an OnDemandSidecar that could never work.
type sidecarValidator struct {
	ownNamespace string
}

// ValidateCreate implements admission.Validator.
func (v sidecarValidator) ValidateCreate(_ context.Context, sidecar *v1alpha1.OnDemandSidecar) (admission.Warnings, error) {
	if errs := injection.Validate(&sidecar.Spec, v.ownNamespace); len(errs) > 0 {
		return nil, apierrors.NewInvalid(v1alpha1.GroupVersion.WithKind("OnDemandSidecar").GroupKind(), sidecar.Name, errs)
	}
	return nil, nil
}

// ValidateUpdate implements admission.Validator. Only changes to the spec get here.
func (v sidecarValidator) ValidateUpdate(ctx context.Context, _, sidecar *v1alpha1.OnDemandSidecar) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, sidecar)
}

// ValidateDelete implements admission.Validator.
func (sidecarValidator) ValidateDelete(context.Context, *v1alpha1.OnDemandSidecar) (admission.Warnings, error) {
	return nil, nil
}
