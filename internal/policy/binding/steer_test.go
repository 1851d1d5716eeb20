package binding

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/yaml"
)

func parse[T any](t *testing.T, documents ...string) (objects []T) {
	t.Helper()
	for _, document := range documents {
		var object T
		if err := yaml.UnmarshalStrict([]byte(document), &object); err != nil {
			t.Fatalf("%v in %s", err, document)
		}
		objects = append(objects, object)
	}
	return objects
}

// claim takes "NAME", "NAME@SELECTED-NODE" or "NAME=VOLUME".
func claim(text string) string {
	if name, node, ok := strings.Cut(text, "@"); ok {
		return "{metadata: {name: " + name + ", annotations: {volume.kubernetes.io/selected-node: " + node + "}}}"
	}
	name, volume, _ := strings.Cut(text, "=")
	return "{metadata: {name: " + name + "}, spec: {volumeName: '" + volume + "'}}"
}

func set(replicas, metadata, spec string) string {
	return "{metadata: {name: db}, spec: {replicas: " + replicas + ", volumeClaimTemplates: [{metadata: {name: data}}], template: {metadata: {" + metadata + "}, spec: {" + spec + "}}}}"
}

func on(claims ...string) string {
	return "volumes: [{persistentVolumeClaim: {claimName: " + strings.Join(claims, "}}, {persistentVolumeClaim: {claimName: ") + "}}]"
}

func namespaceOf(t *testing.T, claims string, sets, pods []string) Namespace {
	var documents []string
	for text := range strings.FieldsSeq(claims) {
		documents = append(documents, claim(text))
	}
	return Namespace{Claims: parse[corev1.PersistentVolumeClaim](t, documents...), StatefulSets: parse[appsv1.StatefulSet](t, sets...), Pods: parse[corev1.Pod](t, pods...)}
}

const group = "labels: {app: db, kubestow.io/replica-group: db}"

