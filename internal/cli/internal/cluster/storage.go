package cluster

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// lazyStorage reads only what a verdict turns out to rest on.
type lazyStorage struct {
	claim   func(namespace, name string) (*corev1.PersistentVolumeClaim, error)
	volume  func(name string) (*corev1.PersistentVolume, error)
	classes func() ([]storagev1.StorageClass, error)
}

func (s lazyStorage) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return s.claim(namespace, name)
}
func (s lazyStorage) Volume(name string) (*corev1.PersistentVolume, error) { return s.volume(name) }
func (s lazyStorage) Classes() ([]storagev1.StorageClass, error)           { return s.classes() }

// FewVolumes reads claims and volumes one at a time, which takes the fewest rights.
func (c *Client) FewVolumes(ctx context.Context, namespace string) fencing.Storage {
	claim := Getter[corev1.PersistentVolumeClaim](ctx, c, namespace)
	return lazyStorage{
		claim:   func(_, name string) (*corev1.PersistentVolumeClaim, error) { return claim(name) },
		volume:  Getter[corev1.PersistentVolume](ctx, c, ""),
		classes: Lister[storagev1.StorageClass](ctx, c, "", metav1.ListOptions{}),
	}
}

// AllVolumes lists the whole cluster's claims and volumes, which takes the fewest requests.
func (c *Client) AllVolumes(ctx context.Context) fencing.Storage {
	volume := indexer[corev1.PersistentVolume](ctx, c)
	return lazyStorage{
		claim:   indexer[corev1.PersistentVolumeClaim](ctx, c),
		volume:  func(name string) (*corev1.PersistentVolume, error) { return volume("", name) },
		classes: Lister[storagev1.StorageClass](ctx, c, "", metav1.ListOptions{}),
	}
}

// indexer is a Getter for many names. It lists the whole cluster once, when first asked.
func indexer[T any, P pointer[T]](ctx context.Context, c *Client) func(namespace, name string) (*T, error) {
	index := sync.OnceValues(func() (map[cache.ObjectName]*T, error) {
		items := map[cache.ObjectName]*T{}
		return items, Each(ctx, c, "", metav1.ListOptions{}, func(item P) {
			item.SetManagedFields(nil)
			items[cache.MetaObjectToName(item)] = item
		})
	})
	return func(namespace, name string) (*T, error) {
		items, err := index()
		if err != nil {
			return nil, err
		}
		return items[cache.NewObjectName(namespace, name)], nil
	}
}
