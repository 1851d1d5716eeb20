package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/manifest"
	"kubestow.io/kubestow/test/cluster"
)

// checkedStorage has a claim that only the cluster knows to be bound.
const checkedStorage = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: NAMESPACE}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: check-static
  csi: {driver: check.fenced.example, volumeHandle: one}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {storageClassName: check-static, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

// No pod of these is scheduled, so they take nothing from other tests.
const (
	checkedEarly = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: early, labels: {tier: old}}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: early}}
  template:
    metadata: {labels: {app: early, kubestow.io/failover: "true"}}
    spec:
      schedulerName: none
      containers: [{name: app, image: pause}]
      volumes: [{name: share, nfs: {server: nfs.example, path: /early}}]
`
	checkedLate = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: mixed}
spec:
  selector: {matchLabels: {app: mixed}}
  template:
    metadata: {labels: {app: mixed, kubestow.io/failover: "true"}}
    spec:
      schedulerName: none
      containers: [{name: app, image: pause}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: share, nfs: {server: nfs.example, path: /mixed}}]
---
apiVersion: v1
kind: Pod
metadata: {name: safe, labels: {kubestow.io/failover: "true"}}
spec:
  schedulerName: none
  containers: [{name: app, image: pause}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: scratch}]
---
apiVersion: v1
kind: Pod
metadata: {name: unselected}
spec: {schedulerName: none, containers: [{name: app, image: pause}]}
`
)

// stowCheck returns what the command finds, sorted and without generated names, and its exit status.
func stowCheck(t *testing.T, c *cluster.Cluster, namespace string, args ...string) (string, int) {
	t.Helper()
	out, err := c.Kubectl(t.Context(), append([]string{"stow", "check", "-n", namespace, "-o", "json"}, args...)...)
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	}
	var findings []struct {
		Kind, Namespace, Name, Verdict string
		NoHold                         bool
	}
	if jsonErr := json.Unmarshal([]byte(out), &findings); jsonErr != nil {
		t.Fatal(errors.Join(jsonErr, err))
	}
	var found []string
	for _, f := range findings {
		name, _, _ := strings.Cut(f.Name, "-")
		text := f.Kind + "/" + name + " " + f.Verdict
		if f.NoHold {
			text += " noHold"
		}
		if f.Namespace == namespace {
			found = append(found, text)
		}
	}
	slices.Sort(found)
	return strings.Join(found, ", "), status
}

