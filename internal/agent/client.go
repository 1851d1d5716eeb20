package agent

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"kubestow.io/kubestow/api/v1alpha1"
)

const requestTimeout = 15 * time.Second

// client makes the agent's few calls to the API server. A generated clientset
// would link every API group into a process that runs on every node.
type client struct {
	core, coordination, kubestow *rest.RESTClient
}

func newClient(base *rest.Config) (*client, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, coordinationv1.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	httpClient, err := rest.HTTPClientFor(base)
	if err != nil {
		return nil, err
	}
	forGroup := func(apiPath string, version schema.GroupVersion, contentType string) (*rest.RESTClient, error) {
		cfg := rest.CopyConfig(base)
		cfg.APIPath, cfg.GroupVersion, cfg.ContentType = apiPath, &version, contentType
		cfg.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
		return rest.RESTClientForConfigAndClient(cfg, httpClient)
	}
	var c client
	if c.core, err = forGroup("/api", corev1.SchemeGroupVersion, runtime.ContentTypeProtobuf); err != nil {
		return nil, err
	}
	if c.coordination, err = forGroup("/apis", coordinationv1.SchemeGroupVersion, runtime.ContentTypeProtobuf); err != nil {
		return nil, err
	}
	if c.kubestow, err = forGroup("/apis", v1alpha1.GroupVersion, runtime.ContentTypeJSON); err != nil {
		return nil, err
	}
	return &c, nil
}

// livePods drops ended pods as the scheduler's watch does, so that both see a
// pod end in the same event, with the same resource version.
func (c *client) livePods(node string) *cache.ListWatch {
	return cache.NewListWatchFromClient(c.core, "pods", corev1.NamespaceAll, liveOn(node))
}

func liveOn(node string) fields.Selector {
	return fields.AndSelectors(
		fields.OneTermEqualSelector("spec.nodeName", node),
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)),
	)
}

func (c *client) ownNode(name string) *cache.ListWatch {
	return cache.NewListWatchFromClient(c.core, "nodes", corev1.NamespaceAll, fields.OneTermEqualSelector("metadata.name", name))
}

func (c *client) survey(namespace string) *cache.ListWatch {
	return cache.NewListWatchFromClient(c.coordination, "leases", namespace,
		fields.OneTermEqualSelector("metadata.name", v1alpha1.SurveyLeaseName))
}

func call[T any, P interface {
	*T
	runtime.Object
}](ctx context.Context, request *rest.Request) (P, error) {
	obj := P(new(T))
	if err := request.Timeout(requestTimeout).Do(ctx).Into(obj); err != nil {
		return nil, err
	}
	return obj, nil
}

// node reads from the API server's cache, which spares etcd a read per node and minute.
func (c *client) node(ctx context.Context, name string) (*corev1.Node, error) {
	return call[corev1.Node](ctx, c.core.Get().Resource("nodes").Name(name).Param("resourceVersion", "0"))
}

// CurrentNode and CurrentPods are never stale, for what cannot be undone.
func (c *client) CurrentNode(ctx context.Context, name string) (*corev1.Node, error) {
	return call[corev1.Node](ctx, c.core.Get().Resource("nodes").Name(name))
}

func (c *client) CurrentPods(ctx context.Context, node string) (*corev1.PodList, error) {
	return call[corev1.PodList](ctx, c.core.Get().Resource("pods").Param("fieldSelector", liveOn(node).String()))
}

func (c *client) Claim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	return call[corev1.PersistentVolumeClaim](ctx, c.core.Get().Namespace(namespace).Resource("persistentvolumeclaims").Name(name))
}

func (c *client) Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	return call[corev1.PersistentVolume](ctx, c.core.Get().Resource("persistentvolumes").Name(name))
}

func (c *client) nodeDisk(ctx context.Context, name string) (*v1alpha1.NodeDisk, error) {
	return call[v1alpha1.NodeDisk](ctx, c.kubestow.Get().Resource("nodedisks").Name(name))
}

// saveNodeDisk updates an object that was read, and creates one that was not.
func (c *client) saveNodeDisk(ctx context.Context, nd *v1alpha1.NodeDisk) (*v1alpha1.NodeDisk, error) {
	if nd.ResourceVersion == "" {
		return call[v1alpha1.NodeDisk](ctx, c.kubestow.Post().Resource("nodedisks").Body(nd))
	}
	return call[v1alpha1.NodeDisk](ctx, c.kubestow.Put().Resource("nodedisks").Name(nd.Name).Body(nd))
}
