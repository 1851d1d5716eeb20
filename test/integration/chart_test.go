package integration

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

// everyChartOption takes the branches that the default values do not.
const everyChartOption = `
image: {pullSecrets: [registry]}
pools:
  data: null
  fast: {path: /mnt/fast/, capacity: 2000000000000, minFree: 10Gi, minFreeInodes: 1000, storageClasses: [fast, faster]}
  slow: {path: /mnt/slow, minFree: 0, storageClasses: [slow]}
scheduler:
  extraProfiles:
    - name: kubestow-packed
      diskHeadroom: {onUnknown: Allow}
      pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
manager:
  nodeSelector: {b: b, a: a}
  podAnnotations: {b: b, a: a}
  tolerations: [{operator: Exists}]
agent: {extraArgs: [--v=2], podAnnotations: {a: a}}
failover: {dryRun: true, maxLostNodes: 2}
certManager: {enabled: true}
networkPolicy:
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  webhookFrom: [{ipBlock: {cidr: 192.0.2.0/24}}]
  apiServer: [{ipBlock: {cidr: 192.0.2.1/32}}]
serviceMonitor: {enabled: true, labels: {release: monitoring}}
`

// helmTemplate renders the chart with no cluster. An error includes Helm's message.
func helmTemplate(t *testing.T, values string) (string, error) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	helm := exec.CommandContext(t.Context(), "../../bin/helm", "template", "kubestow", "../../manifests/chart", "--namespace=kubestow-system", "--values=-")
	helm.Env = []string{"KUBECONFIG=" + os.DevNull, "HOME=" + t.TempDir()}
	helm.Stdin, helm.Stdout, helm.Stderr = strings.NewReader(values), &stdout, &stderr
	if err := helm.Run(); err != nil {
		return "", fmt.Errorf("helm template: %w: %s", err, &stderr)
	}
	return stdout.String(), nil
}

func TestChartRendersTheSameEveryTime(t *testing.T) {
	for _, values := range []string{"", everyChartOption} {
		first, err := helmTemplate(t, values)
		must(t, err)
		for range 3 {
			again, err := helmTemplate(t, values)
			must(t, err)
			if diff := cmp.Diff(first, again); diff != "" {
				t.Fatalf("two renderings differ:\n%s", diff)
			}
		}
		// An upgrade would undo whatever the manager wrote to a field that the chart declares.
		for _, field := range []string{"caBundle:", "tls.crt:", "ca.crt:"} {
			if strings.Contains(first, field) {
				t.Errorf("the chart declares %s", field)
			}
		}
	}
}

func TestChartOptionsPassTheAPIServer(t *testing.T) {
	c := sharedCluster(t)
	manifest, err := helmTemplate(t, everyChartOption)
	must(t, err)
	var builtIn []string
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		// The cluster has neither operator, and its webhooks have URLs in place of the Service.
		if !strings.Contains(document, "cert-manager.io/") && !strings.Contains(document, "monitoring.coreos.com/") {
			builtIn = append(builtIn, document)
		}
	}
	apply := c.Command(t.Context(), "kubectl", "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--filename=-")
	apply.Stdin = strings.NewReader(strings.Join(builtIn, "\n---\n"))
	if out, err := apply.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("daemonset.apps/stow-agent")) {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	for values, want := range map[string]string{
		"pools: {data: {capacity: 10GB}}":                                   "/pools/data/capacity",
		"pools: {data: {path: data}}":                                       "/pools/data/path",
		"scheduler: {diskHeadroom: {staleAfter: 1m29s}}":                    "must be at least 90s",
		"image: {repository: 'registry.example/kubestow:v1'}":               "/image/repository",
		"image: {tag: 'v1@sha256'}":                                         "/image/tag",
		"image: {digest: 'sha256:abc'}":                                     "/image/digest",
		"scheduler: {extraProfiles: [{name: a}, {name: a}]}":                `two profiles have the name "a"`,
		"failover: {maxLostNodes: 101%}":                                    "/failover/maxLostNodes",
		"failover: {podsPerMinute: 0}":                                      "/failover/podsPerMinute",
		"failover: {initialBackoff: 0s}":                                    "/failover/initialBackoff",
		"networkPolicy: {metricsFrom: [{}]}":                                "/networkPolicy/metricsFrom/0",
		"pools: {node: null}":                                               "missing property 'node'",
		"scheduler: {diskHeadroom: {onUnkown: Allow}}":                      "onUnkown",
		"pools: {data: {path: /var/lib/kubelet/}}":                          `is already the path of pool "data"`,
		"pools: {data: {storageClasses: [a]}, node: {storageClasses: [a]}}": `"a" is already in another pool`,
	} {
		if _, err := helmTemplate(t, values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", values, err, want)
		}
	}
}

