package cluster

import (
	"context"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/pager"

	"kubestow.io/kubestow/api/v1alpha1"
)

// pointer is *T for a type T of the API.
type pointer[T any] interface {
	*T
	metav1.Object
	runtime.Object
}

// LivePods selects those that have not ended.
var LivePods = fields.AndSelectors(
	fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
	fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)))

// Where is a query by fields.
func Where(terms ...fields.Selector) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.AndSelectors(terms...).String()}
}

// Get returns nil for an object that does not exist.
func Get[T any, P pointer[T]](ctx context.Context, c *Client, namespace, name string) (*T, error) {
	// A spec may name an object by a text that none can have, and that no request can carry.
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, nil
	}
	object := P(new(T))
	switch err := c.request(http.MethodGet, object, namespace).Name(name).Do(ctx).Into(object); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, readError{"get " + ResourceOf(object).Resource, err}
	}
	return object, nil
}

// Getter returns a Get that asks for each name once.
func Getter[T any, P pointer[T]](ctx context.Context, c *Client, namespace string) func(name string) (*T, error) {
	asked := map[string]func() (*T, error){}
	return func(name string) (*T, error) {
		if asked[name] == nil {
			asked[name] = sync.OnceValues(func() (*T, error) { return Get[T, P](ctx, c, namespace, name) })
		}
		return asked[name]()
	}
}

func (c *Client) listPage(ctx context.Context, example runtime.Object, namespace string, query metav1.ListOptions) (runtime.Object, error) {
	kind := kindOf(example)
	page, err := scheme.Scheme.New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err != nil {
		return nil, err
	}
	switch err := c.request(http.MethodGet, example, namespace).VersionedParams(&query, scheme.ParameterCodec).Do(ctx).Into(page); {
	case apierrors.IsNotFound(err) && kind.Group == v1alpha1.GroupVersion.Group:
		return nil, ErrNotInstalled
	case err != nil:
		return nil, readError{"list " + ResourceOf(example).Resource, err}
	}
	return page, nil
}

// EachLike visits the objects of the example's kind. One that is kept does not keep its page in memory.
func (c *Client) EachLike(ctx context.Context, example runtime.Object, namespace string, query metav1.ListOptions, visit func(runtime.Object)) error {
	pages := pager.New(func(ctx context.Context, query metav1.ListOptions) (runtime.Object, error) {
		return c.listPage(ctx, example, namespace, query)
	})
	// Visits are quicker than requests, so pages read further ahead would only take memory.
	pages.PageBufferSize = 0
	return pages.EachListItemWithAlloc(ctx, query, func(item runtime.Object) error {
		visit(item)
		return nil
	})
}

// Each is EachLike for a kind that is known where it is called.
func Each[T any, P pointer[T]](ctx context.Context, c *Client, namespace string, query metav1.ListOptions, visit func(P)) error {
	return c.EachLike(ctx, P(new(T)), namespace, query, func(item runtime.Object) { visit(item.(P)) })
}

// List returns the objects that match a query.
func List[T any, P pointer[T]](ctx context.Context, c *Client, namespace string, query metav1.ListOptions) (items []T, err error) {
	err = Each(ctx, c, namespace, query, func(item P) { items = append(items, *item) })
	return items, err
}

// Lister returns a List that is made once, when it is first asked for.
func Lister[T any, P pointer[T]](ctx context.Context, c *Client, namespace string, query metav1.ListOptions) func() ([]T, error) {
	return sync.OnceValues(func() ([]T, error) { return List[T, P](ctx, c, namespace, query) })
}
