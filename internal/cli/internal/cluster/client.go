// Package cluster is how the commands read a cluster: by Go type, a page at a time, and by the API server's clock.
package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"kubestow.io/kubestow/api/v1alpha1"
)

func init() { utilruntime.Must(v1alpha1.AddToScheme(scheme.Scheme)) }

// A Client reaches every kind of Kubernetes and KubeStow. It tells a resource from its Go type, and so needs no discovery.
type Client struct {
	// Namespace is that of the flags, or else of the context.
	Namespace string

	serverClock
	rest *rest.RESTClient
}

// Connect makes a client for the cluster that the flags choose.
func Connect(kube *genericclioptions.ConfigFlags) (*Client, error) {
	cfg, err := kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	c := &Client{}
	if c.Namespace, _, err = kube.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, err
	}
	if err := ValidateNamespace(c.Namespace); err != nil {
		return nil, err
	}
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(c.follow)
	cfg.APIPath, cfg.GroupVersion, cfg.NegotiatedSerializer = "/api", &corev1.SchemeGroupVersion, scheme.Codecs.WithoutConversion()
	cfg.WarningHandlerWithContext = rest.NoWarnings{} // Only a dry run draws any, and DryRun returns them.
	cfg.QPS = -1                                      // One request at a time needs no further limit.
	c.rest, err = rest.RESTClientFor(cfg)
	return c, err
}

// ValidateNamespace refuses a name that no namespace can have. It takes an empty one for none.
func ValidateNamespace(name string) error {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("invalid namespace %q", name)
	}
	return nil
}

// ParseSelector reads the value of -l. The error shows the example.
func ParseSelector(text, example string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("invalid selector; write one such as -l %s: %w", example, err)
	}
	return selector, nil
}

// kindOf panics for a type that is not of the API.
func kindOf(example runtime.Object) schema.GroupVersionKind {
	kinds, _, err := scheme.Scheme.ObjectKinds(example)
	utilruntime.Must(err)
	return kinds[0]
}

// ResourceOf names the resource of the example's kind. Every kind that the commands read has a regular plural.
func ResourceOf(example runtime.Object) schema.GroupVersionResource {
	plural, _ := meta.UnsafeGuessKindToResource(kindOf(example))
	return plural
}

// request is for objects of the example's kind. An empty namespace stands for all, or for none.
func (c *Client) request(verb string, example runtime.Object, namespace string) *rest.Request {
	resource := ResourceOf(example)
	request := c.rest.Verb(verb).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
	if resource.Group != corev1.GroupName {
		request.AbsPath("/apis", resource.Group, resource.Version)
	}
	// Custom resources have no protobuf.
	if resource.Group != v1alpha1.GroupVersion.Group {
		request.SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON)
	}
	return request
}

// Document reads JSON that is no object, such as /version.
func (c *Client) Document(ctx context.Context, path string, into any) error {
	result := c.rest.Get().AbsPath(path).Do(ctx)
	if err := result.Error(); err != nil {
		return readError{"get " + path, err}
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}

// DryRun offers an object for creation without storing it, and returns the warnings that it drew.
func (c *Client) DryRun(ctx context.Context, namespace string, object runtime.Object) (warnings []string, err error) {
	result := c.request(http.MethodPost, object, namespace).Param("dryRun", metav1.DryRunAll).Body(object).Do(ctx)
	for _, warning := range result.Warnings() {
		warnings = append(warnings, warning.Text)
	}
	return warnings, result.Error()
}
