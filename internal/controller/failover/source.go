package failover

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/profiles"
	"kubestow.io/kubestow/internal/kube/storage"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// rules are what governs a namespace.
type rules struct {
	// settings is nil if nothing is selected.
	settings *v1alpha1.Fencing
	// missing is the name of the namespace's Profile, if there is no such object.
	missing string
}

func readRules(ctx context.Context, reader client.Reader, namespace string) (rules, error) {
	governing, err := profiles.Read(ctx, reader, namespace)
	return rules{settings: governing.Fencing(), missing: governing.Lost()}, client.IgnoreNotFound(err)
}

// eachPod reads a namespace's pods from the API server, and holds few at a time.
func (c *controllers) eachPod(ctx context.Context, namespace, selector string, visit func(*corev1.Pod) error) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.api.CoreV1().Pods(namespace).List(ctx, options)
	})
	pages.PageBufferSize = 0
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: selector}, func(object runtime.Object) error { return visit(object.(*corev1.Pod)) })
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
