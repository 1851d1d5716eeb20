package doctor

import (
	"context"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	kubeversion "k8s.io/apimachinery/pkg/version"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
)

// A reader reads the cluster for doctor, and only what is asked for. An object that does not exist is nil.
type reader struct {
	*chart.Installation
	kubernetes kubeversion.Info
	// now is the time of the last answer.
	now func() time.Time
	// served returns the resources of an API group's version.
	served func(groupVersion string) (sets.Set[string], error)
	// dryRun returns the warnings of a creation that is not stored.
	dryRun func(namespace string, object runtime.Object) ([]string, error)

	mutating   func(name string) (*admissionv1.MutatingWebhookConfiguration, error)
	validating func(name string) (*admissionv1.ValidatingWebhookConfiguration, error)
	policy     func(name string) (*admissionv1.ValidatingAdmissionPolicy, error)
	binding    func(name string) (*admissionv1.ValidatingAdmissionPolicyBinding, error)
	endpoints  func(namespace, service string) ([]discoveryv1.EndpointSlice, error)

	optedIn       func() ([]corev1.Namespace, error)
	profiles      func() ([]v1alpha1.Profile, error)
	imports       func() ([]v1alpha1.Import, error)
	priorityClass func(name string) (*schedulingv1.PriorityClass, error)
	csiDriver     func(name string) (*storagev1.CSIDriver, error)
	// nodeDrivers are the CSI drivers that some kubelet has registered.
	nodeDrivers func() (sets.Set[string], error)
	storage     fencing.Storage

	// These are too many to keep.
	eachNode     func(func(*corev1.Node)) error
	eachNodeDisk func(func(*v1alpha1.NodeDisk)) error
	eachDataset  func(func(*v1alpha1.Dataset)) error
	eachSync     func(func(*v1alpha1.Sync)) error
	pods         func() (*podSelection, error)
}

// newReader fails for a cluster that cannot be reached, of which every check would say the same.
func newReader(ctx context.Context, c *cluster.Client, namespace string) (*reader, error) {
	var server kubeversion.Info
	if err := c.Document(ctx, "/version", &server); err != nil {
		return nil, err
	}
	all := metav1.ListOptions{}
	r := &reader{
		Installation: chart.Find(ctx, c, namespace), kubernetes: server, now: c.LastAnswer,
		served: func(groupVersion string) (sets.Set[string], error) {
			var list metav1.APIResourceList
			if err := c.Document(ctx, "/apis/"+groupVersion, &list); err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
			names := sets.New[string]()
			for _, served := range list.APIResources {
				names.Insert(served.Name)
			}
			return names, nil
		},
		dryRun: func(namespace string, object runtime.Object) ([]string, error) {
			return c.DryRun(ctx, namespace, object)
		},
		mutating:   cluster.Getter[admissionv1.MutatingWebhookConfiguration](ctx, c, ""),
		validating: cluster.Getter[admissionv1.ValidatingWebhookConfiguration](ctx, c, ""),
		policy:     cluster.Getter[admissionv1.ValidatingAdmissionPolicy](ctx, c, ""),
		binding:    cluster.Getter[admissionv1.ValidatingAdmissionPolicyBinding](ctx, c, ""),
		endpoints: func(namespace, service string) ([]discoveryv1.EndpointSlice, error) {
			query := metav1.ListOptions{LabelSelector: labels.Set{discoveryv1.LabelServiceName: service}.String()}
			return cluster.List[discoveryv1.EndpointSlice](ctx, c, namespace, query)
		},
		optedIn:       cluster.Lister[corev1.Namespace](ctx, c, "", metav1.ListOptions{LabelSelector: v1alpha1.LabelProfile}),
		profiles:      cluster.Lister[v1alpha1.Profile](ctx, c, "", all),
		imports:       cluster.Lister[v1alpha1.Import](ctx, c, "", all),
		priorityClass: cluster.Getter[schedulingv1.PriorityClass](ctx, c, ""),
		csiDriver:     cluster.Getter[storagev1.CSIDriver](ctx, c, ""),
		nodeDrivers: sync.OnceValues(func() (sets.Set[string], error) {
			names := sets.New[string]()
			return names, cluster.Each(ctx, c, "", all, func(node *storagev1.CSINode) {
				for _, driver := range node.Spec.Drivers {
					names.Insert(driver.Name)
				}
			})
		}),
		storage:      c.AllVolumes(ctx),
		eachNode:     func(visit func(*corev1.Node)) error { return cluster.Each(ctx, c, "", all, visit) },
		eachNodeDisk: func(visit func(*v1alpha1.NodeDisk)) error { return cluster.Each(ctx, c, "", all, visit) },
		eachDataset:  func(visit func(*v1alpha1.Dataset)) error { return cluster.Each(ctx, c, "", all, visit) },
		eachSync:     func(visit func(*v1alpha1.Sync)) error { return cluster.Each(ctx, c, "", all, visit) },
	}
	r.pods = sync.OnceValues(func() (*podSelection, error) {
		pods := newPodSelection(r)
		return pods, cluster.Each(ctx, c, "", cluster.Where(cluster.LivePods), pods.add)
	})
	return r, nil
}

// namespaceRules returns the rules of each namespace that has opted in.
func (r *reader) namespaceRules() (map[string]profile.Governing, error) {
	namespaces, err := r.optedIn()
	if err != nil {
		return nil, err
	}
	profiles, err := r.profiles()
	if err != nil {
		return nil, err
	}
	byName := map[string]*v1alpha1.Profile{}
	for i := range profiles {
		byName[profiles[i].Name] = &profiles[i]
	}
	rules := map[string]profile.Governing{}
	for i := range namespaces {
		// The lookup cannot fail.
		rules[namespaces[i].Name], _ = profile.Of(&namespaces[i], func(name string) (*v1alpha1.Profile, error) { return byName[name], nil })
	}
	return rules, nil
}
