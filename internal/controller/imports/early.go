package imports

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
)

const (
	// admissionTime is how much younger than an Import a pod may be that was admitted before it.
	// A pod that is younger still lacks the gate for another cause, and so would its replacement.
	admissionTime = 5 * time.Second
	// A new Import's claim is looked at every lookEvery, until such a pod must have come into view.
	lookEvery, lookFor = 500 * time.Millisecond, 3 * admissionTime
)

// early tends the pods that were created ahead of their claim's Import, as Helm does, and
// so have no gate. A gate cannot be added, but a replacement gets one. Its unit of work is the Import.
type early struct{ *moverrun.Runtime }

func addEarly(mgr manager.Manager, r *moverrun.Runtime) error {
	return builder.ControllerManagedBy(mgr).Named("import-early-pods").WithOptions(moverrun.Options(4)).
		For(&v1alpha1.Import{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(early{r})
}

// Reconcile looks at the pods on one Import's claim that lack the gate.
func (e early) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	im, err := unfinished(ctx, e.Cache, request.NamespacedName)
	if im == nil {
		return result, err
	}
	users, err := e.Mounts.Pods(client.ObjectKey{Namespace: im.Namespace, Name: im.Spec.Target.ClaimName})
	if errors.Is(err, watch.ErrListing) {
		return ctrl.Result{RequeueAfter: lookEvery}, nil
	} else if err != nil {
		return result, err
	}
	var errs []error
	for _, user := range users {
		if !user.ImportGate && user.Mover == "" {
			errs = append(errs, e.tend(ctx, im, user))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return result, err
	}
	if time.Since(im.CreationTimestamp.Time).Abs() < lookFor {
		return ctrl.Result{RequeueAfter: lookEvery}, nil
	}
	return ctrl.Result{RequeueAfter: remindAfter}, nil
}

// unfinished returns the Import if it has yet to fill its claim, and else nil.
func unfinished(ctx context.Context, reader client.Reader, key client.ObjectKey) (*v1alpha1.Import, error) {
	im, err := moverrun.Find[v1alpha1.Import](ctx, reader, key.Namespace, key.Name)
	if im == nil || im.Spec.Target.ClaimName == "" {
		return nil, err
	}
	_, names, err := moverrun.ReadClaim(ctx, reader, client.ObjectKey{Namespace: key.Namespace, Name: im.Spec.Target.ClaimName})
	if err != nil || !slices.Contains(names, im.Name) {
		return nil, err
	}
	return im, nil
}

func (e early) tend(ctx context.Context, im *v1alpha1.Import, user *mounts.Pod) error {
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name, pod.UID = im.Namespace, user.Name, user.UID
	why := hasStarted
	if !user.Running {
		namespace, err := moverrun.Find[corev1.Namespace](ctx, e.Cache, "", im.Namespace)
		if namespace == nil {
			return err
		}
		if pod, err = moverrun.Find[corev1.Pod](ctx, e.Live, im.Namespace, user.Name); pod == nil || pod.UID != user.UID || pod.DeletionTimestamp != nil {
			return err
		}
		if why = whyKept(pod, im, namespace); why == "" {
			return e.replace(ctx, im, pod)
		}
	}
	e.Events.Eventf(pod, nil, corev1.EventTypeWarning, "AheadOfImport", kind,
		"Import %s has not filled claim %s, and waits for this pod to end. The pod gets the claim as it is, since %s; delete the pod to let the Import run",
		im.Name, im.Spec.Target.ClaimName, why)
	return nil
}

const hasStarted = "it has started"

// whyKept says why a pod without the gate is not replaced by one with it. It is empty if it is.
func whyKept(pod *corev1.Pod, im *v1alpha1.Import, namespace *corev1.Namespace) string {
	ran := func(c corev1.ContainerStatus) bool {
		return c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil
	}
	switch {
	case pod.Status.Phase != corev1.PodPending || slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), ran):
		return hasStarted
	case namespace.Labels[v1alpha1.LabelProfile] == "":
		return "its namespace has no label " + v1alpha1.LabelProfile
	case fencing.ChoseItsNode(pod):
		return "a pod with nodeName cannot be made to wait"
	case !isReplaceable(pod):
		return "it is a bare, static or DaemonSet's pod, which the manager never deletes"
	case slices.Contains(strings.Split(pod.Annotations[v1alpha1.AnnotationApplied], ","), profile.AppliedGate) && !pod.CreationTimestamp.Before(&im.CreationTimestamp),
		pod.CreationTimestamp.Sub(im.CreationTimestamp.Time) > admissionTime:
		return "it lacks the gate " + v1alpha1.GateImport
	}
	return ""
}

// isReplaceable is as the chart's mover-policy.yaml has it.
func isReplaceable(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && !slices.Contains([]string{"apps/v1/DaemonSet", "v1/Node"}, owner.APIVersion+"/"+owner.Kind)
}

// replace deletes only the version that was judged, and only if the API server too has the Import as unfinished.
func (e early) replace(ctx context.Context, im *v1alpha1.Import, pod *corev1.Pod) error {
	if live, err := unfinished(ctx, e.Live, client.ObjectKeyFromObject(im)); live == nil {
		return err
	}
	err := e.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("replacing pod %s: %w", pod.Name, err)
	}
	e.Events.Eventf(im, pod, corev1.EventTypeNormal, "PodReplaced", kind,
		"deleted pod %s, which was created ahead of the Import and had not started; its replacement waits until claim %s is filled", pod.Name, im.Spec.Target.ClaimName)
	return nil
}
