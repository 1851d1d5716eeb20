package doctor

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/clitest"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/internal/protocol/version"
)

// chartObjects are the documents of install.yaml but the CRDs, whose plurals it gives apart.
var chartObjects = sync.OnceValues(func() (documents, plurals []string) {
	text, _ := os.ReadFile("../../../manifests/install.yaml")
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		if _, rest, isCRD := strings.Cut(document, "\n    plural: "); isCRD {
			plurals = append(plurals, strings.Fields(rest)[0])
		} else if strings.Contains(document, "\nkind: ") {
			documents = append(documents, document)
		}
	}
	return documents, plurals
})

func servedList(plurals ...string) string {
	return `{"resources": [{"name": "` + strings.Join(plurals, `"}, {"name": "`) + `"}]}`
}

func workloadFields(kind string, c chart.Component, rest string) string {
	return fmt.Sprintf("{kind: %s, metadata: {name: %s}, %s}", kind, c.Workload(), rest)
}

// healthyCluster has the real chart, and so fails the tests if doctor looks for something that the chart lacks.
func healthyCluster(t *testing.T) *clitest.API {
	t.Helper()
	documents, plurals := chartObjects()
	api := clitest.NewAPI(t, NewCommand, documents...)
	const ready = "status: {replicas: 2, updatedReplicas: 2, readyReplicas: 2}"
	api.Put(clitest.Namespace, clitest.Profile("{fencing: {}}"), clitest.Node("a", "True"), clitest.NodeDisk("a", time.Minute),
		"{kind: Node, apiVersion: v1, metadata: {name: windows, labels: {kubernetes.io/os: windows}}}",
		clitest.Lease(chart.Manager, time.Second), clitest.Lease(chart.Scheduler, time.Second),
		workloadFields("Deployment", chart.Manager, ready), workloadFields("Deployment", chart.Scheduler, ready),
		workloadFields("DaemonSet", chart.Agent, "status: {desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 1}"),
		`{kind: EndpointSlice, apiVersion: discovery.k8s.io/v1, metadata: {name: s, namespace: kubestow-system, labels: {kubernetes.io/service-name: stow-manager}}, endpoints: [{}]}`)
	trust(api, time.Until(clitest.Now)+time.Hour)
	api.Documents["/version"], api.Documents["/apis/kubestow.io/v1alpha1"] = `{"gitVersion": "v1.37.2"}`, servedList(plurals...)
	answerDryRuns(api, http.StatusUnprocessableEntity, `admission webhook "validate-pods.kubestow.io" denied the request`)

	before := version.Version
	version.Version = api.Matching("", "deployments", "stow-manager", "", "")[0]["metadata"].(map[string]any)["labels"].(map[string]any)[versionLabel].(string)
	t.Cleanup(func() { version.Version = before })
	return api
}

func answerDryRuns(api *clitest.API, status int, message string) {
	api.Admit = func(w http.ResponseWriter, _ *http.Request) {
		if status == http.StatusCreated {
			w.Header().Set("Warning", fmt.Sprintf("299 - %q", message))
			_, _ = w.Write([]byte("{}"))
		} else {
			clitest.AnswerStatus(w, status, message)
		}
	}
}

func eachWebhook(api *clitest.API, visit func(webhook map[string]any)) {
	for _, o := range api.Objects {
		webhooks, _ := o.Object["webhooks"].([]any)
		for _, webhook := range webhooks {
			visit(webhook.(map[string]any))
		}
	}
}

func trust(api *clitest.API, validity time.Duration) {
	ca, err := peercert.NewAuthority("ca", validity)
	if err != nil {
		api.Fatal(err)
	}
	eachWebhook(api, func(w map[string]any) {
		_ = unstructured.SetNestedField(w, base64.StdEncoding.EncodeToString(ca.Cert), "clientConfig", "caBundle")
	})
}

func TestDoctorKnowsTheChart(t *testing.T) {
	api := healthyCluster(t)
	_, plurals := chartObjects()
	var webhooks, policies []string
	eachWebhook(api, func(w map[string]any) {
		webhooks = append(webhooks, strings.TrimSuffix(w["name"].(string), webhookSuffix))
	})
	for _, o := range api.Objects {
		if o.GetKind() == "ValidatingAdmissionPolicy" {
			policies = append(policies, o.GetName())
		}
	}
	if diff := cmp.Diff([][]string{plurals, webhooks, policies}, [][]string{ourResources, slices.Concat(mutatingWebhooks, validatingWebhooks), admissionPolicies},
		cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("(-chart +doctor):\n%s", diff)
	}
	for file, want := range map[string]string{
		"../../../go.mod":                     fmt.Sprintf("k8s.io/kubernetes v1.%d.", builtOnKubernetes),
		"../../../manifests/chart/Chart.yaml": fmt.Sprintf(`kubeVersion: ">=1.%d.`, oldestKubernetes),
	} {
		if text, err := os.ReadFile(file); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q (%v); update doctor's range of versions", file, want, err)
		}
	}
}

