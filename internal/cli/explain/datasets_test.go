package explain

import (
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/cli/internal/clitest"
)

func TestExplainDatasets(t *testing.T) {
	const (
		ready   = `conditions: [{type: Ready, status: "True", reason: Copied}]`
		oneCopy = "replicas: 1, readyReplicas: 1, copies: [{node: a, state: Ready}], " + ready
		shared  = "source: {dataset: {namespace: models, name: chat}}"
		busy    = "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) didn't match PersistentVolume's node affinity."
		more    = `--type=merge -p '{"spec":{"maxReplicas":2}}'`
	)
	copying := clitest.NotReady("Reconciling", "Copying", "")
	said := func(reason string) string {
		return ", waitingPods: [{uid: Pod-p, reason: " + reason + ", message: the manager's words}]"
	}
	running := podFields("", "spec: {nodeName: a}, status: {phase: Running}")
	for name, c := range map[string]struct {
		pod, metadata, spec, status, claim string
		want                               []string
		not                                string
	}{
		"a drained node": {pod: refusedWith(busy), status: "replicas: 1, copies: [{node: b, state: Copying}, {node: a, state: Cordoned}], " + copying + said("Copying"),
			want: []string{"Dataset disk has no whole copy on a node that takes pods.", "cordoned: a\n    being made: b", "Wait for Dataset disk.", "kubectl uncordon a"}, not: "widen"},
		"no free CPU, and no more copies allowed": {pod: refusedWith(busy), spec: "replicas: 1", status: oneCopy + said("ReplicaLimitReached"),
			want: []string{"It fits no node that has a copy of Dataset disk.\n    ready: a\n    the manager's words", "kubectl patch dataset/disk " + more + " -n shop"}, not: "Lower its requests"},
		"the manager has not listed it":  {pod: refusedWith(busy), spec: "replicas: 1", status: oneCopy, want: []string{more}},
		"every matching node has a copy": {pod: refusedWith(busy), status: oneCopy, want: []string{"Let the nodeSelector and pod.tolerations of Dataset disk include"}, not: "maxReplicas"},
		"it fits no matching node":       {pod: refusedWith(busy), status: oneCopy + said("NoNodeFits"), want: []string{"Make room for the pod on a node that may have a copy"}},
		"it fits no node at all": {pod: refusedWith("0/2 nodes are available: 2 Insufficient cpu."), status: oneCopy + said("NoNodeFits"),
			want: []string{"Lower its requests"}, not: "Dataset disk"},
		"a damaged copy": {pod: refusedWith(busy), status: "replicas: 1, copies: [{node: a, state: Damaged}], " + clitest.NotReady("Reconciling", "CopyDamaged", "no peer"),
			want: []string{"no peer\n    damaged: a", "Fix what blocks Dataset disk."}},
		"no consent": {pod: refusedWith("unbound"), spec: shared, status: clitest.NotReady("Reconciling", "NotShared", ""),
			want: []string{"names Dataset chat in namespace models, which does not exist or is not shared", "add shop to spec.shareWith.\n    kubectl edit dataset/chat -n models"}},
		"the owner has too few": {pod: refusedWith(busy), spec: shared, status: oneCopy + said("ReplicaLimitReached"), want: []string{"kubectl patch dataset/chat " + more + " -n models"}},
		"the owner is blocked":  {pod: refusedWith(busy), spec: shared, status: clitest.NotReady("Reconciling", "OwnerNotReady", ""), want: []string{"kubectl describe dataset/chat -n models"}},
		"a deleted Dataset":     {pod: refusedWith("deleted"), metadata: "deletionTimestamp: " + clitest.Ago(0), want: []string{"Dataset disk is being deleted"}},
		"a deleted claim":       {pod: refusedWith("deleted"), status: oneCopy, claim: "deletionTimestamp: " + clitest.Ago(0), want: []string{"Stop the pods that still use the old claim."}},
		"running on a damaged copy": {pod: running, status: "copies: [{node: a, state: Damaged, message: a.bin differs}]",
			want: []string{"What is wrong with its data\n  The copy of Dataset disk on its node is damaged: a.bin differs."}},
		"running without consent": {pod: running, spec: shared, status: clitest.NotReady("Reconciling", "NotShared", ""), want: []string{"a replacement will not start"}},
		"running on a good copy":  {pod: running, status: oneCopy, want: []string{"What to do\n  Nothing."}},
	} {
		got, exit := explainScene(t, c.pod, podFields("", "spec: {"+clitest.OnClaim+"}"),
			clitest.Object("PersistentVolumeClaim", "disk", "ownerReferences: [{apiVersion: kubestow.io/v1alpha1, kind: Dataset, name: disk}], "+c.claim, "spec: {volumeName: v}"),
			clitest.Object("Dataset", "disk", c.metadata, "spec: {"+c.spec+"}, status: {"+c.status+"}")).Stow("explain p")
		for _, want := range c.want {
			if exit != 0 || !strings.Contains(got, want) {
				t.Errorf("%s: exit status %d, and no %q in\n%s", name, exit, want, got)
			}
		}
		if c.not != "" && strings.Contains(got, c.not) {
			t.Errorf("%s: %q in\n%s", name, c.not, got)
		}
	}
}
