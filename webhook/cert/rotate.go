package cert

import (
	"bytes"
	"context"
	"fmt"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Rotation says what to keep current. The manager's cache should have only the
// objects named here, as RBAC allows no others.
type Rotation struct {
	Secret client.ObjectKey
	// Configuration names both the mutating and the validating webhook configuration.
	Configuration string
	// DNSNames must not be empty.
	DNSNames []string
}

// Rotate makes the leading manager issue and renew the certificate, and keep
// its CA in the webhook configurations.
func Rotate(mgr manager.Manager, rotation Rotation) error {
	always := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: rotation.Secret}}
	})
	// With none of the objects there, no watch would start the first pass.
	start := make(chan event.GenericEvent, 1)
	start <- event.GenericEvent{Object: &corev1.Secret{}}

	return builder.ControllerManagedBy(mgr).Named("webhook-certificate").
		WatchesRawSource(source.Channel(start, always)).
		Watches(&corev1.Secret{}, always).
		Watches(&admissionregistrationv1.MutatingWebhookConfiguration{}, always).
		Watches(&admissionregistrationv1.ValidatingWebhookConfiguration{}, always).
		// Pods may be refused until this succeeds, so it never backs off for long.
		WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second)}).
		Complete(&reconciler{Rotation: rotation, client: client.WithFieldOwner(mgr.GetClient(), "stow-manager")})
}

type reconciler struct {
	Rotation
	client client.Client

	// A new leader starts these afresh, which only makes a rotation wait longer.
	stableVersion string
	stableSince   time.Time
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	wait, err := r.step(ctx)
	if apierrors.IsConflict(err) {
		// The cache is behind, and its next event brings another pass.
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{RequeueAfter: wait}, err
}

func (r *reconciler) step(ctx context.Context) (time.Duration, error) {
	var secret corev1.Secret
	if err := r.client.Get(ctx, r.Secret, &secret); apierrors.IsNotFound(err) {
		return 0, r.client.Apply(ctx, corev1ac.Secret(r.Secret.Name, r.Secret.Namespace))
	} else if err != nil {
		return 0, err
	}
	configurations, err := r.configurations(ctx)
	if err != nil {
		return 0, err
	}

	s := state{data: secret.Data, now: time.Now()}
	if signer(s.data, s.now) != nil {
		changed, err := r.publish(ctx, configurations, s.data[bundleKey])
		if err != nil {
			return 0, err
		}
		if changed || secret.ResourceVersion != r.stableVersion {
			r.stableVersion, r.stableSince = secret.ResourceVersion, s.now
		}
		s.stableFor = s.now.Sub(r.stableSince)
	}
	for _, c := range configurations {
		for _, hook := range c.hooks {
			s.published = joinBundles(s.now, s.published, hook.CABundle)
		}
	}

	next, wait, err := nextStep(s, r.DNSNames)
	if next == nil {
		return wait, err
	}
	log.FromContext(ctx).Info("Updating the webhook certificate",
		"caChanged", !bytes.Equal(next[bundleKey], s.data[bundleKey]),
		"certificateChanged", !bytes.Equal(next[corev1.TLSCertKey], s.data[corev1.TLSCertKey]))
	secret.Data = next
	return 0, r.client.Update(ctx, &secret)
}

// configuration is a webhook configuration of either kind, with pointers into it.
type configuration struct {
	object client.Object
	hooks  []*admissionregistrationv1.WebhookClientConfig
}

// configurations returns those that exist. A missing one is filled in when it appears.
func (r *reconciler) configurations(ctx context.Context) ([]configuration, error) {
	var mutating admissionregistrationv1.MutatingWebhookConfiguration
	var validating admissionregistrationv1.ValidatingWebhookConfiguration
	found := []configuration{{object: &mutating}, {object: &validating}}
	for _, c := range found {
		if err := r.client.Get(ctx, client.ObjectKey{Name: r.Configuration}, c.object); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	for i := range mutating.Webhooks {
		found[0].hooks = append(found[0].hooks, &mutating.Webhooks[i].ClientConfig)
	}
	for i := range validating.Webhooks {
		found[1].hooks = append(found[1].hooks, &validating.Webhooks[i].ClientConfig)
	}
	return found, nil
}

// publish patches caBundle alone, so that whoever applies the rest keeps owning it.
func (r *reconciler) publish(ctx context.Context, configurations []configuration, bundle []byte) (changed bool, err error) {
	for _, c := range configurations {
		patch := client.StrategicMergeFrom(c.object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		stale := false
		for _, hook := range c.hooks {
			stale = stale || !bytes.Equal(hook.CABundle, bundle)
			hook.CABundle = bytes.Clone(bundle)
		}
		if !stale {
			continue
		}
		if err := r.client.Patch(ctx, c.object, patch); err != nil {
			return false, fmt.Errorf("publishing the CA: %w", err)
		}
		changed = true
	}
	return changed, nil
}