func TestDoctorOutput(t *testing.T) {
	api := healthyCluster(t)
	if out, status := api.Stow("doctor -n shop"); status != 0 || strings.Count(out, " ok ") != len(checks) {
		t.Errorf("exit status %d for a healthy cluster:\n%s", status, out)
	}
	api.Put(clitest.Node("b", "True"), clitest.Node("c", "True"), "{kind: NodeDisk, metadata: {name: a}, status: {problems: [{pool: data, message: \"denied\\e[2J\"}]}}")
	api.Refuse(http.StatusForbidden, "create pods")
	api.Want("doctor --skip versions,webhooks,policies", 2, `
CHECK       RESULT       DETAIL
api         ok           all 6 kinds are served
manager     ok           2 of 2 pods ready, and the lease is fresh
scheduler   ok           2 of 2 pods ready, and the lease is fresh
agents      ok           1 of 1 pods ready
versions    skipped
webhooks    skipped
admission   not checked  you may not create pods, which a dry run needs
policies    skipped
disks       PROBLEM      3 problems, below
namespaces  ok           1 namespace opted in, and no Profile is missing
profiles    ok           1 Profile, and nothing named is missing
imports     ok           0 Imports, and none is stalled or stuck
datasets    ok           0 Datasets, and none is stalled, stuck or damaged
syncs       ok           0 Syncs, and none is stalled or stuck
pods        ok           none is stuck behind KubeStow's gates or without a scheduler
holds       ok           0 selected pods with volumes, and no hold is missing
piraeus     ok           no Piraeus HA controller runs
snapshots   ok           no Sync asks for snapshots

disks
  Node a: pool data: denied?[2J
    fix: mend the directory on the node, or the pool's path in the chart
  Node b: it has no disk report
  Node c: it has no disk report
    fix: look at its agent: kubectl -n kubestow-system get pods -l app.kubernetes.io/component=agent -o wide
failed: 3 problems in disks; not checked: admission
`)
	if out, status := api.Stow("doctor --skip disks"); status != 1 || !strings.HasSuffix(out, "\nerror: no problem was found; not checked: admission\n") {
		t.Errorf("exit status %d for an incomplete check:\n%s", status, out)
	}
	api.Want("doctor --skip disk", 1, `error: --skip names no check "disk"; the checks are `+strings.Join(checkNames(), ", ")+"\n")
}

// complaints has a line for each problem and for each reason why a check is incomplete.
func complaints(api *clitest.API) (lines []string) {
	text, _ := api.Stow("doctor -o json")
	var results []struct {
		Check, Status string
		Problems      []struct{ Object, Message, Fix string }
		NotChecked    []string
	}
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&results); err != nil {
		api.Fatalf("%v in %s", err, text)
	}
	for _, r := range results {
		if (r.Status == "OK") != (len(r.Problems)+len(r.NotChecked) == 0) {
			api.Errorf("wrong status: %+v", r)
		}
		for _, p := range r.Problems {
			if lines = append(lines, r.Check+": "+p.Object+": "+p.Message); p.Fix == "" {
				api.Errorf("no fix: %+v", p)
			}
		}
		for _, why := range r.NotChecked {
			lines = append(lines, r.Check+"? "+why)
		}
	}
	return lines
}

