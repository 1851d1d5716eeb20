package check

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kubestow.io/kubestow/internal/cli/internal/clitest"
	"kubestow.io/kubestow/internal/cli/internal/output"
)

const (
	fencedClass = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: replicated}, provisioner: fenced.example}"
	nfsVolume   = "volumes: [{name: share, nfs: {server: nfs.example, path: /}}]"
	claimVolume = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	selectedPod = `labels: {kubestow.io/failover: "true"}`
)

func profileYAML(name, fencing string) string {
	return fmt.Sprintf("{apiVersion: kubestow.io/v1alpha1, kind: Profile, metadata: {name: %s}, spec: {fencing: {fenced: [{driver: fenced.example}], %s}}}", name, fencing)
}

func namespaceYAML(profile string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {kubestow.io/profile: %q}}}", profile)
}

func podYAML(metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {%s}, spec: {%s}}", metadata, spec)
}

func appYAML(kind, spec, podSpec string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: db, uid: db}, spec: {template: {metadata: {%s}, spec: {%s}}, %s}}", kind, selectedPod, podSpec, spec)
}

func claimYAML(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {resources: {requests: {storage: 1Gi}}, %s}}", name, spec)
}

func volumeYAML(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 1Gi}, %s}}", name, spec)
}

type checkRun struct {
	out, errOut string
	status      int
}

// checkInput names a kubeconfig that does not exist, so a run that wants one fails.
func checkInput(ctx context.Context, t *testing.T, in io.Reader, args string) checkRun {
	t.Helper()
	var out, errOut strings.Builder
	streams := genericiooptions.IOStreams{In: in, Out: &out, ErrOut: &errOut}
	status := output.Report(&errOut, clitest.Execute(ctx, NewCommand, streams, filepath.Join(t.TempDir(), "absent"), strings.Fields("check "+args)...))
	return checkRun{out.String(), errOut.String(), status}
}

func check(t *testing.T, args string, documents ...string) checkRun {
	t.Helper()
	return checkInput(t.Context(), t, strings.NewReader(strings.Join(documents, "\n---\n")), "-f - "+args)
}

