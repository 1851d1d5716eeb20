package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/test/origin"
)

const (
	admissionFenced = `fenced: [{driver: admission.test}]`
	fencedVolume    = `{name: db, csi: {driver: admission.test}}`
	writtenShare    = `{name: share, nfs: {server: files.example, path: /admission}}`
)

// failoverPod is the members of a pod, or of a template, that the default selector selects.
func failoverPod(volumes, spec string) string {
	return `metadata: {labels: {kubestow.io/failover: "true"}}, spec: {containers: [{name: c, image: pause}], volumes: [` + volumes + `], ` + spec + `}`
}

func newFailoverPod(t *testing.T, namespace, name, volumes, spec string) *corev1.Pod {
	t.Helper()
	pod := fromYAML[corev1.Pod](t, "{"+failoverPod(volumes, spec)+"}")
	pod.Namespace, pod.Name = namespace, name
	return pod
}

// admissionOf sums up a pod's verdict, gates and tolerations of a lost node.
func admissionOf(pod *corev1.Pod) string {
	stays := slices.DeleteFunc(slices.Clone(pod.Spec.Tolerations), func(t corev1.Toleration) bool { return !fencing.ToleratesUnreachable(t) })
	return fmt.Sprintf("%s %v %d endless=%t", pod.Annotations[v1alpha1.AnnotationFencing], pod.Spec.SchedulingGates, len(stays), fencing.HasHold(pod))
}

const (
	isHeldAtGate = " [{kubestow.io/fencing}] 1 endless=true"
	isNotHeld    = " [] 1 endless=false"
)

func TestWebhookGivesVerdicts(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	namespace := namespaceUnder(t, c, "verdicts-admitted", "fencing: {"+admissionFenced+"}")
	check := func(volumes, want string) {
		t.Helper()
		pod := newFailoverPod(t, "", "", volumes, "")
		pod.Annotations = map[string]string{v1alpha1.AnnotationFencing: "Safe"}
		if got := admissionOf(admitted(t, c, namespace, pod)); got != want {
			t.Errorf("[%s]: got %s, want %s", volumes, got, want)
		}
	}
	check(`{name: scratch}`, "Stateless"+isNotHeld)
	check(fencedVolume, "Safe"+isNotHeld)
	check(writtenShare, "Unfenced"+isHeldAtGate)
	check(fencedVolume+","+writtenShare, "Mixed"+isHeldAtGate)

	// Each verdict follows at once on a write, which no cache has yet.
	const onClaim = `{name: data, persistentVolumeClaim: {claimName: data}}`
	check(onClaim, "Unfenced"+isHeldAtGate)
	createUntilTestEnds(t, c, fromYAML[storagev1.StorageClass](t, `{metadata: {name: verdicts-admitted}, provisioner: admission.test}`))
	must(t, c.Client.Create(t.Context(), fromYAML[corev1.PersistentVolumeClaim](t, `{metadata: {namespace: `+namespace+`, name: data},
spec: {storageClassName: verdicts-admitted, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`)))
	check(onClaim, "Safe [{kubestow.io/fencing}] 1 endless=false")
	createUntilTestEnds(t, c, fromYAML[corev1.PersistentVolume](t, `{metadata: {name: verdicts-admitted},
spec: {capacity: {storage: 1Mi}, storageClassName: verdicts-admitted, accessModes: [ReadWriteOnce], nfs: {server: files.example, path: /}}}`))
	kubectl(t, c, "patch", "pvc/data", "--namespace", namespace, `--patch={"spec":{"volumeName":"verdicts-admitted"}}`)
	check(onClaim, "Unfenced"+isHeldAtGate)
}