func TestDoctorFinds(t *testing.T) {
	put := func(objects ...string) func(*clitest.API) { return func(api *clitest.API) { api.Put(objects...) } }
	const (
		piraeus = `{kind: Pod, apiVersion: v1, metadata: {name: ha, namespace: piraeus}, spec: {nodeName: a, containers: [{image: "piraeus-ha-controller:v1"}]}}`
		linstor = "spec: {nodeName: a, " + clitest.Hold + ", volumes: [{name: v, csi: {driver: linstor.csi.linbit.com}}]}"
	)
	for name, tc := range map[string]struct {
		harm func(*clitest.API)
		want string
	}{
		"a kind": {func(api *clitest.API) { api.Documents["/apis/kubestow.io/v1alpha1"] = servedList(ourResources[1:]...) },
			"api: CustomResourceDefinition datasets.kubestow.io: it is not served"},
		"the group": {func(api *clitest.API) { delete(api.Documents, "/apis/kubestow.io/v1alpha1") }, "api: kubestow.io/v1alpha1: it is not served, so KubeStow is not installed here"},
		"pods that cannot be made": {put(workloadFields("Deployment", chart.Manager, `status: {readyReplicas: 1, conditions: [{type: ReplicaFailure, status: "True", message: quota}]}`)),
			"manager: Deployment kubestow-system/stow-manager: 1 of 2 pods ready: quota"},
		"no replicas": {put(workloadFields("Deployment", chart.Scheduler, "spec: {replicas: 0}")), "scheduler: Deployment kubestow-system/stow-scheduler: it is scaled to zero"},
		"a lapsed lease": {put(clitest.Lease(chart.Scheduler, time.Minute)),
			"scheduler: Deployment kubestow-system/stow-scheduler: no scheduler is at work: the Lease kubestow-scheduler was last renewed 60s ago"},
		"a leader with a slow clock": {put(clitest.Lease(chart.Manager, time.Hour), `{kind: Lease, metadata: {name: kubestow-manager, managedFields: [{time: `+clitest.Ago(0)+`, fieldsV1: {"f:renewTime": {}}}]}}`), ""},
		"agents that are refused": {put(workloadFields("DaemonSet", chart.Agent, "status: {desiredNumberScheduled: 3}")),
			"agents: DaemonSet kubestow-system/stow-agent: only 1 of 3 pods were created"},
		"a rollout":           {put(workloadFields("DaemonSet", chart.Agent, "status: {updatedNumberScheduled: 0}")), "versions: stow-agent: it still has 1 pod of an earlier revision"},
		"an old plugin":       {func(*clitest.API) { version.Version = "v0.0.9" }, "versions: kubectl-stow: it is v0.0.9, and the chart is CHART"},
		"an unstamped plugin": {func(*clitest.API) { version.Version = "unknown" }, `versions? the plugin's version "unknown" cannot be compared with the chart's "CHART"`},
		"an old Kubernetes": {func(api *clitest.API) { api.Documents["/version"] = `{"gitVersion": "v1.30.1-eks-1"}` },
			fmt.Sprintf("versions: Kubernetes v1.30.1-eks-1: it serves the API of 1.30, and this KubeStow is for 1.%d to 1.%d", oldestKubernetes, builtOnKubernetes+1)},
		"an emulated old Kubernetes": {func(api *clitest.API) {
			api.Documents["/version"] = `{"gitVersion": "v1.35.1", "emulationMajor": "1", "emulationMinor": "33"}`
		}, fmt.Sprintf("versions: Kubernetes v1.35.1: it serves the API of 1.33, and this KubeStow is for 1.%d to 1.%d", oldestKubernetes, builtOnKubernetes+1)},
		"device taints that the scheduler cannot read": {func(api *clitest.API) {
			api.Documents["/apis/resource.k8s.io/v1beta2"] = servedList("devicetaintrules")
		},
			"versions: Kubernetes v1.37.2: it serves DeviceTaintRules as v1beta2, and stow-scheduler reads only v1, so it may give pods tainted devices"},
		"device taints that it can": {func(api *clitest.API) {
			api.Documents["/apis/resource.k8s.io/v1"], api.Documents["/apis/resource.k8s.io/v1beta2"] = servedList("devicetaintrules"), servedList("devicetaintrules")
		}, ""},
		"no configuration": {func(api *clitest.API) { api.Remove("MutatingWebhookConfiguration", "kubestow") },
			"webhooks: MutatingWebhookConfiguration kubestow: it is missing or empty, so new pods escape their Profile"},
		"an expired CA": {func(api *clitest.API) {
			api.Remove("ValidatingWebhookConfiguration", "kubestow")
			trust(api, time.Until(clitest.Now)-time.Hour)
		},
			"webhooks: MutatingWebhookConfiguration kubestow: the caBundle of mutate-pods, inject-sidecars, mutate-if-up is empty, unreadable or expired\n" +
				"webhooks: ValidatingWebhookConfiguration kubestow: it is missing or empty, so new pods escape their Profile"},
		"no endpoint": {put("{kind: EndpointSlice, metadata: {name: s}, endpoints: [{conditions: {ready: false}}]}"),
			"webhooks: Service kubestow-system/stow-manager: it has no ready endpoint, so new pods that need KubeStow are refused in namespaces that opted in"},
		"a webhook out of reach": {func(api *clitest.API) {
			answerDryRuns(api, 500, `failed calling webhook "mutate-pods.kubestow.io": x509`)
		},
			`admission: a dry run of a pod in namespace shop: failed calling webhook "mutate-pods.kubestow.io": x509`},
		"a webhook that is not asked": {func(api *clitest.API) { answerDryRuns(api, 201, "") },
			"admission: a dry run of a pod in namespace shop: it was admitted with a malformed annotation, so the webhook was not asked"},
		"another webhook": {func(api *clitest.API) { answerDryRuns(api, 400, "images must be signed") }, "admission? something else stopped the dry run: images must be signed"},
		"no namespace, and an answer": {func(api *clitest.API) {
			api.Remove("Namespace", "shop")
			answerDryRuns(api, 201, "no kubectl-stow-doctor-no-such-profile")
		}, ""},
		"no namespace, and silence": {func(api *clitest.API) { api.Remove("Namespace", "shop"); answerDryRuns(api, 201, "") },
			"admission: a dry run of a namespace: the webhook did not answer, so pods will be refused or go unchecked once a namespace opts in"},
		"a binding that only warns": {put("{kind: ValidatingAdmissionPolicyBinding, metadata: {name: stow-agent}, spec: {validationActions: [Warn]}}"),
			"policies: ValidatingAdmissionPolicyBinding stow-agent: it does not deny what the policy of its name forbids"},
		"a lost node":          {put(clitest.Node("a", "Unknown"), clitest.NodeDisk("a", time.Hour)), "disks: Node a: it is unreachable, and its disk report is 60m old"},
		"a missing Profile":    {func(api *clitest.API) { api.Remove("Profile", "production") }, `namespaces: Namespace shop: its Profile "production" does not exist, so its new pods are refused`},
		"the built-in Profile": {put("{kind: Namespace, metadata: {name: shop, labels: {kubestow.io/profile: default}}}"), ""},
		"what a Profile names": {put(clitest.Profile("{scheduling: {schedulerName: x}, mover: {priorityClassName: low}, fencing: {fenced: [{driver: d, storageClasses: [none, other]}, {driver: e}]}}"),
			"{kind: StorageClass, apiVersion: storage.k8s.io/v1, metadata: {name: other}, provisioner: e}",
			"{kind: CSINode, apiVersion: storage.k8s.io/v1, metadata: {name: a}, spec: {drivers: [{name: e}]}}"),
			"profiles: Profile production: it sends pods to the scheduler x, which KubeStow's does not answer to\n" +
				"profiles: Profile production: the PriorityClass low of spec.mover does not exist, so pods go without it\n" +
				"profiles: Profile production: the CSI driver d has no CSIDriver object, and no node has registered it\n" +
				"profiles: Profile production: the storage class none does not exist\nprofiles: Profile production: the storage class other is of e, not of d"},
		"stuck pods": {put(clitest.Object("Pod", "gated", "", "spec: {"+clitest.FencingGate+"}"), clitest.Object("Pod", "forgotten", "", "spec: {"+clitest.ImportGate+"}"),
			clitest.Object("Pod", "queued", "", "spec: {schedulingGates: [{name: queue}]}"), clitest.Object("Pod", "unseen", "", "spec: {schedulerName: x}"),
			clitest.Object("Pod", "young", "", "spec: {"+clitest.FencingGate+"}"), clitest.Object("Pod", "young", "creationTimestamp: "+clitest.Ago(time.Minute), ""),
			"{kind: Pod, apiVersion: v1, metadata: {name: foreign, namespace: other}, spec: {schedulerName: x}}"),
			"pods: Pod shop/gated: it is 10m old, and is still behind the gate kubestow.io/fencing\n" +
				"pods: Pod shop/forgotten: it is 10m old, and is still behind the gate kubestow.io/import, though no Import is unfinished\n" +
				"pods: Pod shop/unseen: it is 10m old, and the scheduler x has not answered"},
		"a long Import": {put(clitest.Object("Pod", "p", "", "spec: {"+clitest.ImportGate+", "+clitest.OnClaim+"}"), clitest.ImportAt(5), clitest.Object("Import", "debian", "", "spec: {target: {claimName: disk}}")), ""},
		"an Import that gave up": {put(clitest.Object("Pod", "p", "", "spec: {"+clitest.ImportGate+", "+clitest.OnClaim+"}"), clitest.Object("Import", "i", "", "spec: {target: {claimName: disk}}, status: {"+clitest.NotReady("Stalled", "R", "404")+"}")),
			"imports: Import shop/i: it is stalled, for the reason R: 404\npods: Pod shop/p: it is 10m old, and waits for Import i, which is blocked: 404"},
		"no hold": {put(clitest.Object("Pod", "p", clitest.Selected, "spec: {nodeName: a, "+clitest.OnShare+"}"), clitest.Object("Pod", "q", clitest.Selected, "spec: {nodeName: a, "+clitest.OnShare+", "+clitest.Hold+"}")),
			"holds: Pod shop/p: it is Unfenced but has no hold, so a lost node could leave two writers of share (nfs, which nothing fences)"},
		"claims that may not be read": {func(api *clitest.API) {
			api.Put(clitest.Object("Pod", "p", clitest.Selected, "spec: {nodeName: a, "+clitest.OnClaim+"}"), clitest.Object("PersistentVolumeClaim", "disk", "", "spec: {volumeName: v}"))
			api.Refuse(403, "persistentvolumes")
		}, "holds? you may not list persistentvolumes"},
		"Piraeus": {put(piraeus, clitest.Object("Pod", "db", clitest.Selected+", ownerReferences: [{}]", linstor)),
			"piraeus: the Piraeus HA controller in piraeus: it fails pods over whatever their verdict, among them shop/db"},
		"Piraeus, told to keep off": {put(piraeus, clitest.Object("Pod", "db", clitest.Selected+`, ownerReferences: [{}], annotations: {drbd.linbit.com/ignore-fail-over: ""}`, linstor)), ""},
		"Piraeus alone":             {put(piraeus, clitest.Profile("{fencing: null}")), ""},
		"no snapshot API":           {put(clitest.Object("Sync", "s", "", "spec: {snapshots: {}}")), "snapshots: Sync shop/s: it asks for snapshots, but snapshot.storage.k8s.io/v1 is not served"},
		"the snapshot API": {func(api *clitest.API) {
			api.Put(clitest.Object("Sync", "s", "", "spec: {snapshots: {}}"))
			api.Documents["/apis/"+snapshotAPI] = servedList("volumesnapshots")
		}, ""},
		"a namespace that is only assumed": {func(api *clitest.API) {
			api.Remove("DaemonSet", "stow-agent")
			api.Refuse(403, "clusterrolebindings")
		},
			"agents? you may not get clusterrolebindings\nversions? you may not get clusterrolebindings\ndisks? you may not get clusterrolebindings"},
	} {
		t.Run(name, func(t *testing.T) {
			api := healthyCluster(t)
			want := strings.ReplaceAll(tc.want, "CHART", version.Version)
			tc.harm(api)
			if diff := cmp.Diff(want, strings.Join(complaints(api), "\n")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestDoctorsFixesLoseNothing(t *testing.T) {
	api := healthyCluster(t)
	api.Put(clitest.Object("Pod", "bare", clitest.Selected, "spec: {nodeName: a, "+clitest.OnShare+"}"),
		"{kind: Namespace, apiVersion: v1, metadata: {name: billing, labels: {kubestow.io/profile: gone}}}",
		"{kind: Namespace, apiVersion: v1, metadata: {name: kube-system, labels: {kubestow.io/profile: production}}}",
		"{kind: Pod, apiVersion: v1, metadata: {name: exempt, namespace: kube-system, "+clitest.Selected+"}, spec: {nodeName: a, "+clitest.OnShare+"}}")
	got, _ := api.Stow("doctor")
	for _, want := range []string{"fix: nothing would replace the pod", "fix: move the workload to another namespace", "a Profile without the same fencing lets gated pods start"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestDoctorCallsNothingUnreadOKOrMissing(t *testing.T) {
	for _, resource := range strings.Fields(`deployments daemonsets leases mutatingwebhookconfigurations validatingwebhookconfigurations endpointslices
		validatingadmissionpolicies validatingadmissionpolicybindings nodes nodedisks namespaces profiles pods imports datasets syncs`) {
		for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
			api := healthyCluster(t)
			api.Refuse(status, resource)
			if out, got := api.Stow("doctor"); got != output.StatusError || !strings.Contains(out, "not checked  ") {
				t.Errorf("%d for %s: exit status %d:\n%s", status, resource, got, out)
			}
		}
	}
}