// summary has each finding's name and verdict, with its marks and the fields of its violations.
func (r checkRun) summary(t *testing.T) string {
	t.Helper()
	var findings []finding
	if err := json.Unmarshal([]byte(r.out), &findings); err != nil {
		t.Fatalf("%v: %+v", err, r)
	}
	var all []string
	for _, f := range findings {
		text := f.title() + " " + string(f.Verdict)
		for _, violation := range f.Violations {
			text += " !" + violation[:strings.Index(violation, ":")]
		}
		if f.Replicas != nil {
			text += fmt.Sprint(" ", f.Replicas)
		}
		if f.NoHold {
			text += " noHold"
		}
		if f.Unselected {
			text += " unselected"
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

func TestCheckOutput(t *testing.T) {
	documents := []string{profileYAML("p", ""), podYAML("name: web, "+selectedPod, ""), podYAML("name: other", ""), appYAML("StatefulSet", "", "terminationGracePeriodSeconds: 0, "+nfsVolume)}
	const (
		violation = "spec.template.spec.terminationGracePeriodSeconds: with 0, a deleted pod is gone before it has stopped, " +
			"so the next could be a second writer of share (nfs, which nothing fences); set it to 1 or more"
		notes = `note: 1 workload in shop not selected: the pods' labels do not match the Profile "p", which selects kubestow.io/failover=true
note: --show-unselected lists them too
`
		table = `NAMESPACE  WORKLOAD        VERDICT    WHEN ITS NODE IS LOST
shop       pod/web         Stateless  left to Kubernetes
shop       statefulset/db  Unfenced   held, so that there is no second writer

statefulset/db in shop
  volume share is Unfenced: nfs, which nothing fences
  violation: ` + violation + "\n"
		compact = `[{"kind":"Pod","namespace":"shop","name":"web","verdict":"Stateless","volumes":[]},` +
			`{"kind":"StatefulSet","namespace":"shop","name":"db","verdict":"Unfenced",` +
			`"volumes":[{"name":"share","class":"Unfenced","reason":"nfs, which nothing fences"}],"violations":["` + violation + `"]}]`
	)
	if diff := cmp.Diff(checkRun{table, notes, 0}, check(t, "-n shop", documents...), cmp.AllowUnexported(checkRun{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	got := check(t, "-n shop -o json", documents...)
	if text, err := json.Marshal(json.RawMessage(got.out)); err != nil || string(text) != compact || got.errOut != notes {
		t.Errorf("got %+v, %v", got, err)
	}
	if got := check(t, "-o json"); got.out != "[]\n" || got.status != 0 || !strings.Contains(got.errOut, "no workloads found") {
		t.Errorf("with no input: %+v", got)
	}
}

func TestCheckVerdicts(t *testing.T) {
	const (
		reserved     = "claimRef: {namespace: default, name: data}, "
		fenced       = "csi: {driver: fenced.example}"
		nfs          = "nfs: {}"
		templates    = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: replicated}}]"
		localClass   = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}"
		defaultClass = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: usual, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: fenced.example}`
		dataset      = "{apiVersion: kubestow.io/v1alpha1, kind: Dataset, metadata: {name: data}}"
		reader       = "containers: [{volumeMounts: [{name: share, readOnly: true}]}], " + nfsVolume
		owned        = selectedPod + ", ownerReferences: [{uid: db, controller: true}], "
		hold         = "tolerations: [{operator: Exists}], "
		template     = "template: {metadata: {" + selectedPod + "}, spec: {terminationGracePeriodSeconds: 0, " + nfsVolume + "}}"
	)
	pod := podYAML("name: p, "+selectedPod, claimVolume)
	for name, tc := range map[string]struct {
		documents     []string
		fencing, want string
	}{
		"a missing claim":   {documents: []string{pod}, want: "pod/p Unfenced"},
		"a class":           {documents: []string{pod, claimYAML("data", "storageClassName: replicated")}, want: "pod/p Safe"},
		"the default class": {documents: []string{pod, claimYAML("data", ""), defaultClass}, want: "pod/p Safe"},
		"ReadWriteMany":     {documents: []string{pod, claimYAML("data", "storageClassName: replicated, accessModes: [ReadWriteMany]")}, want: "pod/p Unfenced"},
		"a secrets store": {documents: []string{
			strings.Replace(pod, "volumes: [", "volumes: [{name: keys, csi: {driver: secrets-store.csi.k8s.io, readOnly: true}}, ", 1), claimYAML("data", "storageClassName: replicated"),
		}, want: "pod/p Safe"},
		"a dataless driver": {[]string{podYAML("name: p, "+selectedPod, "volumes: [{name: a, csi: {driver: keys.example}}]")}, "datalessDrivers: [keys.example]", "pod/p Stateless"},
		"a forged mover": {
			[]string{podYAML("name: p, labels: {mover.kubestow.io/kind: Sync}, ownerReferences: [{apiVersion: kubestow.io/v1alpha1, kind: Sync, controller: true}]", nfsVolume)},
			"podSelector: {}", "pod/p Unfenced !metadata.labels[mover.kubestow.io/kind]",
		},
		"a Dataset":                 {documents: []string{pod, dataset}, want: "pod/p Stateless"},
		"a Dataset adopts no claim": {documents: []string{pod, claimYAML("data", ""), dataset}, want: "pod/p Unfenced"},
		"no source":                 {documents: []string{podYAML("name: p, "+selectedPod, "volumes: [{name: a}]")}, want: "pod/p Stateless"},
		"an unknown source":         {documents: []string{podYAML("name: p, "+selectedPod, "volumes: [{name: a, tape: {}}]")}, want: "pod/p Unfenced"},
		"a reader":                  {documents: []string{podYAML("name: p, "+selectedPod, reader)}, want: "pod/p Stateless"},
		"an injected import writes": {documents: []string{podYAML("name: p, annotations: {kubestow.io/import-into: share}, "+selectedPod, reader)}, want: "pod/p Unfenced"},

		"claimRef":                   {documents: []string{pod, claimYAML("data", ""), volumeYAML("v", reserved+fenced)}, want: "pod/p Safe"},
		"claimRef outranks a class":  {documents: []string{pod, claimYAML("data", "storageClassName: replicated"), volumeYAML("v", reserved+nfs)}, want: "pod/p Unfenced"},
		"claimRef of another claim":  {documents: []string{pod, claimYAML("data", ""), volumeYAML("v", "claimRef: {namespace: other, name: data}, "+fenced)}, want: "pod/p Unfenced"},
		"claimRef with a UID":        {documents: []string{pod, claimYAML("data", ""), volumeYAML("v", "claimRef: {namespace: default, name: data, uid: u}, "+fenced)}, want: "pod/p Unfenced"},
		"a static volume":            {documents: []string{pod, claimYAML("data", `storageClassName: ""`), volumeYAML("v", fenced)}, want: "pod/p Safe"},
		"an unknown default class":   {documents: []string{pod, claimYAML("data", ""), volumeYAML("v", fenced)}, want: "pod/p Unfenced"},
		"the worst static volume":    {documents: []string{pod, claimYAML("data", `storageClassName: ""`), volumeYAML("v", fenced), volumeYAML("w", nfs)}, want: "pod/p Unfenced"},
		"a taken static volume":      {documents: []string{pod, claimYAML("data", `storageClassName: ""`), volumeYAML("v", fenced), claimYAML("other", "volumeName: v")}, want: "pod/p Unfenced"},
		"static beside provisioned":  {documents: []string{pod, claimYAML("data", "storageClassName: replicated"), volumeYAML("v", "storageClassName: replicated, "+nfs)}, want: "pod/p Unfenced"},
		"a volume in the wrong mode": {documents: []string{pod, claimYAML("data", "storageClassName: replicated"), volumeYAML("v", "volumeMode: Block, storageClassName: replicated, "+nfs)}, want: "pod/p Safe"},
		"a volume with no size": {documents: []string{
			pod, claimYAML("data", "storageClassName: replicated"), "{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {" + reserved + nfs + "}}",
		}, want: "pod/p Unfenced"},
		"local, and denied until it is bound": {
			[]string{pod, localClass, claimYAML("data", "storageClassName: local"), volumeYAML("v", "storageClassName: local, local: {}, "+
				"nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a]}]}]}}")},
			"deny: [Unfenced]", "pod/p Pinned !spec.volumes",
		},
		"an ephemeral claim": {documents: []string{
			podYAML("name: p, "+selectedPod, "volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: replicated}}}}]"),
			volumeYAML("v", "storageClassName: replicated, "+nfs),
		}, want: "pod/p Unfenced"},

		"claim templates":           {documents: []string{appYAML("StatefulSet", "replicas: 0, "+templates, nfsVolume)}, want: "statefulset/db Mixed"},
		"a template hides a volume": {documents: []string{appYAML("StatefulSet", templates, "volumes: [{name: data, nfs: {}}]")}, want: "statefulset/db Safe"},
		"an existing claim": {
			documents: []string{appYAML("StatefulSet", "replicas: 2, ordinals: {start: 5}, "+templates, ""), claimYAML("data-db-6", "volumeName: v"), volumeYAML("v", nfs)},
			want:      "statefulset/db Unfenced [{db-5 Safe} {db-6 Unfenced}]",
		},
		"one replica is selected": {
			[]string{appYAML("StatefulSet", "replicas: 3, "+templates, ""), claimYAML("data-db-0", "volumeName: gone")},
			"podSelector: {matchLabels: {statefulset.kubernetes.io/pod-name: db-2}}", "statefulset/db Safe",
		},

		"the default rollout": {documents: []string{appYAML("Deployment", "", nfsVolume)}, want: "deployment/db Unfenced !spec.strategy"},
		"Recreate":            {documents: []string{appYAML("Deployment", "strategy: {type: Recreate}", nfsVolume)}, want: "deployment/db Unfenced"},
		"a DaemonSet":         {documents: []string{appYAML("DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1}}", nfsVolume)}, want: "daemonset/db Unfenced !spec.updateStrategy"},
		"a denied ReplicaSet": {[]string{appYAML("ReplicaSet", "", nfsVolume)}, "deny: [Unfenced]", "replicaset/db Unfenced !spec.template.spec.volumes"},
		"other workloads": {documents: []string{
			"{apiVersion: v1, kind: ReplicationController, metadata: {name: a}, spec: {" + template + "}}",
			"{apiVersion: batch/v1, kind: Job, metadata: {generateName: b-}, spec: {" + template + "}}",
			"{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {jobTemplate: {spec: {" + template + "}}}}",
		}, want: "replicationcontroller/a Unfenced !spec.template.spec.terminationGracePeriodSeconds; job/b- Unfenced !spec.template.spec.terminationGracePeriodSeconds; " +
			"cronjob/c Unfenced !spec.jobTemplate.spec.template.spec.terminationGracePeriodSeconds"},

		"pods beside their owner": {documents: []string{
			appYAML("ReplicaSet", "", nfsVolume), podYAML(owned+"name: held, uid: a", hold+nfsVolume),
			podYAML(owned+"name: bare, uid: b", nfsVolume), podYAML(owned+"name: old, uid: c", ""),
		}, want: "replicaset/db Unfenced; pod/bare Unfenced noHold; pod/old Stateless"},
		"a pod that owns itself": {documents: []string{podYAML(owned+"name: p, uid: db", "")}, want: "pod/p Stateless"},
	} {
		got := check(t, "-o json", append(tc.documents, profileYAML("p", tc.fencing), fencedClass)...)
		if summary := got.summary(t); summary != tc.want || got.status != 0 {
			t.Errorf("%s: got %q, want %q\n%+v", name, summary, tc.want, got)
		}
	}
}

func TestCheckTakesTheWorstDefaultClassThatKubernetesMayChoose(t *testing.T) {
	class := func(name, driver, metadata string) string {
		return fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: %s,
			metadata: {name: %s, annotations: {storageclass.kubernetes.io/is-default-class: "true"}, %s}}`, driver, name, metadata)
	}
	fenced := func(name string) string { return class(name, "fenced.example", "") }
	plain := func(name string) string { return class(name, "plain.example", "") }
	const older, newer = "creationTimestamp: 2024-01-01T00:00:00Z", "creationTimestamp: 2025-01-01T00:00:00Z"
	claim := claimYAML("data", "")
	for name, c := range map[string]struct {
		documents []string
		want      string
	}{
		"the last may be the newest":            {[]string{fenced("a"), plain("b"), claim}, "Unfenced"},
		"within one second the name decides":    {[]string{plain("a"), fenced("b"), claim}, "Unfenced"},
		"the last is also the first by name":    {[]string{plain("b"), fenced("a"), claim}, "Safe"},
		"the claim comes between them":          {[]string{plain("b"), claim, fenced("a")}, "Unfenced"},
		"the claim names one":                   {[]string{fenced("a"), plain("b"), claimYAML("data", "storageClassName: a")}, "Safe"},
		"exported, the newer is fenced":         {[]string{class("b", "fenced.example", newer), class("a", "plain.example", older), claim}, "Safe"},
		"exported, the newer is not":            {[]string{class("b", "plain.example", newer), class("a", "fenced.example", older), claim}, "Unfenced"},
		"a new one outranks one that is stored": {[]string{fenced("b"), class("a", "plain.example", newer), claim}, "Safe"},
	} {
		got := check(t, "-o json", append(c.documents, profileYAML("p", ""), podYAML("name: p, "+selectedPod, claimVolume))...)
		if summary := got.summary(t); summary != "pod/p "+c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
	for _, workload := range []string{
		appYAML("StatefulSet", "volumeClaimTemplates: [{metadata: {name: data}}]", ""),
		appYAML("ReplicaSet", "", "volumes: [{name: data, ephemeral: {volumeClaimTemplate: {}}}]"),
	} {
		if got := check(t, "", profileYAML("p", ""), fenced("a"), plain("b"), workload); !strings.Contains(got.out, "class b, not listed as fenced; the claim may get any of the default classes a, b") {
			t.Errorf("%s: got %+v", workload, got)
		}
	}
}

func TestCheckPromisesOnlyFailoversThatHappen(t *testing.T) {
	owned := func(apiVersion, kind string) string {
		return podYAML(fmt.Sprintf("name: p, %s, ownerReferences: [{apiVersion: %s, kind: %s, name: o, controller: true}]", selectedPod, apiVersion, kind), claimVolume)
	}
	for workload, want := range map[string]string{
		appYAML("Deployment", "", claimVolume):                                                   "failed over after 1m0s\n",
		appYAML("DaemonSet", "", claimVolume):                                                    "left alone: it is of DaemonSet db",
		podYAML("name: p, "+selectedPod, claimVolume):                                            "left alone: it has no controller",
		appYAML("Deployment", "", "nodeName: node-1, "+claimVolume):                              "left alone: its template's spec.nodeName ties every replacement to node node-1",
		owned("v1", "Node"):                                                                      "left alone: it is a static pod",
		owned("apps/v1", "DaemonSet"):                                                            "left alone: it is of DaemonSet o",
		owned("operator.example/v1", "DaemonSet"):                                                "failed over after 1m0s\n",
		appYAML("Deployment", "", strings.Replace(claimVolume, "[", "[{name: a, nfs: {}}, ", 1)): "failed over after 1m0s, at the risk of two writers",
	} {
		got := check(t, "", profileYAML("p", "failoverAfter: 1m, evictMixedVolumeTypes: true"), fencedClass, claimYAML("data", "storageClassName: replicated"), workload)
		if !strings.Contains(got.out, want) {
			t.Errorf("%s: got %+v, want %q in it", workload, got, want)
		}
	}
}

func TestCheckPromisesNoHoldWhereTheWebhookIsOff(t *testing.T) {
	for namespace, status := range map[string]int{"kube-system": 2, "kubestow-system": 2, "shop": 0} {
		got := check(t, "--fail-on NoHold -n "+namespace, profileYAML("p", ""), appYAML("StatefulSet", "", nfsVolume))
		if got.status != status || strings.Contains(got.out, "the webhook never sees this namespace") != (status != 0) {
			t.Errorf("%s: got %+v", namespace, got)
		}
	}
}

func TestCheckChoosesTheProfile(t *testing.T) {
	const plain = "{apiVersion: kubestow.io/v1alpha1, kind: Profile, metadata: {name: plain}}"
	a, b := profileYAML("a", ""), profileYAML("b", "")
	for _, tc := range []struct {
		args      string
		documents []string
		// want is the summary, and says is in standard error.
		want, says string
		status     int
	}{
		{documents: []string{a}, want: "pod/p Safe"},
		{documents: []string{a, plain, namespaceYAML("a")}, want: "pod/p Safe"},
		{args: "--profile a", documents: []string{a, plain}, want: "pod/p Safe"},
		{args: "--profile plain", documents: []string{a, plain, namespaceYAML("a")}, want: "pod/p Safe", says: "--profile does not apply there"},
		{args: "--profile a", documents: []string{a, namespaceYAML("")}, want: "pod/p Safe", says: "nothing is fenced there yet"},
		{documents: []string{plain, profileYAML("default", "")}, want: "pod/p Safe", says: `so "default" is taken`},
		{documents: []string{a, namespaceYAML("")}, says: "the namespace has no label kubestow.io/profile"},
		{documents: []string{a, namespaceYAML("default")}, says: `the Profile "default" has no fencing`},
		{documents: []string{plain}, says: `the Profile "plain" has no fencing`},
		{says: "the files contain no Profile"},
		{args: "--show-unselected", want: "pod/p Unfenced unselected", says: "1 workload in default not selected"},
		{args: "-l app=other", documents: []string{a}, says: "no workloads found"},
		{documents: []string{a, b}, says: `the files contain the Profiles ["a" "b"] and no Namespace "default"`, status: 1},
		{documents: []string{a, namespaceYAML("b")}, says: `names the Profile "b", which is not in the files`, status: 1},
		{args: "--profile b", documents: []string{a}, says: `--profile names "b", which is not in the files`, status: 1},
	} {
		got := check(t, "-o json "+tc.args, append(tc.documents, fencedClass, claimYAML("data", "storageClassName: replicated"), podYAML("name: p, "+selectedPod, claimVolume))...)
		if got.status != tc.status || !strings.Contains(got.errOut, tc.says) || tc.says == "" && got.errOut != "" || tc.status == 0 && got.summary(t) != tc.want {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestCheckGoesOnPastAMissingProfile(t *testing.T) {
	got := check(t, "-o json", profileYAML("p", ""), namespaceYAML("gone"), podYAML("name: a, "+selectedPod, ""), podYAML("name: b, namespace: shop, "+selectedPod, ""))
	if got.summary(t) != "pod/b Stateless" || got.status != 1 || !strings.Contains(got.errOut, `"gone"`) {
		t.Errorf("got %+v", got)
	}
}

func TestCheckExitStatus(t *testing.T) {
	documents := []string{profileYAML("p", ""), appYAML("Deployment", "", nfsVolume), podYAML("name: unselected, labels: {a: b}", "")}
	for _, tc := range []struct {
		args   string
		status int
		says   string
	}{
		{"", 0, ""},
		{"--fail-on Mixed,NoHold", 0, ""},
		{"--fail-on Stateless --show-unselected", 0, ""},
		{"--fail-on Mixed,unfenced --fail-on violations", 2, "failed: 1 of 1 selected workload\n  deployment/db in default: Unfenced, Violation\n"},
		{"--fail-on Mixed -l a=b --show-unselected", 1, "--fail-on checked nothing"},
		{"--fail-on Mixed -l a=b --allow-empty", 0, "not selected"},
		{"--fail-on Mixd", 1, `unknown --fail-on "Mixd"; choose from Mixed, Unfenced, Pinned, Safe, Stateless, Violation, NoHold`},
		{"--fail-on=", 1, "--fail-on is empty"},
		{"--profile=", 1, "--profile is empty"},
		{"--filename=", 1, "-f was given an empty name"},
		{"b.yaml", 1, "each file needs its own -f"},
		{"-A", 1, "-A is for a cluster"},
		{"-o wide", 1, "unknown output format"},
		{"--from-cluster", 1, "absent"},
	} {
		if got := check(t, tc.args, documents...); got.status != tc.status || !strings.Contains(got.errOut, tc.says) {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestCheckKeepsControlCharactersOffTheTerminal(t *testing.T) {
	const hostile = `"x\e[2J\x9b\u202e\r\x7f"`
	pod := podYAML("name: "+hostile+", namespace: "+hostile+", "+selectedPod, hostile+": 1, volumes: [{name: "+hostile+", csi: {driver: "+hostile+"}}]")
	for _, got := range []checkRun{
		check(t, "--fail-on Unfenced", profileYAML("p", "deny: [Unfenced]"), pod),
		check(t, "-o json", profileYAML("p", ""), pod),
		check(t, "-o yaml", profileYAML("p", ""), pod),
		check(t, "", pod),
		check(t, "", profileYAML("p", "podSelector: {matchLabels: {"+hostile+": 1}}")),
	} {
		all := got.out + got.errOut
		if all == "" || strings.ContainsFunc(all, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("got %q", all)
		}
	}
	if got := check(t, "-o json", profileYAML("p", ""), pod).summary(t); got != "pod/x\x1b[2J\u009b\u202e\r\x7f Unfenced" {
		t.Errorf("JSON changed the name: %q", got)
	}
}

func TestCheckStopsWaitingForInput(t *testing.T) {
	in, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := checkInput(ctx, t, in, "-f -"); got.errOut != "error: interrupted\n" {
		t.Errorf("got %+v", got)
	}
}

func TestCheckClusterErrors(t *testing.T) {
	for _, tc := range []struct {
		args, broken string
		status       int
		want         string
	}{
		{args: "check db.yaml", want: `"db.yaml" is not TYPE/NAME`},
		{args: "check statefulsets.apps/db", want: "statefulset/db not found"},
		{args: "check sts/db -A", want: "names do not go with -A"},
		{args: "check -R", want: "only for -f"},
		{"check", "profiles", http.StatusNotFound, "KubeStow is not installed"},
		{args: "check -n other", want: `namespace "other" not found`},
		{"check -A", "persistentvolumes", http.StatusForbidden, "cannot list persistentvolumes: cannot list resource\n" + neededRights},
	} {
		api := clitest.NewAPI(t, NewCommand, clitest.Namespace)
		api.Refuse(tc.status, tc.broken)
		if out, status := api.Stow(tc.args); status != output.StatusError || !strings.HasPrefix(out, "error: ") || !strings.Contains(out, tc.want) {
			t.Errorf("%s: got %q and exit status %d; want %s", tc.args, out, status, tc.want)
		}
	}
}