func TestCheckAgreesWithTheCluster(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	createUntilTestEnds(t, c, rawProfile(t, "check", `fencing: {fenced: [{driver: check.fenced.example}]}`))
	namespace := newNamespace(t, c, "")
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "manifest.yaml")
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "NAMESPACE", namespace)), 0o600))
		return path
	}
	storage, early, late := file(checkedStorage), file(checkedEarly), file(checkedLate)
	var pods corev1.PodList
	awaitPods := func(want int) {
		eventually(t, func(ctx context.Context) error {
			if err := c.Client.List(ctx, &pods, client.InNamespace(namespace)); err != nil || len(pods.Items) != want {
				return errors.Join(fmt.Errorf("%d pods, want %d", len(pods.Items), want), err)
			}
			return nil
		})
	}

	kubectl(t, c, "apply", "-n", namespace, "-f", storage, "-f", early)
	t.Cleanup(func() {
		_, err := c.Kubectl(context.Background(), "delete", "pv", namespace, "--wait=false")
		must(t, err)
	})
	awaitPods(1)
	refuseHolds(t, c, &pods.Items[0])
	kubectl(t, c, "wait", "-n", namespace, "pvc/data", "--for=jsonpath={.status.phase}=Bound", "--timeout", patience.String())
	if got, status := stowCheck(t, c, namespace, "--fail-on", "NoHold"); got != "" || status != 1 {
		t.Errorf("before opting in: got %q and status %d, want nothing and 1", got, status)
	}

	kubectl(t, c, "label", "namespace", namespace, v1alpha1.LabelProfile+"=check")
	eventually(t, func(ctx context.Context) error {
		out, err := c.Kubectl(ctx, "create", "-n", namespace, "-f", late, "--dry-run=server", "-o", "yaml")
		if err == nil && !strings.Contains(out, v1alpha1.AnnotationFencing+": Safe") {
			return errors.New("the webhook gives no verdict yet")
		}
		return err
	})
	kubectl(t, c, "create", "-n", namespace, "-f", late)
	awaitPods(4)
	for _, pod := range pods.Items {
		if got, want := pod.Annotations[v1alpha1.AnnotationFencing], map[string]string{"safe": "Safe", "mixed-0": "Mixed"}[pod.Name]; got != want {
			t.Errorf("the webhook gave %s the verdict %q, want %q", pod.Name, got, want)
		}
	}

	const (
		old  = "Deployment/early Unfenced, Pod/early Unfenced noHold"
		next = "Pod/safe Safe, StatefulSet/mixed Mixed"
		all  = old + ", " + next
	)
	dump := file(kubectl(t, c, "get", "-n", namespace, "all,pvc", "-o", "yaml") + "---\n" +
		kubectl(t, c, "get", "-o", "yaml", "pv/"+namespace, "namespace/"+namespace, "profile/check"))
	for _, tc := range []struct {
		args   []string
		want   string
		status int
	}{
		{nil, all, 0},
		{[]string{"-A", "-l", "tier=old", "--fail-on", "NoHold"}, old, 2},
		{[]string{"sts/mixed", "pod/safe", "--fail-on", "NoHold,Violation"}, next, 0},
		{[]string{"pod/mixed-0", "--fail-on", "Mixed"}, "Pod/mixed Mixed", 2},
		{[]string{"-f", late}, "", 0},
		{[]string{"-f", late, "--from-cluster"}, next, 0},
		{[]string{"-f", dump}, all, 0},
	} {
		if got, status := stowCheck(t, c, namespace, tc.args...); got != tc.want || status != tc.status {
			t.Errorf("%v: got %q and status %d, want %q and %d", tc.args, got, status, tc.want, tc.status)
		}
	}
	if _, err := c.Kubectl(t.Context(), "stow", "check", "--as", "visitor"); err == nil || !strings.Contains(err.Error(), "kubectl stow check needs to") {
		t.Errorf("with no rights: got %v", err)
	}
}

// The reader of manifests has no schema, so its rules must be kept to the API server's.
func TestCheckRefusesTheProfilesThatTheSchemaDoes(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	for spec, valid := range map[string]bool{
		`fencing: {}`: true,
		`{mode: Warn, fencing: {podSelector: {}, failoverAfter: 1m30s, evictMixedVolumeTypes: true, deny: [Mixed, Unfenced, Pinned, Safe, Stateless]}}`: true,
		`fencing: {fenced: [{driver: A.example, storageClasses: [a.b]}], podSelector: {matchExpressions: [{key: a/b, operator: Exists}]}}`:              true,

		`mode: warn`:                                                                        false,
		`fencing: {denied: [Mixed]}`:                                                        false,
		`fencing: {deny: [Fenced]}`:                                                         false,
		`fencing: {failoverAfter: 0s}`:                                                      false,
		`fencing: {failoverAfter: 10}`:                                                      false,
		`fencing: {fenced: [{}]}`:                                                           false,
		`fencing: {fenced: [a.example]}`:                                                    false,
		`fencing: {fenced: [{driver: a/b}]}`:                                                false,
		`fencing: {fenced: [{driver: a, storageClasses: ["a,b"]}]}`:                         false,
		`fencing: {podSelector: {app: db}}`:                                                 false,
		`fencing: {podSelector: {matchLabels: {a: true}}}`:                                  false,
		`fencing: {podSelector: {matchLabels: {a=b: c}}}`:                                   false,
		`fencing: {podSelector: {matchExpressions: [{key: a, operator: In}]}}`:              false,
		`fencing: {podSelector: {matchExpressions: [{key: a, operator: Is, values: [b]}]}}`: false,
	} {
		p := rawProfile(t, "check-typo", spec)
		text, err := p.MarshalJSON()
		must(t, err)
		_, offline := manifest.Read(manifest.Options{Paths: []string{manifest.Stdin}, Stdin: strings.NewReader(string(text))})
		server := c.Client.Create(t.Context(), p, client.DryRunAll, client.FieldValidation("Strict"))
		if (offline == nil) != valid || (server == nil) != valid {
			t.Errorf("%s: offline: %v; the API server: %v; want valid: %t", spec, offline, server, valid)
		}
	}
}
