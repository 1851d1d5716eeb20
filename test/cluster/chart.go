package cluster

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/test/cluster/admin"
	"kubestow.io/kubestow/test/cluster/process"
)

//go:embed values.yaml
var localValues []byte

// chart is the rendered Helm chart.
type chart struct {
	crds []runtime.Object
	// objects are all the others, typed if their kinds are built in.
	objects []runtime.Object
}

func (c *Cluster) renderChart(ctx context.Context, overrides string) (*chart, error) {
	local, extra := c.state("values.yaml"), c.state("extra-values.yaml")
	if err := errors.Join(os.WriteFile(local, localValues, 0o600), os.WriteFile(extra, []byte(overrides), 0o600)); err != nil {
		return nil, err
	}
	version, err := c.Clientset.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	// As `helm install` and Argo CD do, tell the chart what is served.
	served, err := c.Clientset.Discovery().ServerResourcesForGroupVersion(admissionv1.SchemeGroupVersion.String())
	if err != nil {
		return nil, err
	}
	var kinds []string
	for _, resource := range served.APIResources {
		kinds = append(kinds, served.GroupVersion+"/"+resource.Kind)
	}
	// Helm splits the argument of --values at commas, which a directory may have.
	helm := c.Command(ctx, "helm", "template", "kubestow", path.Join(c.Root, admin.ChartDir), "--namespace", Namespace,
		"--include-crds", "--no-hooks", "--kube-version", version.GitVersion, "--api-versions", strings.Join(kinds, ","),
		"--values", path.Base(local), "--values", path.Base(extra))
	helm.Dir = c.state("")
	manifest, err := process.Output(helm)
	if err != nil {
		return nil, err
	}
	return parseChart(manifest)
}

func parseChart(manifest string) (*chart, error) {
	ch := &chart{}
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 4096)
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return ch, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading the rendered chart: %w", err)
		}
		typed, err := clientgoscheme.Scheme.New(object.GroupVersionKind())
		switch {
		case len(object.Object) == 0:
		case object.GetKind() == "CustomResourceDefinition":
			ch.crds = append(ch.crds, object)
		case err != nil:
			ch.objects = append(ch.objects, object)
		default:
			// Strictly, or a misspelt field would be dropped here and fail only for users.
			if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true); err != nil {
				return nil, fmt.Errorf("the chart's %s %s: %w", object.GetKind(), object.GetName(), err)
			}
			ch.objects = append(ch.objects, typed)
		}
	}
}

// workload is a Deployment or DaemonSet of the chart.
type workload struct {
	template  corev1.PodTemplateSpec
	container corev1.Container
}

// workload finds what runs the binary.
func (ch *chart) workload(binary string) (workload, error) {
	for _, object := range ch.objects {
		var template corev1.PodTemplateSpec
		switch o := object.(type) {
		case *appsv1.Deployment:
			template = o.Spec.Template
		case *appsv1.DaemonSet:
			template = o.Spec.Template
		}
		for _, container := range template.Spec.Containers {
			if len(container.Command) > 0 && path.Base(container.Command[0]) == binary {
				return workload{template, container}, nil
			}
		}
	}
	return workload{}, fmt.Errorf("no container in the chart has the command %s", binary)
}

func (ch *chart) configMap(name string) (*corev1.ConfigMap, error) {
	for _, object := range ch.objects {
		if configMap, ok := object.(*corev1.ConfigMap); ok && configMap.Name == name {
			return configMap, nil
		}
	}
	return nil, fmt.Errorf("the chart mounts the ConfigMap %s but does not have it", name)
}

// redirectWebhooks replaces the webhooks' Service, which nothing routes, by an address.
func (ch *chart) redirectWebhooks(address string) {
	redirect := func(config *admissionv1.WebhookClientConfig) {
		if config.Service != nil {
			config.URL = ptr.To("https://" + address + ptr.Deref(config.Service.Path, ""))
			config.Service = nil
		}
	}
	for _, object := range ch.objects {
		switch o := object.(type) {
		case *admissionv1.MutatingWebhookConfiguration:
			for i := range o.Webhooks {
				redirect(&o.Webhooks[i].ClientConfig)
			}
		case *admissionv1.ValidatingWebhookConfiguration:
			for i := range o.Webhooks {
				redirect(&o.Webhooks[i].ClientConfig)
			}
		}
	}
}

// install applies the whole chart. The pods of its workloads are only reported
// as running; the processes that do their work are Components.
func (c *Cluster) install(ctx context.Context) error {
	if err := c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}); err != nil {
		return err
	}
	if err := c.apply(ctx, c.chart.crds); err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, "wait", "--for=condition=Established", "--timeout="+settleTimeout.String(), "--all", "customresourcedefinitions"); err != nil {
		return err
	}
	return c.apply(ctx, c.chart.objects)
}

func (c *Cluster) apply(ctx context.Context, objects []runtime.Object) error {
	var stream bytes.Buffer
	for _, object := range objects {
		if err := json.NewEncoder(&stream).Encode(object); err != nil {
			return err
		}
	}
	kubectl := c.Command(ctx, "kubectl", "create", "--filename", "-")
	kubectl.Stdin = &stream
	_, err := process.Output(kubectl)
	return err
}
