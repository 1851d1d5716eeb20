package check

import (
	"context"
	"fmt"
	"io"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/kube/manifest"
)

const neededRights = "kubectl stow check needs to read the namespace with its workloads, pods and persistentvolumeclaims, " +
	"and to list persistentvolumes, storageclasses and profiles.kubestow.io across the cluster"

var workloadKinds = []runtime.Object{
	&appsv1.Deployment{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &appsv1.ReplicaSet{},
	&corev1.ReplicationController{}, &batchv1.CronJob{}, &batchv1.Job{}, &corev1.Pod{},
}

// read opens the kubeconfig only if it needs the cluster. The notes are for standard error.
func (o *options) read(ctx context.Context, kube *genericclioptions.ConfigFlags, stdin io.Reader) (_ *inventory, notes []string, _ error) {
	files := manifest.Options{Paths: o.files, Recursive: o.recursive, Stdin: stdin, Namespace: *kube.Namespace}
	if len(o.files) > 0 && !o.fromCluster {
		set, err := readFiles(ctx, files)
		return newInventory(set.Objects, nil, false), set.Notes, err
	}
	c, err := cluster.Connect(kube)
	if err != nil {
		return nil, nil, err
	}
	live := &clusterReader{client: c}
	var set manifest.Set
	switch {
	case o.fromCluster:
		files.Namespace = c.Namespace
		if set, err = readFiles(ctx, files); err == nil {
			err = live.readProfilesAndStorage(ctx, workloadNamespaces(set.Objects)...)
		}
	case o.allNamespaces:
		err = live.readAll(ctx, metav1.NamespaceAll)
	default:
		err = live.readAll(ctx, c.Namespace)
	}
	return newInventory(set.Objects, live.objects, true), set.Notes, cluster.ExplainAccess(err, neededRights)
}

// readFiles lets Ctrl-C end a wait for standard input, which no context can.
func readFiles(ctx context.Context, o manifest.Options) (manifest.Set, error) {
	var set manifest.Set
	done := make(chan error, 1)
	go func() {
		var err error
		set, err = manifest.Read(o)
		done <- err
	}()
	select {
	case err := <-done:
		return set, err
	case <-ctx.Done():
		return manifest.Set{}, output.ErrInterrupted
	}
}

// A clusterReader collects what verdicts rest on. It fails rather than leave something out.
type clusterReader struct {
	client  *cluster.Client
	objects []manifest.Object
}

func (r *clusterReader) list(ctx context.Context, namespace string, kinds ...runtime.Object) error {
	for _, kind := range kinds {
		err := r.client.EachLike(ctx, kind, namespace, metav1.ListOptions{}, func(item runtime.Object) {
			object := item.(manifest.Object)
			manifest.Trim(object)
			if pod, isPod := object.(*corev1.Pod); isPod {
				pod.Status = corev1.PodStatus{Phase: pod.Status.Phase}
			}
			r.objects = append(r.objects, object)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readAll reads the workloads of a namespace, or of all if it is empty, and what their verdicts rest on.
func (r *clusterReader) readAll(ctx context.Context, namespace string) error {
	if err := r.list(ctx, namespace, workloadKinds...); err != nil {
		return err
	}
	if err := r.readProfilesAndStorage(ctx, namespace); err != nil {
		return err
	}
	if namespace != "" && !slices.ContainsFunc(r.objects, func(o manifest.Object) bool { _, is := o.(*corev1.Namespace); return is }) {
		return fmt.Errorf("namespace %q not found", namespace)
	}
	return nil
}

// readProfilesAndStorage reads claims before volumes, so that a claim that binds meanwhile finds its volume.
func (r *clusterReader) readProfilesAndStorage(ctx context.Context, namespaces ...string) error {
	for _, namespace := range namespaces {
		if err := r.readNamespace(ctx, namespace); err != nil {
			return err
		}
		if err := r.list(ctx, namespace, &corev1.PersistentVolumeClaim{}); err != nil {
			return err
		}
	}
	return r.list(ctx, "", &v1alpha1.Profile{}, &corev1.PersistentVolume{}, &storagev1.StorageClass{})
}

func (r *clusterReader) readNamespace(ctx context.Context, name string) error {
	if name == metav1.NamespaceAll {
		return r.list(ctx, "", &corev1.Namespace{})
	}
	namespace, err := cluster.Get[corev1.Namespace](ctx, r.client, "", name)
	if namespace != nil {
		r.objects = append(r.objects, namespace)
	}
	return err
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
