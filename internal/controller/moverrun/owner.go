package moverrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/attempts"
)

// Owner carries out what one pass has decided about an object's movers.
type Owner struct {
	*Runtime
	Object client.Object
	// Record is what the movers' Attempts point into.
	Record *attempts.Record
	// Annotations, if set, gives more records to store in the same write.
	Annotations func() map[string]string
	// Failures is the kind's metric, with the reason as its label.
	Failures *prometheus.CounterVec
}

// Store writes the records that have changed, unless the object has since it was read.
// Only then do the new failures of these attempts count.
func (o *Owner) Store(ctx context.Context, counted ...*Attempts) error {
	records := map[string]string{v1alpha1.AnnotationAttempts: o.Record.Encode()}
	if o.Annotations != nil {
		maps.Copy(records, o.Annotations())
	}
	patch := reconcile.MetadataPatch{ResourceVersion: o.Object.GetResourceVersion(), Annotations: map[string]*string{}}
	for key, value := range records {
		if o.Object.GetAnnotations()[key] != value {
			patch.Annotations[key] = &value
		}
	}
	if len(patch.Annotations) > 0 {
		if err := o.Client.Patch(ctx, o.Object, patch); err != nil {
			return fmt.Errorf("recording the attempts: %w", err)
		}
	}
	for _, a := range counted {
		if a.unstored.Reason != "" {
			a.Failure, a.unstored = a.unstored, attempts.Failure{}
			o.Failures.WithLabelValues(a.Failure.Reason).Inc()
		}
	}
	return nil
}

// Apply stores the records, and then deletes the pods that are to go.
func (o *Owner) Apply(ctx context.Context, movers ...*Mover) error {
	var errs []error
	for _, m := range movers {
		// Only the first has anything to write.
		if err := o.Store(ctx, &m.Attempts); err != nil {
			return err
		}
		if m.Delete {
			errs = append(errs, o.DeletePod(ctx, m.Pod.Pod))
		}
	}
	return errors.Join(errs...)
}

// Launch is what a controller supplies for a new pod.
type Launch struct {
	// Pod builds it, to answer the manager that has this certificate.
	Pod func(managerCert string) *corev1.Pod
	// Profile is the one that it is built from.
	Profile *v1alpha1.ProfileSpec
	// Writes keeps it from starting beside another mover of its kind and side on the claim.
	Writes bool
	// Confirm is given what ReadClaim has from the API server, and reports whether the pod is still wanted.
	Confirm func(claim *corev1.PersistentVolumeClaim, unfinishedImports []string) bool
}

// Start creates the pod of the next attempt, or of an open one that has none. A pod
// with no affinity of its own is steered. The error may be a reconcile.Outcome, or stale.
func (o *Owner) Start(ctx context.Context, m *Mover, l Launch) error {
	certificate, err := o.Status.Certificate(ctx)
	if err != nil {
		return err
	}
	pod := l.Pod(certificate)
	m.Stamp(pod)

	defer o.lock(m.Claim)()
	if err := o.confirm(ctx, m.Claim, pod, l); err != nil {
		return err
	}
	if pod.Spec.Affinity == nil {
		if err := o.steer(ctx, o.Object, pod, m.Claim); err != nil {
			return err
		}
	}
	*m.Count, *m.Identity = m.Count.Begin(), m.Identity.Lasting()
	if err := o.Store(ctx); err != nil {
		return err
	}

	err = o.create(ctx, pod, l.Profile)
	_, refused := moverpod.Refusal(err)
	if next, wasRoot := moverpod.IdentityOf(pod).Refused(); refused && wasRoot {
		// This is no failure, and the change to the owner brings a pass that tries the second best.
		*m.Identity = next
		return cmp.Or(o.Store(ctx), reconcile.ErrStale)
	}
	if apierrors.IsAlreadyExists(err) {
		kind := pod.Labels[moverpod.LabelKind]
		return reconcile.Retrying("PodNameTaken", "pod %s is not this %s's mover; delete it, or give the %s another name", pod.Name, kind, kind).After(maxRetry)
	}
	return o.countRefusal(ctx, &m.Attempts, err)
}

// Create creates one of several pods that share their attempts. The attempt must have been begun and stored.
func (o *Owner) Create(ctx context.Context, a *Attempts, pod *corev1.Pod, settings *v1alpha1.ProfileSpec) error {
	return o.countRefusal(ctx, a, o.create(ctx, pod, settings))
}

func (o *Owner) create(ctx context.Context, pod *corev1.Pod, settings *v1alpha1.ProfileSpec) error {
	if err := o.ApplyProfile(ctx, pod, settings); err != nil {
		return err
	}
	if err := o.Client.Create(ctx, pod); err != nil {
		return fmt.Errorf("creating pod %s: %w", pod.Name, err)
	}
	return nil
}

// countRefusal fails the attempt if err is admission's verdict, as from Pod Security or a quota.
func (o *Owner) countRefusal(ctx context.Context, a *Attempts, err error) error {
	refusal, refused := moverpod.Refusal(err)
	if !refused {
		return err
	}
	a.Fail(refusal, 0)
	if err := o.Store(ctx, a); err != nil {
		return err
	}
	// The next pass finds the backoff, or that the limit has been reached.
	a.RetryAt = a.Plan().RetryAt
	return a.failed(refusal).After(time.Second)
}

// confirm asks the API server about all that the cache said in favour of a new pod.
func (o *Owner) confirm(ctx context.Context, cached *corev1.PersistentVolumeClaim, pod *corev1.Pod, l Launch) error {
	rivals := client.MatchingLabels(maps.Clone(pod.Labels))
	maps.DeleteFunc(rivals, func(key, _ string) bool {
		return key != moverpod.LabelKind && key != moverpod.LabelClaim && key != moverpod.LabelSide
	})
	// Pods come first: a finished one is deleted only after its result is on the claim or the owner.
	var pods corev1.PodList
	listErr := o.Live.List(ctx, &pods, client.InNamespace(pod.Namespace), rivals)
	claim, imports, claimErr := ReadClaim(ctx, o.Live, client.ObjectKeyFromObject(cached))
	owner := &metav1.PartialObjectMetadata{}
	owner.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(pod.Labels[moverpod.LabelKind]))
	ownerErr := client.IgnoreNotFound(o.Live.Get(ctx, client.ObjectKeyFromObject(o.Object), owner))
	settings, profileErr := o.LiveProfile(ctx, pod.Namespace)
	if err := errors.Join(listErr, claimErr, ownerErr, profileErr); err != nil {
		return err
	}
	inTheWay := func(other corev1.Pod) bool {
		return other.Name == pod.Name || l.Writes && !moverpod.StateOf(&other).Ended()
	}
	if owner.ResourceVersion != o.Object.GetResourceVersion() || claim == nil || claim.UID != cached.UID ||
		Digest(settings) != Digest(l.Profile) || slices.ContainsFunc(pods.Items, inTheWay) || !l.Confirm(claim, imports) {
		return reconcile.ErrStale
	}
	return nil
}