func TestWebhookRefusesWhatNoHoldProtects(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	const settings = "fencing: {deny: [Mixed], " + admissionFenced + "}"
	enforced, warned := namespaceUnder(t, c, "denies", settings), namespaceUnder(t, c, "denies-warn", "{mode: Warn, "+settings+"}")
	const create = "create --dry-run=server --filename=- --namespace="
	named := func(pod string) string {
		return "apiVersion: v1\nkind: Pod\n" + strings.NewReplacer("metadata: {", "metadata: {name: a, ", ", spec:", "\nspec:").Replace(pod)
	}
	const both, abrupt = fencedVolume + "," + writtenShare, "terminationGracePeriodSeconds: 0, nodeName: node-1"
	wantInvalid(t, c.Client.Create(t.Context(), newFailoverPod(t, enforced, "a", both, abrupt)),
		"lists the verdict Mixed", "share (nfs, which nothing fences)", "spec.terminationGracePeriodSeconds", "spec.nodeName")
	wantWarnings(t, c, named(failoverPod(both, abrupt)), create+warned, "spec.volumes: the Profile's fencing.deny", "spec.terminationGracePeriodSeconds", "spec.nodeName")
	wantWarnings(t, c, named(failoverPod(writtenShare, "")), create+enforced, "spec.volumes: the verdict is Unfenced")
	wantWarnings(t, c, named(failoverPod(fencedVolume, abrupt)), create+enforced)
	wantWarnings(t, c, named(failoverPod(both, "")), create+newNamespace(t, c, "default"),
		`metadata.labels[kubestow.io/failover]: has no effect, as Profile "default" has no spec.fencing`)
}

func TestWebhookKeepsTheHold(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	namespace := namespaceUnder(t, c, "keeps-hold", "fencing: {}")
	share := strings.Replace(writtenShare, "/admission", "/kept", 1)
	// Only the manager can take the gate off this one.
	first := newFailoverPod(t, namespace, "first", share, "")
	runStandInPod(t, c, first)
	second := newFailoverPod(t, namespace, "second", share, "")
	must(t, c.Client.Create(t.Context(), second))
	wantInvalid(t, c.Client.Patch(t.Context(), second, mergePatchOf(`{"spec":{"schedulingGates":null}}`)), "kubestow.io/fencing goes by itself", "share (nfs")

	edited := first.DeepCopy()
	edited.Spec.Tolerations[slices.IndexFunc(edited.Spec.Tolerations, fencing.ToleratesUnreachable)].TolerationSeconds = new(int64(1))
	wantInvalid(t, c.Client.Patch(t.Context(), edited, client.MergeFrom(first)), "spec.tolerations", "must have no tolerationSeconds")
}

