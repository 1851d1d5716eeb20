// Package storage reads the claims, volumes and classes that a fencing verdict rests on.
package storage

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// Through returns the storage that a cache or the API server knows, for as long as ctx lasts.
func Through(ctx context.Context, reader client.Reader) fencing.Storage { return through{ctx, reader} }

type through struct {
	ctx    context.Context
	reader client.Reader
}

func (t through) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return get(t, namespace, name, &corev1.PersistentVolumeClaim{})
}

func (t through) Volume(name string) (*corev1.PersistentVolume, error) {
	return get(t, "", name, &corev1.PersistentVolume{})
}

func (t through) Classes() ([]storagev1.StorageClass, error) {
	var classes storagev1.StorageClassList
	err := t.reader.List(t.ctx, &classes)
	return classes.Items, err
}

func get[O client.Object](t through, namespace, name string, object O) (O, error) {
	var none O
	// A pod may name a claim by a text that no object can have, and that no request can carry.
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return none, nil
	}
	if err := t.reader.Get(t.ctx, client.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
		return none, client.IgnoreNotFound(err)
	}
	return object, nil
}