// It goes by the kinds that are served, so a new one fails here until user-roles.yaml lists it.
func TestChartRolesLetEditorsWriteOnlyNamespacedKinds(t *testing.T) {
	c := sharedCluster(t)
	served, err := c.Clientset.Discovery().ServerResourcesForGroupVersion("kubestow.io/v1alpha1")
	must(t, err)
	kinds := slices.DeleteFunc(served.APIResources, func(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") })
	if len(kinds) == 0 {
		t.Fatal("no kind is served")
	}
	for _, role := range []string{"view", "edit", "admin", "kubestow-profile-editor"} {
		user := "holder-of-" + role
		kubectl(t, c, "create", "clusterrolebinding", user, "--clusterrole="+role, "--user="+user)
		t.Cleanup(func() {
			must(t, c.Clientset.RbacV1().ClusterRoleBindings().Delete(context.Background(), user, metav1.DeleteOptions{}))
		})
		for _, kind := range kinds {
			read, write := true, kind.Namespaced && role != "view"
			if role == "kubestow-profile-editor" {
				read, write = kind.Name == "profiles", kind.Name == "profiles"
			}
			for verb, want := range map[string]bool{"list": read, "create": write, "patch": write, "delete": write} {
				eventually(t, func(ctx context.Context) error {
					review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
						User:               user,
						ResourceAttributes: &authorizationv1.ResourceAttributes{Group: "kubestow.io", Resource: kind.Name, Verb: verb},
					}}
					if err := c.Client.Create(ctx, review); err != nil || review.Status.Allowed == want {
						return err
					}
					return fmt.Errorf("%s may %s %s: %t, want %t", role, verb, kind.Name, !want, want)
				})
			}
		}
	}
}

func TestChartDeployRefusesBadImages(t *testing.T) {
	for image, want := range map[string]string{
		"":                               "IMAGE is not set",
		"registry.example:5000/kubestow": "neither a tag nor a digest",
		"kubestow:":                      "'' is not a tag",
		"kubestow:v1,manager.replicas=0": "is not a tag",
		"kubestow@sha256:abc":            "is not a digest",
		"registry.example/KubeStow:v1":   "is not a repository",
		"https://registry.example/a:v1":  "is not a repository",
		"two words:v1":                   "is not a repository",
	} {
		// With true in place of Helm, an image that is let through ends in success.
		out, err := exec.CommandContext(t.Context(), "../../hack/deploy.sh", "true", image).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%q: got %v, %q, want %q", image, err, out, want)
		}
	}
}

func TestChartLifecycle(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, cluster.Options{})
	deploy := func(image string, flags ...string) {
		t.Helper()
		helm := c.Command(t.Context(), "helm")
		// The cluster has no node, so no pod would get ready.
		script := exec.CommandContext(t.Context(), "../../hack/deploy.sh", append([]string{helm.Path, image, "--wait=hookOnly"}, flags...)...)
		script.Env = append(helm.Env, "PATH="+os.Getenv("PATH"))
		if out, err := script.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		got := kubectl(t, c, "get", "deployments,daemonsets", "--namespace", cluster.Namespace, "--output=jsonpath={..image}")
		if diff := cmp.Diff([]string{image, image, image}, strings.Fields(got)); diff != "" {
			t.Errorf("images (-want +got):\n%s", diff)
		}
	}
	namespace, err := c.CreateNamespace(t.Context(), "test", map[string]string{v1alpha1.LabelProfile: "default"})
	must(t, err)
	createPod := func(ctx context.Context) error {
		return c.Client.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "pod-", Annotations: map[string]string{v1alpha1.AnnotationDisk: "1Mi"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
		})
	}
	profile := &v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}
	must(t, c.Client.Create(t.Context(), profile))

	// Helm takes over what the harness created. Its webhooks name the Service.
	kubectl(t, c, "delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "kubestow")
	digest := "@sha256:" + strings.Repeat("0123456789abcdef", 4)
	deploy("registry.example:5000/team/kubestow:1.0"+digest, "--take-ownership", "--force-conflicts", "--set=manager.replicas=3")
	deploy("registry.example:5000/kubestow" + digest)
	deploy("kubestow:123")
	if got := kubectl(t, c, "get", "deployment/stow-manager", "--namespace", cluster.Namespace, "--output=jsonpath={.spec.replicas}"); got != "3" {
		t.Errorf("after two upgrades the manager has %s replicas, want the 3 that were set", got)
	}
	// With the Service there, the API server would dial its cluster IP, which leads off this machine.
	kubectl(t, c, "delete", "service/stow-manager", "--namespace", cluster.Namespace)
	// By the time a controller has acted on the deletion, the API server's own cache has it too.
	kubectl(t, c, "wait", "--for=delete", "endpoints/stow-manager", "--namespace", cluster.Namespace)
	if err := createPod(t.Context()); err == nil || !strings.Contains(err.Error(), `service "stow-manager" not found`) {
		t.Fatalf("with the webhooks but no Service, creating a pod gave %v", err)
	}

	// The manager is still running, and must not put anything back.
	if out, err := c.Command(t.Context(), "helm", "uninstall", "kubestow", "--namespace", cluster.Namespace).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	eventually(t, createPod)
	c.Manager.Stop()
	c.Scheduler.Stop()
	eventually(t, func(ctx context.Context) error {
		left, err := c.Kubectl(ctx, "get", "--all-namespaces", "--output=name",
			"mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings,"+
				"clusterroles,clusterrolebindings,roles,rolebindings,secrets,configmaps,serviceaccounts,services,resourcequotas,poddisruptionbudgets,networkpolicies,deployments,daemonsets")
		if err != nil {
			return err
		}
		if ours := slices.DeleteFunc(strings.Fields(left), func(name string) bool { return !strings.Contains(name, "stow") }); len(ours) > 0 {
			return fmt.Errorf("the uninstall left %v", ours)
		}
		return nil
	})

	// With no flag to force it, a new release adopts the CRDs that were kept.
	deploy("[::1]:5000/kubestow:v2")
	if got := kubectl(t, c, "get", "profile/kept", "--output=jsonpath={.metadata.uid}"); got != string(profile.UID) {
		t.Errorf("the Profile's UID is %s, want %s", got, profile.UID)
	}
}