func TestWebhookWarnsOfRollouts(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	namespace := namespaceUnder(t, c, "rollouts", "fencing: {"+admissionFenced+"}")
	createUntilTestEnds(t, c, fromYAML[storagev1.StorageClass](t, `{metadata: {name: rollouts-fenced}, provisioner: admission.test}`))
	workload := func(kind, volumes, spec string) string {
		return fmt.Sprintf("apiVersion: apps/v1\nkind: %s\nmetadata: {name: a}\nspec: {selector: {matchLabels: {kubestow.io/failover: 'true'}}, template: {%s}, %s}",
			kind, failoverPod(volumes, ""), spec)
	}
	ownClaims := func(class string) string {
		return `replicas: 3, volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: ` + class + `, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]`
	}
	const (
		unfenced  = "spec.template.spec.volumes: the verdict is Unfenced"
		oneDaemon = "spec.template.spec.volumes: only one of the DaemonSet's pods will run"
	)
	apply := "apply --filename=- --namespace=" + namespace
	for manifest, want := range map[string][]string{
		workload("Deployment", fencedVolume, ""):                                                                     nil,
		workload("Deployment", writtenShare, "strategy: {rollingUpdate: {maxSurge: 0}}"):                             {unfenced},
		workload("Deployment", writtenShare, "replicas: 2, strategy: {type: Recreate}"):                              {unfenced, "spec.replicas: only one of the 2 pods will run"},
		workload("DaemonSet", writtenShare, "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"):     {"pods will be refused: spec.updateStrategy", unfenced, oneDaemon},
		workload("StatefulSet", "", ownClaims("rollouts-fenced")):                                                    nil,
		strings.Replace(workload("Deployment", fencedVolume, ""), "containers:", "nodeName: node-1, containers:", 1): {"spec.template.spec.nodeName: ties every pod to node node-1"},
		workload("StatefulSet", "", ownClaims("absent")):                                                             {unfenced},
	} {
		wantWarnings(t, c, manifest, apply+" --dry-run=server", want...)
	}

	wantWarnings(t, c, workload("Deployment", writtenShare, ""), apply, "pods will be refused: spec.strategy: Forbidden: a rollout that surges would wait forever", unfenced)
	eventually(t, func(ctx context.Context) error {
		status, err := c.Kubectl(ctx, "get", "replicasets", "--namespace", namespace, "--output=jsonpath={..conditions[*].message}")
		if !strings.Contains(status, `spec.strategy of Deployment "a"`) {
			return errors.Join(err, fmt.Errorf("the ReplicaSet says %q", status))
		}
		return nil
	})
	kubectl(t, c, "patch", "deployment/a", "--namespace", namespace, `--patch={"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
	kubectl(t, c, "wait", "deployment/a", "--namespace", namespace, "--for=jsonpath={.status.replicas}=1", "--timeout="+patience.String())
}

func TestWebhookHoldsNoMover(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	server := originUntilTestEnds(t)
	url := server.Put("disk.img", origin.Bytes([]byte("disk")))
	release := server.Inject(origin.Fault{Stall: true})

	// A hostPath volume with no affinity is unfenced. Its files are on one node, so all pods go there.
	const there = "{nodeSelector: {kubernetes.io/hostname: node-1}}"
	s := &syncScene{t, c, namespaceUnder(t, c, "selects-all", "{fencing: {podSelector: {}}, mover: "+there+", importer: "+there+"}")}
	createUntilTestEnds(t, c, fromYAML[corev1.PersistentVolume](t, `{metadata: {name: selects-all},
spec: {capacity: {storage: 1Mi}, storageClassName: selects-all, accessModes: [ReadWriteOnce], hostPath: {path: /data/selects-all}}}`))
	application := func(name string) *corev1.Pod {
		pod := s.application(name, "source")
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "node-1"}
		return pod
	}
	source := newClaim(s.namespace, "source", "1Mi")
	source.Spec.StorageClassName = new("selects-all")
	app := application("app")
	s.create(source, newClaim(s.namespace, "target", "1Mi"),
		fromYAML[v1alpha1.Import](t, fmt.Sprintf(`{metadata: {name: fill}, spec: {source: {url: %q}, target: {claimName: source}}}`, url)),
		fromYAML[v1alpha1.Dataset](t, fmt.Sprintf(`{metadata: {name: set}, spec: {source: {url: %q}, size: 1Mi, replicas: 1}}`, url)), app)
	if got := admissionOf(app); got != "Unfenced [{kubestow.io/import} {kubestow.io/fencing}] 1 endless=true" {
		t.Fatalf("the application is %s", got)
	}
	release()
	ready := func(object string) {
		t.Helper()
		kubectl(t, c, "wait", object, "--namespace", s.namespace, "--for=condition=Ready", "--timeout="+patience.String())
	}
	ready("pod/app")
	ready("dataset/set")
	reader := s.application("", "set")
	reader.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	if got := admissionOf(admitted(t, c, s.namespace, reader)); got != "Stateless"+isNotHeld {
		t.Errorf("the Dataset's reader is %s", got)
	}

	// The sender starts beside the application, and the application again beside the sender.
	s.sync("copy", syncClaims+", trigger: {always: {}}")
	s.awaitCopy("disk.img", "disk")
	s.remove(app)
	runStandInPod(t, c, application("again"))
}

func TestWebhookAdmitsTheFencingExample(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	const example = "--filename=manifests/examples/fencing.yaml"
	t.Cleanup(func() {
		_, err := c.Kubectl(context.Background(), "delete", example, "--wait=false")
		must(t, err)
	})
	wantWarnings(t, c, "", "apply "+example, "spec.template.spec.volumes: the verdict is Unfenced")
	eventually(t, func(ctx context.Context) error {
		verdicts, err := c.Kubectl(ctx, "get", "pods", "--namespace=ledger", `--output=jsonpath={..annotations.kubestow\.io/fencing}`)
		if strings.TrimSpace(verdicts) != "Unfenced Safe" {
			return errors.Join(err, fmt.Errorf("the pods are %q", verdicts))
		}
		return nil
	})
}
