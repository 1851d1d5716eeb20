package cli

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/manifest"
)

const checkNeeds = "kubectl stow check needs to read the namespace with its workloads, pods and persistentvolumeclaims, " +
	"and to list persistentvolumes, storageclasses and profiles.kubestow.io across the cluster"

// liveReader collects what verdicts rest on. It fails rather than leave something out.
type liveReader struct {
	*clients
	objects []manifest.Object
	// err is the first failure, after which nothing more is asked.
	err error
}

func collect[T any, L listOf[T]](ctx context.Context, r *liveReader, c *rest.RESTClient, namespace, resource string) {
	if r.err != nil {
		return
	}
	r.err = eachPageIn(ctx, c, namespace, resource, metav1.ListOptions{}, func(page L) {
		// It fails only for what is not a list.
		_ = meta.EachListItem(page, func(item runtime.Object) error {
			object := item.(manifest.Object)
			manifest.Trim(object)
			if pod, isPod := object.(*corev1.Pod); isPod {
				pod.Status = corev1.PodStatus{Phase: pod.Status.Phase}
			}
			r.objects = append(r.objects, object)
			return nil
		})
	})
}

// readAll reads the workloads of a namespace, or of all if it is empty, and their surroundings.
func (r *liveReader) readAll(ctx context.Context, namespace string) error {
	collect[appsv1.DeploymentList](ctx, r, r.apps, namespace, "deployments")
	collect[appsv1.StatefulSetList](ctx, r, r.apps, namespace, "statefulsets")
	collect[appsv1.DaemonSetList](ctx, r, r.apps, namespace, "daemonsets")
	collect[appsv1.ReplicaSetList](ctx, r, r.apps, namespace, "replicasets")
	collect[corev1.ReplicationControllerList](ctx, r, r.core, namespace, "replicationcontrollers")
	collect[batchv1.CronJobList](ctx, r, r.batch, namespace, "cronjobs")
	collect[batchv1.JobList](ctx, r, r.batch, namespace, "jobs")
	collect[corev1.PodList](ctx, r, r.core, namespace, "pods")
	if err := r.readSurroundings(ctx, []string{namespace}); err != nil {
		return err
	}
	if namespace != "" && !slices.ContainsFunc(r.objects, func(o manifest.Object) bool { _, is := o.(*corev1.Namespace); return is }) {
		return fmt.Errorf("namespace %q not found", namespace)
	}
	return nil
}

// readSurroundings reads claims before volumes, so that a claim that binds meanwhile finds its volume.
func (r *liveReader) readSurroundings(ctx context.Context, namespaces []string) error {
	for _, namespace := range namespaces {
		r.readNamespace(ctx, namespace)
		collect[corev1.PersistentVolumeClaimList](ctx, r, r.core, namespace, "persistentvolumeclaims")
	}
	collect[v1alpha1.ProfileList](ctx, r, r.kubestow, "", "profiles")
	collect[corev1.PersistentVolumeList](ctx, r, r.core, "", "persistentvolumes")
	collect[storagev1.StorageClassList](ctx, r, r.storage, "", "storageclasses")
	return r.err
}

func (r *liveReader) readNamespace(ctx context.Context, name string) {
	if name == metav1.NamespaceAll {
		collect[corev1.NamespaceList](ctx, r, r.core, "", "namespaces")
		return
	}
	if r.err != nil {
		return
	}
	namespace := &corev1.Namespace{}
	switch err := r.core.Get().Resource("namespaces").Name(name).Do(ctx).Into(namespace); {
	case err == nil:
		r.objects = append(r.objects, namespace)
	case !apierrors.IsNotFound(err):
		r.err = fmt.Errorf("cannot get namespace %q: %w", name, err)
	}
}

func workloadNamespaces(objects []manifest.Object) []string {
	var names []string
	for _, object := range objects {
		if manifest.PodTemplate(object) != nil {
			names = append(names, object.GetNamespace())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
