// Package storage reads the claims, volumes and classes that a fencing verdict rests on.
package storage

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// Through returns the storage that a cache or the API server knows, for as long as
// ctx lasts. It reads each object once, for the many pods and volumes that share
// it, so take a new one for each decision. It is for one goroutine.
func Through(ctx context.Context, reader client.Reader) fencing.Storage {
	return &through{
		ctx: ctx, reader: reader,
		claims:  map[client.ObjectKey]*corev1.PersistentVolumeClaim{},
		volumes: map[client.ObjectKey]*corev1.PersistentVolume{},
		classes: sync.OnceValues(func() ([]storagev1.StorageClass, error) {
			var list storagev1.StorageClassList
			err := reader.List(ctx, &list)
			return list.Items, err
		}),
	}
}

type through struct {
	ctx     context.Context
	reader  client.Reader
	claims  map[client.ObjectKey]*corev1.PersistentVolumeClaim
	volumes map[client.ObjectKey]*corev1.PersistentVolume
	classes func() ([]storagev1.StorageClass, error)
}

func (t *through) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return get(t, t.claims, client.ObjectKey{Namespace: namespace, Name: name}, &corev1.PersistentVolumeClaim{})
}

func (t *through) Volume(name string) (*corev1.PersistentVolume, error) {
	return get(t, t.volumes, client.ObjectKey{Name: name}, &corev1.PersistentVolume{})
}

func (t *through) Classes() ([]storagev1.StorageClass, error) { return t.classes() }

// get returns nil for an object that does not exist.
func get[O client.Object](t *through, known map[client.ObjectKey]O, key client.ObjectKey, object O) (none O, err error) {
	if found, read := known[key]; read || !CanName(key.Name) {
		return found, nil
	}
	switch err := t.reader.Get(t.ctx, key, object); {
	case apierrors.IsNotFound(err):
		object = none
	case err != nil:
		return none, err
	}
	known[key] = object
	return object, nil
}

// CanName reports whether an object can have the name. A pod may refer to one by a
// text that no request can carry, as mutation comes before the API server's validation.
func CanName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }
