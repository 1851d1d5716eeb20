package failover

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/kube/profiles"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
)

// governing takes a namespace that is gone for one that has not opted in.
func governing(ctx context.Context, reader client.Reader, namespace string) (profile.Governing, error) {
	g, err := profiles.Read(ctx, reader, namespace)
	return g, client.IgnoreNotFound(err)
}

// eachPod reads a namespace's pods from the API server.
func (c *controllers) eachPod(ctx context.Context, namespace, selector string, visit func(*corev1.Pod) error) error {
	_, err := watch.Each(ctx, watch.From(c.api.CoreV1().Pods(namespace)), metav1.ListOptions{LabelSelector: selector}, visit)
	return err
}

// once reads each object once, for the many pods that share it.
type once struct {
	storage fencing.Storage
	claims  map[client.ObjectKey]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	classes func() ([]storagev1.StorageClass, error)
}

func readOnce(ctx context.Context, reader client.Reader) fencing.Storage {
	through := storage.Through(ctx, reader)
	return once{through, map[client.ObjectKey]*corev1.PersistentVolumeClaim{}, map[string]*corev1.PersistentVolume{}, sync.OnceValues(through.Classes)}
}

func (o once) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return recall(o.claims, client.ObjectKey{Namespace: namespace, Name: name}, func() (*corev1.PersistentVolumeClaim, error) { return o.storage.Claim(namespace, name) })
}

func (o once) Volume(name string) (*corev1.PersistentVolume, error) {
	return recall(o.volumes, name, func() (*corev1.PersistentVolume, error) { return o.storage.Volume(name) })
}

func (o once) Classes() ([]storagev1.StorageClass, error) { return o.classes() }

func recall[K comparable, V any](known map[K]V, key K, read func() (V, error)) (V, error) {
	if value, ok := known[key]; ok {
		return value, nil
	}
	value, err := read()
	if err == nil {
		known[key] = value
	}
	return value, err
}
