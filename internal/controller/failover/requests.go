package failover

import (
	"context"
	"errors"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/kube/profiles"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/profile"
)

const (
	// A request is made up to maxTries times, and not again once persistFor has passed.
	maxTries   = 6
	persistFor = 2 * time.Second
	// firstPause doubles with each try.
	firstPause = 20 * time.Millisecond
	// nodeTimeout is how long the API server may take over a Node.
	nodeTimeout = 5 * time.Second
)

// persist repeats a request that fails for a passing cause. A failover takes a dozen
// in a row, so it might never get through if each failure began the pass again.
func (c *controllers) persist(ctx context.Context, request func() error) error {
	began := c.clock.Now()
	for try, pause := 1, c.pause; ; try, pause = try+1, 2*pause {
		err := request()
		if !mayPass(err) || try == maxTries || c.clock.Since(began) >= persistFor {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// mayPass is false for the API server's considered answer. The client has repeated a throttled request already.
func mayPass(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return status.Status().Code >= http.StatusInternalServerError
	}
	return err != nil && !errors.Is(err, reconcile.ErrStale)
}

// ask persists with the Get of a typed client.
func ask[T any](ctx context.Context, c *controllers, get func(context.Context, string, metav1.GetOptions) (T, error), name string) (object T, err error) {
	err = c.persist(ctx, func() (err error) {
		object, err = get(ctx, name, metav1.GetOptions{})
		return err
	})
	return object, err
}

// persistentReader persists with each read.
type persistentReader struct {
	reader  client.Reader
	persist func(context.Context, func() error) error
}

func (r persistentReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return r.persist(ctx, func() error { return r.reader.Get(ctx, key, into, options...) })
}

func (r persistentReader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return r.persist(ctx, func() error { return r.reader.List(ctx, into, options...) })
}

// suspectOutage follows a failed read of a lost node. Every wait starts anew only if
// the API server answers nothing else either, as then the node may have been unable to report.
func (c *controllers) suspectOutage(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), nodeTimeout)
	defer cancel()
	err := c.persist(ctx, func() error {
		_, err := c.api.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
	if err != nil {
		c.nodes.interrupt()
	}
}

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
