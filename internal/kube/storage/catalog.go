package storage

import (
	"context"
	"errors"
	"hash/crc32"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// catalogIndex has the keys of a fencing.Catalog. They share a few thousand
// buckets, as an index spends more on a key than the cache does on a volume.
const catalogIndex = "fencing"

func bucket(key string) string { return strconv.Itoa(int(crc32.ChecksumIEEE([]byte(key)) % 4096)) }

func buckets(keys []string) []string {
	for i, key := range keys {
		keys[i] = bucket(key)
	}
	return keys
}

// AddIndexes prepares a cache for Catalog.
func AddIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		indexer.IndexField(ctx, &corev1.PersistentVolume{}, catalogIndex, func(o client.Object) []string {
			return buckets(fencing.VolumeKeys(o.(*corev1.PersistentVolume)))
		}),
		indexer.IndexField(ctx, &corev1.PersistentVolumeClaim{}, catalogIndex, func(o client.Object) []string {
			return buckets(fencing.ClaimKeys(o.(*corev1.PersistentVolumeClaim)))
		}))
}

// Catalog searches a cache for as long as ctx lasts. What it finds is only for reading.
func Catalog(ctx context.Context, cache client.Reader) fencing.Catalog { return catalog{ctx, cache} }

type catalog struct {
	ctx   context.Context
	cache client.Reader
}

func (c catalog) Volumes(key string) ([]corev1.PersistentVolume, error) {
	var list corev1.PersistentVolumeList
	err := c.cache.List(c.ctx, &list, client.MatchingFields{catalogIndex: bucket(key)}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

func (c catalog) Claims(key string) ([]corev1.PersistentVolumeClaim, error) {
	var list corev1.PersistentVolumeClaimList
	err := c.cache.List(c.ctx, &list, client.MatchingFields{catalogIndex: bucket(key)}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}
