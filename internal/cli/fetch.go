package cli

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// A readError is a request, such as "list pods", that failed.
type readError struct {
	request string
	err     error
}

func (e readError) Error() string { return "cannot " + e.request + ": " + e.err.Error() }
func (e readError) Unwrap() error { return e.err }

// whyUnread is for a command that goes on without what it could not read.
func whyUnread(err error) string {
	read, ok := errors.AsType[readError](err)
	switch {
	case errors.Is(err, errNotInstalled):
		return "the API server does not serve all of KubeStow's kinds"
	case ok && apierrors.IsForbidden(err):
		return "you may not " + read.request
	case ok:
		return read.Error()
	}
	return err.Error()
}

type objectOf[T any] interface {
	*T
	runtime.Object
}

// getOne returns nil for an object that does not exist.
func getOne[T any, P objectOf[T]](ctx context.Context, c *rest.RESTClient, namespace, resource, name string) (*T, error) {
	// A spec may name an object by a text that none can have, and that no request can carry.
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, nil
	}
	object := new(T)
	err := c.Get().NamespaceIfScoped(namespace, namespace != "").Resource(resource).Name(name).Do(ctx).Into(P(object))
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, readError{"get " + resource, err}
	}
	return object, nil
}

// getter asks for each name once.
func getter[T any, P objectOf[T]](ctx context.Context, c *rest.RESTClient, namespace, resource string) func(name string) (*T, error) {
	asked := map[string]func() (*T, error){}
	return func(name string) (*T, error) {
		if asked[name] == nil {
			asked[name] = sync.OnceValues(func() (*T, error) { return getOne[T, P](ctx, c, namespace, resource, name) })
		}
		return asked[name]()
	}
}

// eachItem visits the items of a list of type T. One that is kept does not keep its page in memory.
func eachItem[T, I any, L listOf[T]](ctx context.Context, c *rest.RESTClient, namespace, resource string, query metav1.ListOptions, visit func(*I)) error {
	return eachPageIn(ctx, c, namespace, resource, query, func(page L) {
		// It fails only for what is not a list.
		_ = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			visit(any(item).(*I))
			return nil
		})
	})
}

// lister lists once, when first asked.
func lister[T, I any, L listOf[T]](ctx context.Context, c *rest.RESTClient, namespace, resource string, query metav1.ListOptions) func() ([]I, error) {
	return sync.OnceValues(func() (items []I, err error) {
		err = eachItem[T, I, L](ctx, c, namespace, resource, query, func(item *I) { items = append(items, *item) })
		return items, err
	})
}

// indexer is a getter for many names. It lists the whole cluster once, when first asked.
func indexer[T, I any, L listOf[T]](ctx context.Context, c *rest.RESTClient, resource string) func(namespace, name string) (*I, error) {
	index := sync.OnceValues(func() (map[types.NamespacedName]*I, error) {
		items := map[types.NamespacedName]*I{}
		return items, eachItem[T, I, L](ctx, c, "", resource, metav1.ListOptions{}, func(item *I) {
			object := any(item).(metav1.Object)
			object.SetManagedFields(nil)
			items[types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}] = item
		})
	})
	return func(namespace, name string) (*I, error) {
		items, err := index()
		if err != nil {
			return nil, err
		}
		return items[types.NamespacedName{Namespace: namespace, Name: name}], nil
	}
}

// lazyStorage reads only what a verdict turns out to rest on.
type lazyStorage struct {
	claim   func(namespace, name string) (*corev1.PersistentVolumeClaim, error)
	volume  func(name string) (*corev1.PersistentVolume, error)
	classes func() ([]storagev1.StorageClass, error)
}

var _ fencing.Storage = lazyStorage{}

func (s lazyStorage) Claim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return s.claim(namespace, name)
}
func (s lazyStorage) Volume(name string) (*corev1.PersistentVolume, error) { return s.volume(name) }
func (s lazyStorage) Classes() ([]storagev1.StorageClass, error)           { return s.classes() }
