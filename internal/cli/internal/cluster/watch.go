package cluster

import (
	"context"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// Watch keeps a store up to date with the objects of the example's kind until ctx ends, and
// calls unreachable with each list that fails. Its only error is that the user may not watch.
func (c *Client) Watch(ctx context.Context, example runtime.Object, namespace, selector string, store cache.ReflectorStore, unreachable func(error)) (refusal error) {
	// The reflector's log would land in the middle of what the command prints.
	ctx, stop := context.WithCancel(klog.NewContext(ctx, logr.Discard()))
	defer stop()
	var justListed atomic.Bool
	first := true
	source := listThenWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, query metav1.ListOptions) (runtime.Object, error) {
			// Any other version could be older than what the caller has already shown.
			query.LabelSelector, query.ResourceVersion = selector, ""
			page, err := c.listPage(ctx, example, namespace, query)
			if justListed.Store(err == nil); err != nil && ctx.Err() == nil {
				unreachable(err)
			}
			return page, err
		},
		WatchFuncWithContext: func(ctx context.Context, query metav1.ListOptions) (watch.Interface, error) {
			// client-go makes a watch that cannot connect look like a quiet one, and old figures
			// would pass for new. So no watch is resumed: the reflector lists again.
			if !justListed.Swap(false) {
				return nil, apierrors.NewResourceExpired("the watch has ended")
			}
			query.LabelSelector, query.Watch = selector, true
			events, err := c.request(http.MethodGet, example, namespace).VersionedParams(&query, scheme.ParameterCodec).Watch(ctx)
			// Later refusals may be those of an API server that is still starting.
			if first && apierrors.IsForbidden(err) {
				refusal = readError{"watch " + ResourceOf(example).Resource, err}
				stop()
			}
			first = false
			return events, err
		},
	}}
	backoff := &wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: math.MaxInt, Cap: 10 * time.Second}
	cache.NewReflectorWithOptions(source, example, store, cache.ReflectorOptions{Backoff: backoff}).RunWithContext(ctx)
	return refusal
}

// listThenWatch keeps the reflector from streaming its lists through a watch.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }
