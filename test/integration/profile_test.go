package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

func fromYAML[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	must(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

// rawProfile can hold what the Go types could not.
func rawProfile(t *testing.T, name, spec string) *unstructured.Unstructured {
	t.Helper()
	p := &unstructured.Unstructured{Object: map[string]any{"spec": *fromYAML[any](t, spec)}}
	p.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Profile"))
	p.SetName(name)
	return p
}

func createUntilTestEnds(t *testing.T, c *cluster.Cluster, object client.Object) {
	t.Helper()
	must(t, c.Client.Create(t.Context(), object))
	t.Cleanup(func() { must(t, client.IgnoreNotFound(c.Client.Delete(context.Background(), object))) })
}

// namespaceUnder makes a Profile, and a namespace that uses it.
func namespaceUnder(t *testing.T, c *cluster.Cluster, name, spec string) string {
	t.Helper()
	createUntilTestEnds(t, c, rawProfile(t, name, spec))
	return newNamespace(t, c, name)
}

// admitted returns a pod as the API server would store it, less what differs each time.
func admitted(t *testing.T, c *cluster.Cluster, namespace string, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pod = pod.DeepCopy()
	pod.Namespace, pod.Name, pod.Spec.AutomountServiceAccountToken = namespace, "pod", new(false)
	must(t, c.Client.Create(t.Context(), pod, client.DryRunAll))
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
}

func TestProfileShapesPeers(t *testing.T) {
	c := sharedCluster(t)
	createUntilTestEnds(t, c, fromYAML[schedulingv1.PriorityClass](t, `{metadata: {name: profile-movers}, value: 1000, preemptionPolicy: Never}`))
	listed, outside := namespaceUnder(t, c, "peers", peerProfile), newNamespace(t, c, "")
	unlisted := namespaceUnder(t, c, "no-peers", strings.Replace(peerProfile, "VolSync, CDI, Velero", "", 1))

	for name, fixture := range peerFixtures() {
		t.Run(name, func(t *testing.T) {
			pod := fromYAML[corev1.Pod](t, fixture.pod)
			stock := admitted(t, c, outside, pod)
			stockJSON, err := json.Marshal(stock)
			must(t, err)
			changes, err := yaml.YAMLToJSON([]byte(fixture.changes))
			must(t, err)
			wantJSON, err := strategicpatch.StrategicMergePatch(stockJSON, changes, corev1.Pod{})
			must(t, err)
			want := fromYAML[corev1.Pod](t, string(wantJSON))

			got := admitted(t, c, listed, pod)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			const patches = `kubestow_admissions_total{reason="ProfileApplied",result="patched",webhook="mutate-pods"}`
			before := metricSample(t, c.Manager, patches)
			if diff := cmp.Diff(got, admitted(t, c, listed, got)); diff != "" || metricSample(t, c.Manager, patches) != before {
				t.Errorf("admitted again, it was patched:\n%s", diff)
			}
			if diff := cmp.Diff(stock, admitted(t, c, unlisted, pod)); diff != "" && pod.Labels[v1alpha1.LabelRole] == "" {
				t.Errorf("with its peer not listed, it changed:\n%s", diff)
			}
		})
	}
}

func TestProfileOutranksClusterDefaults(t *testing.T) {
	c := sharedCluster(t)
	createUntilTestEnds(t, c, fromYAML[schedulingv1.PriorityClass](t, `{metadata: {name: profile-usual}, value: 0, globalDefault: true}`))
	createUntilTestEnds(t, c, fromYAML[schedulingv1.PriorityClass](t, `{metadata: {name: profile-high}, value: 7}`))
	namespace := namespaceUnder(t, c, "defaults", `mover: {priorityClassName: profile-high,
  resources: {requests: {cpu: 2, memory: 512Mi, ephemeral-storage: 5Gi}, limits: {memory: 1Gi, ephemeral-storage: 5Gi}}}`)
	pod := fromYAML[corev1.Pod](t, `{metadata: {labels: {kubestow.io/role: mover}}, spec: {containers: [{name: c, image: copy}]}}`)

	budgeted := pod.DeepCopy()
	budgeted.Spec.Resources = fromYAML[corev1.ResourceRequirements](t, `limits: {cpu: 1, memory: 100Mi}`)
	want := fromYAML[corev1.ResourceRequirements](t, `{requests: {ephemeral-storage: 5Gi}, limits: {ephemeral-storage: 5Gi}}`)
	if diff := cmp.Diff(*want, admitted(t, c, namespace, budgeted).Spec.Containers[0].Resources); diff != "" {
		t.Errorf("with pod-level resources (-want +got):\n%s", diff)
	}

	limits := fromYAML[corev1.LimitRange](t, `{metadata: {name: limits}, spec: {limits: [{type: Container,
  default: {cpu: 1, memory: 256Mi}, defaultRequest: {cpu: 10m, memory: 64Mi}, max: {ephemeral-storage: 1Gi}}]}}`)
	limits.Namespace = namespace
	must(t, c.Client.Create(t.Context(), limits))
	want = fromYAML[corev1.ResourceRequirements](t,
		`{requests: {cpu: 1, memory: 512Mi, ephemeral-storage: 1Gi}, limits: {cpu: 1, memory: 1Gi, ephemeral-storage: 1Gi}}`)
	eventually(t, func(context.Context) error {
		got := admitted(t, c, namespace, pod).Spec
		if diff := cmp.Diff(*want, got.Containers[0].Resources); diff != "" || got.PriorityClassName != "profile-high" || *got.Priority != 7 {
			return fmt.Errorf("class %q, priority %d, resources (-want +got):\n%s", got.PriorityClassName, *got.Priority, diff)
		}
		return nil
	})
}

func TestProfileSchemaRefusesTypos(t *testing.T) {
	c := sharedCluster(t)
	stopComponent(t, c.Manager)
	for settings, want := range map[string]string{
		`imagePullPolicy: always`:                                                        `"IfNotPresent"`,
		`priorityClassName: Data Movers`:                                                 "priorityClassName",
		`resources: {requests: {memory: 128MB}}`:                                         "such as 128Mi",
		`resources: {requests: {memory: 128m}}`:                                          "such as 128Mi",
		`resources: {limits: {ephemeral-storage: -1}}`:                                   "such as 128Mi",
		`resources: {requests: {cpu: 1Gi}}`:                                              "number of cores",
		`resources: {requests: {cpu: "1e99"}, limits: {cpu: 1}}`:                         "number of cores",
		`resources: {requests: {cpu: 2}, limits: {cpu: 1500m}}`:                          "requests.cpu must not be more than limits.cpu",
		`resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}`:                     "requests.memory must not be more",
		`resources: {requests: {ephemeral-storage: 1k}, limits: {ephemeral-storage: 9}}`: "requests.ephemeral-storage must not be more",
		`tolerations: [{value: x}]`:                                                      "operator must be Exists",
		`tolerations: [{key: a, operator: Exists, value: x}]`:                            "value must be empty",
		`tolerations: [{key: a, tolerationSeconds: 5}]`:                                  "effect must be NoExecute",
		`tolerations: [{key: "a=b"}]`:                                                    "must be a taint key",
		`tolerations: [{key: a, value: "x y"}]`:                                          "tolerations[0].value",
		`tolerations: [{key: a, effect: noschedule}]`:                                    `"NoSchedule"`,
		`tolerations: [{key: a, operator: In}]`:                                          `"Exists"`,
		`nodeSelector: {a/b/c: x}`:                                                       "must be a label key",
		`nodeSelector: {disk: "ssd,hdd"}`:                                                "nodeSelector.disk",
		`bandwidthLimit: 100MB/s`:                                                        "such as 100Mi",
		`bandwidthLimit: 0Mi`:                                                            "above zero",
		`env: [{name: "A=b"}]`:                                                           "env[0].name",
		`env: [{name: A}, {name: A}]`:                                                    "Duplicate value",
		`env: [{name: A, value: "a\0"}]`:                                                 "env[0].value",
		`env: [{name: A, valueFrom: {}}]`:                                                "exactly one of",
		`env: [{name: A, value: x, valueFrom: {secretKeyRef: {name: s, key: k}}}]`:       "not both",
		`env: [{name: A, valueFrom: {configMapKeyRef: {name: s, key: ..k}}}]`:            "configMapKeyRef.key",
		`env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.node}}}]`:                `"spec.nodeName"`,
	} {
		for _, role := range []string{"mover", "importer"} {
			wantInvalid(t, c.Client.Create(t.Context(), rawProfile(t, "typo", role+": {"+settings+"}"), client.DryRunAll), "spec."+role, want)
		}
	}
	for settings, want := range map[string]string{
		`retry: {initialBackoff: 1d}`:                 "such as 10s",
		`retry: {maxBackoff: 0s}`:                     "at least 100ms",
		`retry: {initialBackoff: 2m, maxBackoff: 1m}`: "must not be more than maxBackoff",
		`maxDatasetStorage: 10TB`:                     "such as 500Gi",
		`allowedSources: []`:                          "at least 1",
		`allowedSources: [images.example]`:            "must be a URL",
		`allowedSources: ["https://*.example/"]`:      "must be a URL",
		`allowedSources: ["https://me@a.example/"]`:   "must be a URL",
		`allowedSources: ["https://a.example/?q"]`:    "must be a URL",
		`allowedSources: ["s3://bucket/a/../b"]`:      "must be a URL",
	} {
		wantInvalid(t, c.Client.Create(t.Context(), rawProfile(t, "typo", "importer: {"+settings+"}"), client.DryRunAll), "spec.importer", want)
	}
	must(t, c.Client.Create(t.Context(), rawProfile(t, "fine", `importer: {retry: {initialBackoff: 1s, maxBackoff: 1s}, bandwidthLimit: 1024,
  allowedSources: ["http://127.0.0.1:8080", "http://[::1]/a%20b/", "gs://bucket"]}`), client.DryRunAll))
	wantInvalid(t, c.Client.Create(t.Context(), rawProfile(t, "typo", `peers: [volsync]`), client.DryRunAll), `"VolSync"`)
	wantInvalid(t, c.Client.Create(t.Context(), rawProfile(t, strings.Repeat("a", 64), `{}`), client.DryRunAll), "at most 63 characters")

	// All that only gets a warning is admitted with the manager down.
	namespace := namespaceUnder(t, c, "spellings", `mover: {tolerations: [{operator: Exists}, {key: a, operator: "", effect: ""}], nodeSelector: {a: ""},
  resources: {requests: {cpu: "0.5", memory: 1024, ephemeral-storage: 1.5Gi}, limits: {cpu: 1, memory: 1Ki}}}`)
	kubectl(t, c, "create", "deployment", "web", "--image=pause", "--namespace", namespace, "--dry-run=server")
	kubectl(t, c, "apply", "--filename=manifests/examples/profile.yaml", "--dry-run=server")
}

// wantWarnings runs kubectl, which must succeed, and checks all of the warnings that it prints.
func wantWarnings(t *testing.T, c *cluster.Cluster, stdin, args string, want ...string) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := c.Command(t.Context(), "kubectl", strings.Fields(args)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("kubectl %s: %v\n%s", args, err, &stderr)
	}
	got := strings.FieldsFunc(stderr.String(), func(r rune) bool { return r == '\n' })
	ok := len(got) == len(want)
	for i := 0; ok && i < len(got); i++ {
		ok = strings.HasPrefix(got[i], "Warning: "+want[i])
	}
	if !ok {
		t.Errorf("kubectl %s printed\n%swant warnings that start\n%s", args, &stderr, strings.Join(want, "\n"))
	}
}

func TestProfileWarnsOfWorkloads(t *testing.T) {
	c := sharedCluster(t)
	enforced := namespaceUnder(t, c, "workloads", `scheduling: {maxDiskPerPod: 1Gi}`)
	warned := namespaceUnder(t, c, "workloads-warn", `{mode: Warn, scheduling: {maxDiskPerPod: 1Gi}}`)
	workloads := func(metadata string) (manifest string) {
		template := func(restart string) string {
			return fmt.Sprintf("template: {metadata: {labels: {app: a}, annotations: {%s}}, spec: {restartPolicy: %s, containers: [{name: c, image: pause}]}}", metadata, restart)
		}
		for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
			manifest += fmt.Sprintf("---\napiVersion: apps/v1\nkind: %s\nmetadata: {name: a}\nspec: {selector: {matchLabels: {app: a}}, %s}\n", kind, template("Always"))
		}
		return manifest + "---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: a}\nspec: {" + template("Never") + "}\n" +
			"---\napiVersion: batch/v1\nkind: CronJob\nmetadata: {name: a}\nspec: {schedule: '@daily', jobTemplate: {spec: {" + template("Never") + "}}}\n"
	}
	const apply = "apply --dry-run=server --filename=- --namespace="
	wantWarnings(t, c, workloads("kubestow.io/disk: 1Gi"), apply+enforced)
	wantWarnings(t, c, workloads("kubestow.io/disk: 2Gi"), apply+warned,
		"spec.template.metadata.annotations[kubestow.io/disk]: asks for 2Gi",
		"spec.jobTemplate.spec.template.metadata.annotations[kubestow.io/disk]: asks for 2Gi")

	// kubectl prints a warning only once, so each kind gets a run of its own.
	for manifest := range strings.SplitSeq(strings.TrimPrefix(workloads("kubestow.io/disk: 2Gi, kubestow.io/dsik: x"), "---\n"), "---\n") {
		refused := "pods will be refused: spec.template.metadata.annotations"
		if strings.Contains(manifest, "CronJob") {
			refused = "pods will be refused: spec.jobTemplate.spec.template.metadata.annotations"
		}
		wantWarnings(t, c, manifest, apply+enforced, refused+"[kubestow.io/dsik]: Forbidden", refused+`[kubestow.io/disk]: Invalid value: "2Gi"`)
	}

	kubectl(t, c, "create", "deployment", "web", "--image=pause", "--replicas=0", "--namespace", enforced)
	wantWarnings(t, c, "", `patch deployment web --patch={"spec":{"template":{"metadata":{"labels":{"kubestow.io/role":"movr"}}}}} --namespace=`+enforced,
		`pods will be refused: spec.template.metadata.labels[kubestow.io/role]: Invalid value: "movr"`)
	wantWarnings(t, c, "", "annotate deployment web note=x --namespace="+enforced)
}

func TestProfileWarnsOfWhatIsMissing(t *testing.T) {
	c := sharedCluster(t)
	namespace := newNamespace(t, c, "")
	wantWarnings(t, c, "", "label namespace "+namespace+" kubestow.io/profile=later", `metadata.labels[kubestow.io/profile]: the Profile "later" does not exist`)
	wantWarnings(t, c, "", "label namespace "+namespace+" team=a")
	wantWarnings(t, c, "apiVersion: v1\nkind: Namespace\nmetadata: {name: blank, labels: {kubestow.io/profile: ''}}", "create --dry-run=server --filename=-",
		`metadata.labels[kubestow.io/profile]: the Profile "" does not exist`)

	const manifest = "apiVersion: kubestow.io/v1alpha1\nkind: Profile\nmetadata: {name: later}\nspec: {importer: {priorityClassName: absent}, scheduling: {schedulerName: %s}}"
	const noClass = `spec.importer.priorityClassName: the PriorityClass "absent" does not exist`
	wantWarnings(t, c, fmt.Sprintf(manifest, "kubestwo"), "create --dry-run=server --filename=-", `spec.scheduling.schedulerName: pods routed to "kubestwo"`, noClass)
	wantInvalid(t, c.Client.Create(t.Context(), gatedPod(namespace, nil)), "does not exist")
	wantWarnings(t, c, fmt.Sprintf(manifest, "kubestow"), "create --filename=-", noClass)

	inUse := `Profile "later" is in use; until it is back or their label kubestow.io/profile changes, new pods will be refused in: ` + namespace
	wantWarnings(t, c, "", "delete profile later --dry-run=server", inUse)
	wantWarnings(t, c, "", "run importer --image=pause --labels=kubestow.io/role=importer --dry-run=server --namespace="+namespace,
		`spec.priorityClassName: was not set, as Profile "later" names the PriorityClass "absent"`)
	wantWarnings(t, c, "", "delete profile later", inUse)

	createUntilTestEnds(t, c, rawProfile(t, "unused", `{}`))
	wantWarnings(t, c, "", "label --overwrite --dry-run=server namespace "+namespace+" kubestow.io/profile=unused")
	wantWarnings(t, c, "", "delete profile unused")
}

func TestProfileAppliesToEdits(t *testing.T) {
	c := sharedCluster(t)
	namespace := namespaceUnder(t, c, "edits", `scheduling: {maxDiskPerPod: 1Gi}`)
	pod := standInPod(namespace, "running")
	pod.Annotations, pod.Finalizers = annotatedDisk("1Mi"), []string{"local-cluster.test/hold"}
	runStandInPod(t, c, pod)

	raise := mergePatchOf(`{"metadata":{"annotations":{"kubestow.io/disk":"2Gi"}}}`)
	wantInvalid(t, c.Client.Patch(t.Context(), pod, raise), "allows a pod 1Gi")
	wantInvalid(t, c.Client.Status().Patch(t.Context(), pod, raise), "allows a pod 1Gi")
	wantWarnings(t, c, "", "label pod running kubestow.io/role=mover --namespace="+namespace, "metadata.labels[kubestow.io/role]: changes nothing on an existing pod")

	kubectl(t, c, "delete", "profile", "edits")
	must(t, c.Client.Delete(t.Context(), pod))
	must(t, c.Client.Patch(t.Context(), pod, mergePatchOf(`{"metadata":{"finalizers":null}}`)))
	awaitRemoval(t, c, pod)
}

// A GitOps tool would otherwise see drift, and fight us for the field.
func TestProfileChangesNoDeclaredField(t *testing.T) {
	c := sharedCluster(t)
	namespace := namespaceUnder(t, c, "declared", `{peers: [VolSync], mover: {imagePullPolicy: IfNotPresent, env: [{name: A, value: b}]}}`)
	const manifest = `
apiVersion: batch/v1
kind: Job
metadata: {name: mover}
spec:
  template:
    metadata: {labels: {app.kubernetes.io/created-by: volsync}}
    spec:
      restartPolicy: Never
      containers: [{name: restic, image: volsync, imagePullPolicy: Always, env: [{name: B, value: c}]}]`
	template := func() string {
		wantWarnings(t, c, manifest, "apply --server-side --filename=- --namespace="+namespace)
		return kubectl(t, c, "get", "job/mover", "--namespace", namespace, "--output=jsonpath={.metadata.generation} {..imagePullPolicy} {..env[*].name} {..schedulerName}")
	}
	first := template()
	eventually(t, func(ctx context.Context) error {
		got, err := c.Kubectl(ctx, "get", "pods", "--namespace", namespace, "--output=jsonpath={..imagePullPolicy} {..env[*].name} {..phase}")
		if want := "IfNotPresent A B Running"; err == nil && got != want {
			return fmt.Errorf("the Job's pod has %q, want %q", got, want)
		}
		return err
	})
	if want, again := "1 Always B default-scheduler", template(); first != want || again != want {
		t.Errorf("the Job had %q and then %q, want %q", first, again, want)
	}
}
