package moverrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/policy/binding"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

const (
	// annotationSteering is a digest of the steering that a mover was made with.
	annotationSteering = moverpod.KeyPrefix + "steering"
	// consumerGrace lets a consumer appear that was applied together with the claim or the mover's owner.
	consumerGrace = 3 * time.Second
	// steerAgain is how often to ask whether a mover that has no node is Missteered.
	steerAgain = 30 * time.Second
)

// steer keeps a new mover, if its node will decide where the claim's volume is, to
// the nodes where the claim's consumer can run. Keep the lock until the pod is
// created, and apply the Profile afterwards. The error is a reconcile.Outcome if the mover has to wait.
func (r *Runtime) steer(ctx context.Context, owner metav1.Object, mover *corev1.Pod, claim *corev1.PersistentVolumeClaim) error {
	consumer, known, binds, err := r.consumerOf(ctx, claim)
	if err != nil || !binds {
		return err
	}
	isNew := func(o metav1.Object) bool { return time.Since(o.GetCreationTimestamp().Time).Abs() < consumerGrace }
	if !known && (isNew(owner) || isNew(claim)) {
		return Starting("claim %s is bound where its first pod runs; looking for its consumer", claim.Name).After(time.Second)
	}
	if consumer == nil {
		return nil
	}
	if first := consumer.Awaited(); first != nil {
		return Starting("where claim %s may be bound depends on the node of pod %s, which has none yet", claim.Name, first.Name).
			After(min(max(time.Since(first.CreationTimestamp.Time)/2, time.Second), steerAgain))
	}
	steering, err := r.steeringOf(ctx, consumer)
	if err != nil {
		return err
	}
	steering.Apply(mover)
	metav1.SetMetaDataAnnotation(&mover.ObjectMeta, annotationSteering, Digest(steering))
	return nil
}

// Missteered reports whether a mover that finds no node should give way to one that is steered afresh. Either may be nil.
func (r *Runtime) Missteered(ctx context.Context, mover *Pod, claim *corev1.PersistentVolumeClaim) (bool, error) {
	if !mover.Live() || claim == nil || mover.State.Cause.Reason != moverpod.ReasonUnschedulable {
		return false, nil
	}
	consumer, _, binds, err := r.consumerOf(ctx, claim)
	if err != nil || !binds {
		return false, err
	}
	if consumer == nil {
		return mover.Annotations[annotationSteering] != "", nil
	}
	steering, err := r.steeringOf(ctx, consumer)
	return err == nil && mover.Annotations[annotationSteering] != Digest(steering), err
}

// Application returns what one of the claim's pods declares, or else the pod that a StatefulSet will make for it.
func (r *Runtime) Application(ctx context.Context, claim *corev1.PersistentVolumeClaim, pods []*mounts.Pod) (moverpod.Application, error) {
	if app, found := mounts.ApplicationOf(claim.Name, pods); found {
		return app, nil
	}
	var sets appsv1.StatefulSetList
	if err := r.Live.List(ctx, &sets, client.InNamespace(claim.Namespace)); err != nil {
		return moverpod.Application{}, fmt.Errorf("looking for the consumer of claim %s: %w", claim.Name, err)
	}
	consumer, known := binding.ConsumerOf(claim.Name, binding.Namespace{Claims: []corev1.PersistentVolumeClaim{*claim}, StatefulSets: sets.Items})
	if !known {
		return moverpod.Application{}, nil
	}
	return consumer.Application(), nil
}

// consumerOf looks only if a pod binds the claim. It asks the API server, as the
// cache has neither other pods nor the nodes that were selected for claims.
func (r *Runtime) consumerOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (consumer *binding.Consumer, known, binds bool, err error) {
	if claim.Spec.VolumeName != "" {
		return nil, false, false, nil
	}
	var classes storagev1.StorageClassList
	if err := r.Cache.List(ctx, &classes); err != nil {
		return nil, false, false, fmt.Errorf("listing storage classes: %w", err)
	}
	name := claims.ClassOf(claim, classes.Items)
	if slices.ContainsFunc(classes.Items, func(class storagev1.StorageClass) bool {
		return class.Name == name && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingImmediate
	}) {
		return nil, false, false, nil
	}
	var pods corev1.PodList
	var pvcs corev1.PersistentVolumeClaimList
	var sets appsv1.StatefulSetList
	here := client.InNamespace(claim.Namespace)
	// Pods come first: by the time that a mover has a node, its claim shows it.
	if err := errors.Join(r.Live.List(ctx, &pods, here), r.Live.List(ctx, &pvcs, here), r.Live.List(ctx, &sets, here)); err != nil {
		return nil, false, false, fmt.Errorf("looking for the consumer of claim %s: %w", claim.Name, err)
	}
	consumer, known = binding.ConsumerOf(claim.Name, binding.Namespace{Claims: pvcs.Items, Pods: pods.Items, StatefulSets: sets.Items})
	return consumer, known, true, nil
}

func (r *Runtime) steeringOf(ctx context.Context, consumer *binding.Consumer) (binding.Steering, error) {
	var errs []error
	cluster := binding.Cluster{Reach: func(name string) *corev1.NodeSelector {
		volume := &corev1.PersistentVolume{}
		err := r.Cache.Get(ctx, client.ObjectKey{Name: name}, volume)
		if apierrors.IsNotFound(err) {
			// It may have been made a moment ago.
			err = client.IgnoreNotFound(r.Live.Get(ctx, client.ObjectKey{Name: name}, volume))
		}
		errs = append(errs, err)
		return ptr.Deref(volume.Spec.NodeAffinity, corev1.VolumeNodeAffinity{}).Required
	}}
	err := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		nodes := &corev1.NodeList{}
		return nodes, r.Live.List(ctx, nodes, client.Limit(page.Limit), client.Continue(page.Continue))
	}).EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		node := object.(*corev1.Node)
		cluster.Nodes = append(cluster.Nodes, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels},
			Spec:       corev1.NodeSpec{Taints: node.Spec.Taints},
			Status:     corev1.NodeStatus{Allocatable: node.Status.Allocatable},
		})
		return nil
	})
	if err != nil {
		return binding.Steering{}, fmt.Errorf("listing nodes: %w", err)
	}
	steering := consumer.Steer(cluster)
	return steering, errors.Join(errs...)
}
