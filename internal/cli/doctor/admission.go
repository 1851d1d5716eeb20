package doctor

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/protocol/peercert"
)

const (
	webhookConfiguration = "kubestow"
	webhookSuffix        = ".kubestow.io"
	probeName            = "kubectl-stow-doctor"
	// mostProbes is how many namespaces are tried, as each may have rules that refuse the pod first.
	mostProbes = 3
)

// What the chart installs.
var (
	mutatingWebhooks   = []string{"mutate-pods", "inject-sidecars", "mutate-if-up"}
	validatingWebhooks = []string{"validate-pods", "guard-pods", "guard-if-up", "warn-workloads", "warn-imports", "warn-datasets", "warn-namespaces", "warn-profiles", "validate-sidecars", "validate-if-up"}
	admissionPolicies  = []string{
		"stow-agent", "kubestow-dataset-staging", "kubestow-dataset-readers", "kubestow-dataset-shares", "kubestow-empty-fields", "kubestow-import-url", "kubestow-mover-label",
		"kubestow-populated-claims", "stow-manager-dataset-keys", "stow-manager-datasets", "stow-manager-failover", "stow-manager-imports", "stow-manager-movers",
		"stow-manager-promises", "stow-manager-sidecars", "stow-manager-syncs", "stow-scheduler-placeholders",
	}
)

// A webhookEntry is what the two kinds of webhook have in common.
type webhookEntry struct {
	client    admissionv1.WebhookClientConfig
	onFailure *admissionv1.FailurePolicyType
}

func checkWebhooks(e *evaluation) string {
	var services []types.NamespacedName
	if config, err := e.mutating(webhookConfiguration); e.read(err) {
		entries := map[string]webhookEntry{}
		for _, w := range ptr.Deref(config, admissionv1.MutatingWebhookConfiguration{}).Webhooks {
			entries[w.Name] = webhookEntry{w.ClientConfig, w.FailurePolicy}
		}
		services = e.checkConfiguration("MutatingWebhookConfiguration", mutatingWebhooks, entries)
	}
	if config, err := e.validating(webhookConfiguration); e.read(err) {
		entries := map[string]webhookEntry{}
		for _, w := range ptr.Deref(config, admissionv1.ValidatingWebhookConfiguration{}).Webhooks {
			entries[w.Name] = webhookEntry{w.ClientConfig, w.FailurePolicy}
		}
		services = append(services, e.checkConfiguration("ValidatingWebhookConfiguration", validatingWebhooks, entries)...)
	}
	summary := output.Count(len(mutatingWebhooks)+len(validatingWebhooks), "webhook") + ", each with a CA"
	for _, service := range slices.Compact(services) {
		endpointSlices, err := e.endpoints(service.Namespace, service.Name)
		ready := 0
		for _, slice := range endpointSlices {
			for _, endpoint := range slice.Endpoints {
				if ptr.Deref(endpoint.Conditions.Ready, true) {
					ready++
				}
			}
		}
		if e.read(err) && ready == 0 {
			e.found("Service "+service.String(), "get a manager ready; if KubeStow was removed, delete the two webhook configurations named "+webhookConfiguration,
				"it has no ready endpoint, so new pods that need KubeStow are refused in namespaces that opted in")
		}
		summary += ", and " + output.Count(ready, "ready endpoint")
	}
	return summary
}

// checkConfiguration returns the Services that the webhooks call.
func (e *evaluation) checkConfiguration(kind string, wanted []string, entries map[string]webhookEntry) (services []types.NamespacedName) {
	object := kind + " " + webhookConfiguration
	if len(entries) == 0 {
		e.found(object, reinstall, "it is missing or empty, so new pods escape their Profile")
		return nil
	}
	var untrusted []string
	for _, name := range wanted {
		entry, exists := entries[name+webhookSuffix]
		if !exists {
			e.found(object, reinstall, "it lacks the webhook %s", name+webhookSuffix)
			continue
		}
		if strings.HasSuffix(name, "-pods") && ptr.Deref(entry.onFailure, admissionv1.Fail) != admissionv1.Fail {
			e.found(object, reinstall, "%s has failurePolicy Ignore, so pods escape their Profile and their hold while the manager is down", name+webhookSuffix)
		}
		if !slices.ContainsFunc(peercert.ParseBundle(entry.client.CABundle), func(ca *x509.Certificate) bool { return e.now().Before(ca.NotAfter) }) {
			untrusted = append(untrusted, name)
		}
		if s := entry.client.Service; s != nil {
			services = append(services, types.NamespacedName{Namespace: s.Namespace, Name: s.Name})
		}
	}
	if len(untrusted) > 0 {
		e.found(object, "the manager writes it, or cert-manager under certManager.enabled; read that one's log", "the caBundle of %s is empty, unreadable or expired", output.SomeOf(untrusted))
	}
	return services
}

