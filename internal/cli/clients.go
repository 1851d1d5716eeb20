package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"kubestow.io/kubestow/api/v1alpha1"
)

const pageSize = 500

var errNotInstalled = errors.New("KubeStow is not installed in this cluster: the API server does not serve " +
	v1alpha1.GroupVersion.String() + "; install the Helm chart, or check --context")

// clients has one client for each API group that the commands read. None needs discovery.
type clients struct {
	core, apps, batch, storage, kubestow                 *rest.RESTClient
	admission, coordination, discovery, rbac, scheduling *rest.RESTClient

	clock serverClock
}

// connect also gives the namespace of the flags, or else of the context.
func connect(kube *genericclioptions.ConfigFlags) (*clients, string, error) {
	cfg, err := kube.ToRESTConfig()
	if err != nil {
		return nil, "", err
	}
	namespace, _, err := kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, "", err
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, "", fmt.Errorf("invalid namespace %q", namespace)
	}
	c, err := newClients(cfg)
	return c, namespace, err
}

func newClients(base *rest.Config) (*clients, error) {
	scheme := runtime.NewScheme()
	types := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, storagev1.AddToScheme, v1alpha1.AddToScheme,
		admissionv1.AddToScheme, coordinationv1.AddToScheme, discoveryv1.AddToScheme, rbacv1.AddToScheme, schedulingv1.AddToScheme)
	failure := types.AddToScheme(scheme)
	c := &clients{}
	base = rest.CopyConfig(base)
	base.Wrap(c.clock.follow)
	base.WarningHandlerWithContext = rest.NoWarnings{} // Only doctor's dry run draws any, and it reads them itself.
	transport, err := rest.HTTPClientFor(base)
	if err != nil {
		return nil, err
	}
	forGroup := func(apiPath string, version schema.GroupVersion, accept string) *rest.RESTClient {
		cfg := rest.CopyConfig(base)
		cfg.APIPath, cfg.GroupVersion, cfg.AcceptContentTypes = apiPath, &version, accept
		cfg.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
		cfg.QPS = -1 // One request at a time needs no further limit.
		client, err := rest.RESTClientForConfigAndClient(cfg, transport)
		if err != nil {
			failure = err
		}
		return client
	}
	const builtIn = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	c.core = forGroup("/api", corev1.SchemeGroupVersion, builtIn)
	c.apps = forGroup("/apis", appsv1.SchemeGroupVersion, builtIn)
	c.batch = forGroup("/apis", batchv1.SchemeGroupVersion, builtIn)
	c.storage = forGroup("/apis", storagev1.SchemeGroupVersion, builtIn)
	c.admission = forGroup("/apis", admissionv1.SchemeGroupVersion, builtIn)
	c.coordination = forGroup("/apis", coordinationv1.SchemeGroupVersion, builtIn)
	c.discovery = forGroup("/apis", discoveryv1.SchemeGroupVersion, builtIn)
	c.rbac = forGroup("/apis", rbacv1.SchemeGroupVersion, builtIn)
	c.scheduling = forGroup("/apis", schedulingv1.SchemeGroupVersion, builtIn)
	c.kubestow = forGroup("/apis", v1alpha1.GroupVersion, runtime.ContentTypeJSON)
	return c, failure
}

// explainAccess adds to a refusal the rights that the command needs.
func explainAccess(err error, needs string) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w\n%s", err, needs)
	}
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("you must be logged in to the server: %w", err)
	}
	return err
}

type listOf[T any] interface {
	*T
	runtime.Object
	metav1.ListInterface
}

// eachPage lists a resource in all namespaces, one page in memory at a time.
func eachPage[T any, L listOf[T]](ctx context.Context, c *rest.RESTClient, resource string, query metav1.ListOptions, take func(L)) error {
	return eachPageIn(ctx, c, metav1.NamespaceAll, resource, query, take)
}

func eachPageIn[T any, L listOf[T]](ctx context.Context, c *rest.RESTClient, namespace, resource string, query metav1.ListOptions, take func(L)) error {
	for {
		request := c.Get().NamespaceIfScoped(namespace, namespace != "").Resource(resource).Param("limit", strconv.Itoa(pageSize))
		for name, value := range map[string]string{"labelSelector": query.LabelSelector, "fieldSelector": query.FieldSelector, "continue": query.Continue} {
			if value != "" {
				request.Param(name, value)
			}
		}
		page := L(new(T))
		err := request.Do(ctx).Into(page)
		if apierrors.IsNotFound(err) && c.APIVersion() == v1alpha1.GroupVersion {
			return errNotInstalled
		}
		if err != nil {
			return readError{"list " + resource, err}
		}
		take(page)
		if query.Continue = page.GetContinue(); query.Continue == "" {
			return nil
		}
	}
}

// livePods selects those that have not ended.
var livePods = fields.AndSelectors(
	fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
	fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)))

func where(terms ...fields.Selector) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.AndSelectors(terms...).String()}
}
