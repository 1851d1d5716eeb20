package cli

import (
	"context"
	"encoding/json"
	"fmt"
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
)

// A patient reads the cluster for doctor, and only what is asked for. An object that does not exist is nil.
type patient struct {
	*installation
	kubernetes kubeversion.Info
	// now is the time of the last answer.
	now func() time.Time
	// served returns the resources of an API group's version.
	served func(groupVersion string) (sets.Set[string], error)
	// dryRun returns the warnings of a creation that is not stored.
	dryRun func(namespace, resource string, object runtime.Object) ([]string, error)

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
	storage     lazyStorage

	// These are too many to keep.
	eachNode     func(func(*corev1.Node)) error
	eachNodeDisk func(func(*v1alpha1.NodeDisk)) error
	eachSync     func(func(*v1alpha1.Sync)) error
	pods         func() (*podCensus, error)
}

// patientOf fails for a cluster that cannot be reached, of which every check would say the same.
func patientOf(ctx context.Context, c *clients, namespace string) (*patient, error) {
	getJSON := func(path string, into any) error {
		result := c.kubestow.Get().AbsPath(path).Do(ctx)
		if err := result.Error(); err != nil {
			return readError{"get " + path, err}
		}
		body, _ := result.Raw()
		return json.Unmarshal(body, into)
	}
	var server kubeversion.Info
	if err := getJSON("/version", &server); err != nil {
		return nil, err
	}
	all := metav1.ListOptions{}
	volume := indexer[corev1.PersistentVolumeList, corev1.PersistentVolume](ctx, c.core, "persistentvolumes")
	p := &patient{
		installation: findInstallation(ctx, c, namespace), kubernetes: server, now: c.clock.lastAnswer,
		served: func(groupVersion string) (sets.Set[string], error) {
			var list metav1.APIResourceList
			if err := getJSON("/apis/"+groupVersion, &list); err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
			names := sets.New[string]()
			for _, resource := range list.APIResources {
				names.Insert(resource.Name)
			}
			return names, nil
		},
		dryRun: func(namespace, resource string, object runtime.Object) (warnings []string, err error) {
			result := c.core.Post().NamespaceIfScoped(namespace, namespace != "").Resource(resource).Param("dryRun", metav1.DryRunAll).Body(object).Do(ctx)
			for _, warning := range result.Warnings() {
				warnings = append(warnings, warning.Text)
			}
			return warnings, result.Error()
		},
		mutating:   getter[admissionv1.MutatingWebhookConfiguration](ctx, c.admission, "", "mutatingwebhookconfigurations"),
		validating: getter[admissionv1.ValidatingWebhookConfiguration](ctx, c.admission, "", "validatingwebhookconfigurations"),
		policy:     getter[admissionv1.ValidatingAdmissionPolicy](ctx, c.admission, "", "validatingadmissionpolicies"),
		binding:    getter[admissionv1.ValidatingAdmissionPolicyBinding](ctx, c.admission, "", "validatingadmissionpolicybindings"),
		endpoints: func(namespace, service string) ([]discoveryv1.EndpointSlice, error) {
			query := metav1.ListOptions{LabelSelector: labels.Set{discoveryv1.LabelServiceName: service}.String()}
			return lister[discoveryv1.EndpointSliceList, discoveryv1.EndpointSlice](ctx, c.discovery, namespace, "endpointslices", query)()
		},
		optedIn:       lister[corev1.NamespaceList, corev1.Namespace](ctx, c.core, "", "namespaces", metav1.ListOptions{LabelSelector: v1alpha1.LabelProfile}),
		profiles:      lister[v1alpha1.ProfileList, v1alpha1.Profile](ctx, c.kubestow, "", "profiles", all),
		imports:       lister[v1alpha1.ImportList, v1alpha1.Import](ctx, c.kubestow, "", "imports", all),
		priorityClass: getter[schedulingv1.PriorityClass](ctx, c.scheduling, "", "priorityclasses"),
		csiDriver:     getter[storagev1.CSIDriver](ctx, c.storage, "", "csidrivers"),
		nodeDrivers: sync.OnceValues(func() (sets.Set[string], error) {
			names := sets.New[string]()
			return names, eachItem[storagev1.CSINodeList](ctx, c.storage, "", "csinodes", all, func(node *storagev1.CSINode) {
				for _, driver := range node.Spec.Drivers {
					names.Insert(driver.Name)
				}
			})
		}),
		storage: lazyStorage{
			claim:   indexer[corev1.PersistentVolumeClaimList, corev1.PersistentVolumeClaim](ctx, c.core, "persistentvolumeclaims"),
			volume:  func(name string) (*corev1.PersistentVolume, error) { return volume("", name) },
			classes: lister[storagev1.StorageClassList, storagev1.StorageClass](ctx, c.storage, "", "storageclasses", all),
		},
		eachNode: func(visit func(*corev1.Node)) error {
			return eachItem[corev1.NodeList](ctx, c.core, "", "nodes", all, visit)
		},
		eachNodeDisk: func(visit func(*v1alpha1.NodeDisk)) error {
			return eachItem[v1alpha1.NodeDiskList](ctx, c.kubestow, "", "nodedisks", all, visit)
		},
		eachSync: func(visit func(*v1alpha1.Sync)) error {
			return eachItem[v1alpha1.SyncList](ctx, c.kubestow, "", "syncs", all, visit)
		},
	}
	p.pods = sync.OnceValues(func() (*podCensus, error) {
		census := newPodCensus(p)
		return census, eachItem[corev1.PodList](ctx, c.core, "", "pods", where(livePods), census.add)
	})
	return p, nil
}

// governed returns the rules of each namespace that has opted in.
func (p *patient) governed() (map[string]governance, error) {
	namespaces, err := p.optedIn()
	if err != nil {
		return nil, err
	}
	profiles, err := p.profiles()
	if err != nil {
		return nil, err
	}
	byName := map[string]*v1alpha1.Profile{}
	for i := range profiles {
		byName[profiles[i].Name] = &profiles[i]
	}
	rules := map[string]governance{}
	for i := range namespaces {
		// The lookup cannot fail.
		rules[namespaces[i].Name], _ = governanceOf(&namespaces[i], func(name string) (*v1alpha1.Profile, error) { return byName[name], nil })
	}
	return rules, nil
}

// lookAt is the fix for a component whose pods are the ones to know.
func (p *patient) lookAt(c component) string {
	// There is an agent on every node, which is too many to describe.
	if c == agentComponent {
		return fmt.Sprintf("kubectl -n %s get pods -l app.kubernetes.io/component=%s -o wide, and describe one that is not ready", p.namespace, c)
	}
	return fmt.Sprintf("kubectl -n %s describe pods -l app.kubernetes.io/component=%s, and read their logs", p.namespace, c)
}