// checkAdmission offers the API server, as a dry run, what only the webhook objects to.
func checkAdmission(e *evaluation) string {
	namespaces, err := e.optedIn()
	if !e.read(err) {
		return ""
	}
	namespaces = slices.DeleteFunc(slices.Clone(namespaces), func(n corev1.Namespace) bool {
		return n.DeletionTimestamp != nil || n.Name == metav1.NamespaceSystem || n.Name == e.Namespace
	})
	if len(namespaces) == 0 {
		return e.probeWithNamespace()
	}
	var obstacle error
	for _, namespace := range namespaces[:min(len(namespaces), mostProbes)] {
		object := "a dry run of a pod in namespace " + namespace.Name
		_, err := e.dryRun(namespace.Name, probePod())
		switch {
		case err == nil:
			e.found(object, reinstall, "it was admitted with a malformed annotation, so the webhook was not asked")
			return ""
		case strings.Contains(err.Error(), `"validate-pods`+webhookSuffix+`" denied`) && apierrors.IsInvalid(err):
			return "the webhook answered " + object
		case strings.Contains(err.Error(), webhookSuffix+`"`):
			e.found(object, e.fixForCall(err.Error()), "%v", err)
			return ""
		}
		obstacle = cmp.Or(obstacle, dryRunObstacle("pods", err))
	}
	e.read(obstacle)
	return ""
}

// probeWithNamespace learns less, as that webhook's failures are ignored.
func (e *evaluation) probeWithNamespace() string {
	const absent = probeName + "-no-such-profile"
	warnings, err := e.dryRun("", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: probeName + "-", Labels: map[string]string{v1alpha1.LabelProfile: absent},
	}})
	if err != nil {
		e.read(dryRunObstacle("namespaces", err))
	} else if !slices.ContainsFunc(warnings, func(text string) bool { return strings.Contains(text, absent) }) {
		e.found("a dry run of a namespace", e.fixForCall(""), "the webhook did not answer, so pods will be refused or go unchecked once a namespace opts in")
	}
	return "the webhook answered a dry run of a namespace"
}

func dryRunObstacle(resource string, err error) error {
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot create resource") {
		return errors.New("you may not create " + resource + ", which a dry run needs")
	}
	return fmt.Errorf("something else stopped the dry run: %w", err)
}

func (e *evaluation) fixForCall(failure string) string {
	const network = "let the API server reach the manager's pods on port 9443, through any firewall and NetworkPolicy"
	switch {
	case strings.Contains(failure, "x509"):
		return "have a new certificate issued: kubectl -n " + e.Namespace + " delete secret stow-manager-tls"
	case strings.Contains(failure, "deadline exceeded"), strings.Contains(failure, "timeout"):
		return network
	case failure == "":
		return "mend any problem above; if there is none, " + network
	}
	return e.lookAt(chart.Manager)
}

// probePod is fit for Pod Security restricted, which comes before webhooks. No Profile admits its annotation.
func probePod() *corev1.Pod {
	amounts := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: probeName + "-", Annotations: map[string]string{v1alpha1.AnnotationDisk: "not a size"}},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{
				Name: "probe", Image: "registry.k8s.io/pause:3.10", Resources: corev1.ResourceRequirements{Limits: amounts},
				SecurityContext: &corev1.SecurityContext{
					RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
			}},
		},
	}
}

func checkPolicies(e *evaluation) string {
	for _, name := range admissionPolicies {
		if policy, err := e.policy(name); e.read(err) && policy == nil {
			e.found("ValidatingAdmissionPolicy "+name, reinstall, "it does not exist")
		}
		object := "ValidatingAdmissionPolicyBinding " + name
		switch binding, err := e.binding(name); {
		case !e.read(err):
		case binding == nil:
			e.found(object, reinstall, "it does not exist, so its policy has no effect")
		case binding.Spec.PolicyName != name || !slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny):
			e.found(object, reinstall, "it does not deny what the policy of its name forbids")
		}
	}
	return fmt.Sprintf("all %d admission policies are bound", len(admissionPolicies))
}
