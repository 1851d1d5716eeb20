package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/headroom"
	"kubestow.io/kubestow/internal/podintent"
)

const (
	pageSize = 500
	// Up to this many nodes, asking for each one's objects beats listing them all.
	fewNodes = 10
)

var errNotInstalled = errors.New("KubeStow is not installed in this cluster: the API server does not serve " +
	v1alpha1.GroupVersion.String() + "; install the Helm chart, or check --context")

// readCluster lists what the budgets of the chosen nodes depend on. It fails
// rather than leave something out, which would show promised space as free.
func readCluster(ctx context.Context, cfg *rest.Config, names []string, selector string) (headroom.Cluster, error) {
	r, err := newReader(cfg)
	if err != nil {
		return headroom.Cluster{}, err
	}
	if err := r.readNodes(ctx, names, selector); err != nil {
		return headroom.Cluster{}, explain(err)
	}
	if err := r.readPromises(ctx); err != nil {
		return headroom.Cluster{}, explain(err)
	}
	return r.cluster, nil
}

func explain(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w\nkubectl stow nodes needs to list nodes, namespaces, pods, persistentvolumeclaims, "+
			"persistentvolumes, nodedisks.kubestow.io and profiles.kubestow.io across the cluster", err)
	}
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("you must be logged in to the server: %w", err)
	}
	return err
}

type reader struct {
	core, kubestow *rest.RESTClient
	cluster        headroom.Cluster
}

func newReader(base *rest.Config) (*reader, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	forGroup := func(apiPath string, version schema.GroupVersion, accept string) (*rest.RESTClient, error) {
		cfg := rest.CopyConfig(base)
		cfg.APIPath, cfg.GroupVersion, cfg.AcceptContentTypes = apiPath, &version, accept
		cfg.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
		cfg.QPS = -1 // One request at a time needs no further limit.
		return rest.RESTClientFor(cfg)
	}
	core, err := forGroup("/api", corev1.SchemeGroupVersion, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON)
	if err != nil {
		return nil, err
	}
	kubestow, err := forGroup("/apis", v1alpha1.GroupVersion, runtime.ContentTypeJSON)
	return &reader{core: core, kubestow: kubestow}, err
}

// eachPage lists a resource in all namespaces, one page in memory at a time.
func eachPage[T any, L interface {
	*T
	runtime.Object
	metav1.ListInterface
}](ctx context.Context, c *rest.RESTClient, resource string, query metav1.ListOptions, take func(L)) error {
	for {
		request := c.Get().Resource(resource).Param("limit", strconv.Itoa(pageSize))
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
			return fmt.Errorf("cannot list %s: %w", resource, err)
		}
		take(page)
		if query.Continue = page.GetContinue(); query.Continue == "" {
			return nil
		}
	}
}

func (r *reader) readNodes(ctx context.Context, names []string, selector string) error {
	c := &r.cluster
	take := func(l *corev1.NodeList) {
		for _, node := range l.Items {
			c.Nodes = append(c.Nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
		}
	}
	if len(names) == 0 {
		return eachPage(ctx, r.core, "nodes", metav1.ListOptions{LabelSelector: selector}, take)
	}
	for i, name := range names {
		if err := eachPage(ctx, r.core, "nodes", where(fields.OneTermEqualSelector("metadata.name", name)), take); err != nil {
			return err
		}
		if len(c.Nodes) <= i {
			return fmt.Errorf("node %q not found", name)
		}
	}
	return nil
}

func where(terms ...fields.Selector) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.AndSelectors(terms...).String()}
}

// scopes gives the field selectors that together cover the chosen nodes.
func (r *reader) scopes(field string) []fields.Selector {
	if n := len(r.cluster.Nodes); n == 0 || n > fewNodes {
		return []fields.Selector{fields.OneTermNotEqualSelector(field, "")}
	}
	var scopes []fields.Selector
	for _, node := range r.cluster.Nodes {
		scopes = append(scopes, fields.OneTermEqualSelector(field, node.Name))
	}
	return scopes
}

func (r *reader) readPromises(ctx context.Context) error {
	c, all := &r.cluster, metav1.ListOptions{}
	for _, scope := range r.scopes("metadata.name") {
		err := eachPage(ctx, r.kubestow, "nodedisks", where(scope), func(l *v1alpha1.NodeDiskList) { c.NodeDisks = append(c.NodeDisks, l.Items...) })
		if err != nil {
			return err
		}
	}
	if len(c.NodeDisks) == 0 {
		return nil
	}
	for _, scope := range r.scopes("spec.nodeName") {
		live := where(scope,
			fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
			fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)))
		err := eachPage(ctx, r.core, "pods", live, func(l *corev1.PodList) {
			for i := range l.Items {
				if pod := &l.Items[i]; podintent.HasDiskNeed(pod) {
					pod.ManagedFields, pod.Status = nil, corev1.PodStatus{Phase: pod.Status.Phase}
					c.Pods = append(c.Pods, *pod)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	if err := eachPage(ctx, r.kubestow, "profiles", all, func(l *v1alpha1.ProfileList) { c.Profiles = append(c.Profiles, l.Items...) }); err != nil {
		return err
	}
	optedIn := metav1.ListOptions{LabelSelector: v1alpha1.LabelProfile}
	if err := eachPage(ctx, r.core, "namespaces", optedIn, func(l *corev1.NamespaceList) { c.Namespaces = append(c.Namespaces, l.Items...) }); err != nil {
		return err
	}
	if err := eachPage(ctx, r.core, "persistentvolumeclaims", all, func(l *corev1.PersistentVolumeClaimList) { c.Claims = append(c.Claims, l.Items...) }); err != nil {
		return err
	}
	return eachPage(ctx, r.core, "persistentvolumes", all, func(l *corev1.PersistentVolumeList) { c.Volumes = append(c.Volumes, l.Items...) })
}