func TestSteer(t *testing.T) {
	// Each node's zone is its first letter, and each volume has the name of its node.
	cluster := Cluster{Reach: func(volume string) *corev1.NodeSelector {
		return selectorOf(corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{volume}})
	}}
	for _, name := range []string{"a1", "a2", "b1"} {
		gpus := map[bool]string{true: ", example/gpu: 1"}[name == "b1"]
		cluster.Nodes = append(cluster.Nodes, &parse[corev1.Node](t, "{metadata: {name: "+name+", labels: {kubernetes.io/hostname: "+name+
			", topology.kubernetes.io/zone: "+name[:1]+"}}, status: {allocatable: {cpu: 4"+gpus+"}}}")[0])
	}
	const (
		byZone   = "topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: db}}"
		rollout  = "labels: {kubestow.io/replica-group: db, pod-template-hash: HASH}, ownerReferences: [{kind: ReplicaSet, name: db-HASH, controller: true}]"
		anywhere = "a1 a2 b1"
	)
	for name, tc := range map[string]struct {
		// The first claim is the one to bind.
		claims     string
		sets, pods []string
		// best are those of the allowed nodes that meet the most preferences.
		allowed, best string
	}{
		"a group":                    {claims: "data-db-2 data-db-0@a1 data-db-1=b1", sets: []string{set("3", group, "")}, allowed: "a2"},
		"a group that is full":       {claims: "data-db-3 data-db-0@a1 data-db-1@a2 data-db-2@b1", sets: []string{set("4", group, "")}},
		"a claim past the replicas":  {claims: "data-db-0 data-db-5@a1", sets: []string{set("3", group, "")}, allowed: anywhere},
		"a set with no replicas yet": {claims: "data-db-0 data-db-5@a1", sets: []string{set("0", group, "")}, allowed: "a2 b1"},
		"a group by zone": {claims: "data-db-1 data-db-0@a1", allowed: "b1",
			sets: []string{set("2", group+", annotations: {kubestow.io/spread-by: topology.kubernetes.io/zone}", "")}},
		"a preferred group": {claims: "data-db-1 data-db-0@a1", allowed: anywhere, best: "a2 b1",
			sets: []string{set("2", group+", annotations: {kubestow.io/spread: Preferred}", "")}},
		"a replica that has moved": {claims: "data-db-1 data-db-0@a1", sets: []string{set("2", group, "")}, allowed: "a1 b1",
			pods: []string{"{metadata: {name: db-0, " + group + "}, spec: {nodeName: a2, " + on("data-db-0") + "}}"}},
		"topology constraints": {claims: "data-db-1 data-db-0@a1", allowed: "b1",
			sets: []string{set("2", "labels: {app: db}", "topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, "+byZone+"}]")}},
		"pod affinity": {claims: "data", allowed: "a1 a2", pods: []string{
			"{metadata: {labels: {app: db}}, spec: {nodeName: a2}}",
			"{spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" + byZone + "}]}}, " + on("data") + "}}"}},
		"a device, asked for by a limit": {claims: "data-db-0", allowed: "b1", sets: []string{set("1", "", "containers: [{resources: {limits: {example/gpu: 1}}}]")}},
		"a node's name":                  {claims: "data-db-0", allowed: "a2", sets: []string{set("1", "", "nodeName: a2")}},
		"another volume":                 {claims: "data logs=a2", allowed: "a2", pods: []string{"{spec: {" + on("data", "logs") + "}}"}},
		"the revision that it replaces": {claims: "new old@a1", allowed: anywhere, pods: []string{
			"{metadata: {" + strings.ReplaceAll(rollout, "HASH", "x1") + "}, spec: {nodeName: a1, " + on("old") + "}}",
			"{metadata: {" + strings.ReplaceAll(rollout, "HASH", "x2") + "}, spec: {" + on("new") + "}}"}},
		"only numbered claims": {claims: "data-db-1 data-db-0@a1 logs-db-0@b1", allowed: anywhere, best: "b1"},
	} {
		ns := namespaceOf(t, tc.claims, tc.sets, tc.pods)
		consumer, _ := ConsumerOf(ns.Claims[0].Name, ns)
		mover := &corev1.Pod{}
		consumer.Steer(cluster).Apply(mover)

		var preferred []corev1.PreferredSchedulingTerm
		if mover.Spec.Affinity != nil {
			preferred = mover.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		}
		preferences, err := nodeaffinity.NewPreferredSchedulingTerms(preferred)
		if err != nil {
			t.Fatal(err)
		}
		var allowed, best []string
		var most int64
		for _, node := range cluster.Nodes {
			if matches, err := nodeaffinity.GetRequiredNodeAffinity(mover).Match(node); err != nil {
				t.Fatal(err)
			} else if !matches {
				continue
			}
			allowed = append(allowed, node.Name)
			if score := preferences.Score(node); score > most {
				most, best = score, []string{node.Name}
			} else if score == most {
				best = append(best, node.Name)
			}
		}
		if tc.best == "" {
			tc.best = tc.allowed
		}
		if diff := cmp.Diff([]string{tc.allowed, tc.best}, []string{strings.Join(allowed, " "), strings.Join(best, " ")}); diff != "" {
			t.Errorf("%s: the allowed and the best nodes (-want +got):\n%s", name, diff)
		}
	}
}

func TestAMoverDoesNotShareAHold(t *testing.T) {
	ns := namespaceOf(t, "data", nil, []string{`{spec: {tolerations: [{key: gpu, operator: Exists}, {operator: Exists},
		{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}], ` + on("data") + `}}`})
	consumer, _ := ConsumerOf("data", ns)
	want := parse[corev1.Toleration](t, "{key: gpu, operator: Exists}", "{operator: Exists, effect: NoSchedule}")
	if diff := cmp.Diff(want, consumer.Steer(Cluster{}).Tolerations); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOnlyMoversThatBearOnEachOtherTakeTurns(t *testing.T) {
	for _, claim := range []string{"data-db-0", "data-db-1", "data-db-2", "other"} {
		ns := namespaceOf(t, "data-db-0 data-db-1 data-db-2=a1 other", []string{set("3", group, "")},
			[]string{"{metadata: {labels: {mover.kubestow.io/kind: Import}}, spec: {" + on(claim) + "}}"})
		consumer, _ := ConsumerOf("data-db-0", ns)
		if got, want := consumer.Awaited() != nil, claim == "data-db-1"; got != want {
			t.Errorf("it waits for the mover of %s: %t, want %t", claim, got, want)
		}
	}
	if consumer, known := ConsumerOf("data-7", namespaceOf(t, "data-7 logs-1", nil, nil)); consumer != nil || known {
		t.Error("a claim with no consumer and none of its kind is steered")
	}
}
