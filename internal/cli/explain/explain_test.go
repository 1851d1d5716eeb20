package explain

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/clitest"
)

func explainScene(t *testing.T, objects ...string) *clitest.API {
	t.Helper()
	api := clitest.NewAPI(t, NewCommand, clitest.Namespace, clitest.Profile("{fencing: {fenced: [{driver: drbd}]}}"), clitest.Node("a", "True"), clitest.Node("b", "Unknown"),
		clitest.NodeDisk("a", 0), clitest.Lease(chart.Manager, 0), clitest.Lease(chart.Scheduler, 0),
		`{kind: Deployment, apiVersion: apps/v1, metadata: {name: stow-manager, namespace: kubestow-system},
			spec: {template: {spec: {containers: [{name: manager, args: ["--scheduler-names=kubestow,roomy"]}]}}}}`,
		clitest.Object("Pod", "p", "", `spec: {schedulerName: kubestow, tolerations: [{operator: Exists, tolerationSeconds: 300}]}`))
	api.Put(objects...)
	return api
}

func podFields(metadata, rest string) string { return clitest.Object("Pod", "p", metadata, rest) }

func refusedWith(message string) string {
	return podFields("", fmt.Sprintf(`status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: %q}]}`, message))
}

func managerEvent(name, reason, message string, age time.Duration) string {
	return clitest.Object("Event", name, "", fmt.Sprintf("involvedObject: {uid: Pod-p}, reportingComponent: kubestow.io/manager, reason: %s, message: %q, lastTimestamp: %s", reason, message, clitest.Ago(age)))
}

var (
	placedReplicaScene = []string{
		podFields(`labels: {kubestow.io/replica-group: store}, annotations: {kubestow.io/disk: data=2Ki, kubestow.io/spread-by: zone, kubestow.io/applied: "schedulerName,env"}`,
			"spec: {nodeName: a}, status: {phase: Running}"),
		clitest.Object("Pod", "q", "labels: {kubestow.io/replica-group: store}", "spec: {nodeName: b}"),
		clitest.Object("Pod", "done", "labels: {kubestow.io/replica-group: store}", "spec: {nodeName: a}, status: {phase: Failed}"),
	}
	lostWriterScene = []string{
		podFields(clitest.Selected+", annotations: {kubestow.io/applied: hold, kubestow.io/fencing: Unfenced}", "spec: {"+clitest.FencingGate+", "+clitest.OnShare+", "+clitest.Hold+"}"),
		clitest.Object("Pod", "old", "", "spec: {nodeName: b, "+clitest.OnShare+"}"),
		managerEvent("late", "WaitingForLostNode", "pod old on node b \x1b[2J may write", 4*time.Minute),
		managerEvent("early", "WaitingForWriter", "outdated", 9*time.Minute),
	}
	safePod = []string{
		podFields(clitest.Selected+", annotations: {kubestow.io/fencing: Unfenced}, ownerReferences: [{kind: StatefulSet, controller: true}]", "spec: {nodeName: a, "+clitest.OnClaim+"}, status: {phase: Running}"),
		clitest.Object("PersistentVolumeClaim", "disk", "", "spec: {volumeName: v}"),
		"{kind: PersistentVolume, apiVersion: v1, metadata: {name: v}, spec: {csi: {driver: drbd}}}",
	}
)

func TestExplainAPlacedPod(t *testing.T) {
	api := explainScene(t, placedReplicaScene...)
	api.Want("explain pod/p", 0, `
Pod p in shop is running on node a.

Why it is there
  The scheduler kubestow chose the node.
  Replica group store allows at most 1 per zone.
    its domain is z-a
    1 other replica: on b
  It needs 2Ki in pool data.
    5Ki is left for other pods: of 10Ki, 2Ki is used, 2Ki promised and 1Ki margin

What the webhook changed
  schedulerName: sent it to the scheduler kubestow
  env: added the Profile's entries

If its node is lost
  Left to Kubernetes, which evicts it after 5m.
  Fencing does not apply: the Profile's podSelector does not select it.

What to do
  Nothing.
`)
	api.WantJSON("explain p", `{"namespace": "shop", "name": "p", "state": "Running", "node": "a", "profile": "production", "waits": [],
		"placement": {"scheduler": "kubestow",
			"group": {"name": "store", "required": true, "spreadBy": "zone", "maxPerDomain": 1, "domain": "z-a", "others": [{"pod": "q", "node": "b"}]},
			"disks": [{"pool": "data", "bytes": 2048,
				"space": {"limit": "Filesystem", "capacityBytes": 10240, "usedBytes": 2048, "promisedBytes": 2048, "marginBytes": 1024, "headroomBytes": 5120}}]},
		"changes": [{"name": "schedulerName", "message": "sent it to the scheduler kubestow"}, {"name": "env", "message": "added the Profile's entries"}],
		"nodeLoss": {"selected": false, "verdict": "Stateless", "outcome": "left to Kubernetes, which evicts it after 5m",
			"details": ["Fencing does not apply: the Profile's podSelector does not select it."]},
		"notRead": [], "advice": [{"text": "Nothing."}]}`)
}

func TestExplainAWriterOnALostNode(t *testing.T) {
	api := explainScene(t, lostWriterScene...)
	api.Want("explain p", 0, `
Pod p in shop has waited 10m behind a scheduling gate.

Why it waits
  Volume share (nfs files:/a) may still be written by pod old on node b, which is unreachable.

What the webhook changed
  hold: made it wait for other writers of its volumes, and stay on a lost node

If its node is lost
  Unfenced: held, so that there is no second writer.
    volume share is Unfenced: nfs, which nothing fences

What to do
  Bring node b back, and work goes on by itself. Until then its pods may still be writing.
  If it will not return, power it off. Only once you know that it is off:
    kubectl stow release b
`)
	api.Refuse(http.StatusForbidden, "profiles", "nodes", "leases", "deployments", "clusterrolebindings")
	api.Want("explain p", 0, `
Pod p in shop has waited 10m behind a scheduling gate.

Why it waits
  It has the gate kubestow.io/fencing, which stays while another pod may write one of its unfenced volumes.
    The manager said 4m ago: pod old on node b ?[2J may write

What the webhook changed
  hold: made it wait for other writers of its volumes, and stay on a lost node

If its node is lost
  Not known.
  Unless KubeStow fails it over, it is left to Kubernetes, which never evicts it, as it tolerates that.
  Its verdict was Unfenced when it was created.

Not read
  whether the manager is running: you may not get leases
  which writer it waits for: you may not get profiles
  whether fencing selects it, and its verdict: you may not get profiles

What to do
  Do not force-delete the other pod: it may still be writing.
  For what was not read, have someone with the ClusterRole kubestow-inspect run this command.
`)
}

// Each case gives whole sections of the text.
func TestExplainSections(t *testing.T) {
	importer := func(status string) []string {
		return []string{podFields("", "spec: {"+clitest.ImportGate+", "+clitest.OnClaim+"}"), clitest.Object("Import", "debian", "", "spec: {target: {claimName: disk}}, status: {"+status+"}")}
	}
	with := func(base []string, more ...string) []string { return append(append([]string{}, base...), more...) }
	const owned = "ownerReferences: [{kind: StatefulSet, uid: s, controller: true}]"
	unheld := []string{podFields(clitest.Selected+", "+owned, "spec: {nodeName: a, "+clitest.OnShare+"}, status: {phase: Running}")}
	for name, tc := range map[string]struct {
		objects, refused, want []string
	}{
		"an Import under way": {
			objects: importer(`progress: 25%, bytesDone: 1024, bytesTotal: 4096, ` + clitest.NotReady("Reconciling", "Importing", "attempt 1")),
			want: []string{"Why it waits\n  Import debian has yet to fill its claim disk.\n    Working, Importing, 25% of 4Ki",
				"What to do\n  Wait for Import debian. The pod then starts by itself.\n    kubectl stow status import/debian --watch -n shop"},
		},
		"an Import that gave up": {
			objects: importer(clitest.NotReady("Stalled", "RetryLimitReached", "404")),
			want: []string{"Why it waits\n  Import debian has yet to fill its claim disk.\n    Stalled, RetryLimitReached\n    404",
				"What to do\n  Fix what blocks Import debian. The pod then starts by itself.\n    kubectl describe import/debian -n shop"},
		},
		"no manager to remove a gate": {
			objects: []string{podFields("", "spec: {schedulingGates: [{name: kubestow.io/import}, {name: queue}, {name: kubestow.io/fencing}]}"), clitest.Lease(chart.Manager, time.Hour)},
			want: []string{"Why it waits\n  The manager, which removes KubeStow's gates, is not running: the Lease kubestow-manager was last renewed 60m ago.\n" +
				"  No Import of its claims is unfinished. The gate kubestow.io/import goes once their movers have stopped.\n  It has the scheduling gate queue, which is not KubeStow's.\n" +
				"  It also has the gate kubestow.io/fencing, which goes last, once no other pod writes its unfenced volumes."},
		},
		"a Sync's target": {
			objects: []string{podFields("", "spec: {schedulingGates: [{name: kubestow.io/sync}]}"), managerEvent("e", "WaitingForSync", "claim disk is the target of Sync db", time.Minute)},
			want: []string{"Why it waits\n  It has the gate kubestow.io/sync, as a claim that it writes is a Sync's target or on standby.\n" +
				"    The manager said 60s ago: claim disk is the target of Sync db"},
		},
		"a sibling has the volume": {
			objects: with(lostWriterScene, podFields(owned, ""), clitest.Object("Pod", "old", owned, "spec: {nodeName: a}")),
			want:    []string{"What to do\n  The two pods have one owner, and only one of them can run. Scale it to one replica, or give each its own volume."},
		},
		"an older rival is itself blocked": {
			objects: with(lostWriterScene, clitest.Object("Pod", "old", "", "spec: {volumes: [{name: other, nfs: {server: files, path: /b}}]}"),
				clitest.Object("Pod", "a-rival", clitest.Selected, "spec: {"+clitest.FencingGate+", volumes: [{name: a, nfs: {server: files, path: /a}}, {name: b, nfs: {server: files, path: /b}}]}")),
			want: []string{"Why it waits\n  It is due to pass the gate kubestow.io/fencing: no other pod writes its unfenced volumes."},
		},
		"refused": {
			objects: []string{refusedWith("0/6 nodes are available: 1 Insufficient cpu, 5 node(s) had too little disk headroom. needs 9Gi (free 1Gi there, or ask for less), " +
				"no new claims to deallocate, preemption: 0/6 nodes are available: 6 node(s) had untolerated taint.")},
			want: []string{"Why it waits\n  The scheduler kubestow found no place among 6 nodes.\n    5 nodes had too little disk headroom\n    1 node: Insufficient cpu\n    needs 9Gi (free 1Gi there, or ask for less)",
				"What to do\n  Free space in the pool, add a node, or ask for less. To see every node's room:\n    kubectl stow nodes\n  Lower its requests, or add a node."},
		},
		"our scheduler is down": {
			objects: []string{podFields("", "spec: {schedulerName: roomy}"), clitest.Lease(chart.Scheduler, time.Minute)},
			want:    []string{"Why it waits\n  KubeStow's scheduler is not running: the Lease kubestow-scheduler was last renewed 60s ago.", "What to do\n  Get the scheduler running.\n    kubectl stow doctor"},
		},
		"a scheduler that may be ours": {
			objects: []string{podFields("", "spec: {schedulerName: roomy}")}, refused: []string{"deployments"},
			want: []string{"Why it waits\n  The scheduler roomy has not answered yet.", "Not read\n  whether the scheduler roomy is KubeStow's: you may not get deployments"},
		},
		"a claim that its provisioner ignores": {
			objects: []string{podFields("", "spec: {schedulerName: default-scheduler, volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]}"),
				clitest.Object("PersistentVolumeClaim", "c", "annotations: {volume.kubernetes.io/selected-node: a}", "")},
			want: []string{"Why it waits\n  It has been given a node, and waits there for a volume for its claim c."},
		},
		"a misspelt scheduler": {
			objects: []string{podFields("", "spec: {schedulerName: kubstow}")},
			want:    []string{"Why it waits\n  It names the scheduler kubstow, which has not answered. KubeStow's answers to: kubestow, roomy."},
		},
		"a claim and an annotation in one pool": {
			objects: []string{podFields("annotations: {kubestow.io/disk: data=2Ki}", "spec: {nodeName: a, "+clitest.OnClaim+"}, status: {phase: Running}"),
				clitest.Object("PersistentVolumeClaim", "disk", "", "spec: {storageClassName: local, resources: {requests: {storage: 1Ki}}}")},
			want: []string{"Why it is there\n  The scheduler kubestow chose the node.\n" +
				"  It needs 2Ki in pool data.\n    5Ki is left for other pods: of 10Ki, 2Ki is used, 2Ki promised and 1Ki margin\n" +
				"  Its claim disk takes 1Ki in pool data.\n    5Ki is left for other pods: of 10Ki, 2Ki is used, 2Ki promised and 1Ki margin\n" +
				"  In pool data these add up to 3Ki: 2Ki of its own + 1Ki for claim disk."},
		},
		"another scheduler": {
			objects: []string{refusedWith("pod group is not ready"), podFields("annotations: {kubestow.io/disk: 1Gi}", "spec: {schedulerName: gang}")},
			want: []string{"Why it waits\n  The scheduler gang, which is not KubeStow's, says: pod group is not ready",
				"What it asks for\n  It needs 1Gi in pool node.\n  KubeStow's scheduler has no say in this pod, so it checks none of that."},
		},
		"a Dataset with no copy": {
			objects: []string{refusedWith("0/2 nodes are available: 2 node(s) didn't match PersistentVolume's node affinity."), podFields("", "spec: {"+clitest.OnClaim+"}"),
				clitest.Object("Dataset", "disk", "", "status: {replicas: 2, "+clitest.NotReady("Reconciling", "Copying", "")+"}")},
			want: []string{"What to do\n  Wait for Dataset disk. The pod then starts by itself.\n    kubectl stow status dataset/disk --watch -n shop"},
		},
		"an injected import that fails": {
			objects: []string{podFields("", "spec: {nodeName: a}, status: {initContainerStatuses: [{name: kubestow-import, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}}]}")},
			want:    []string{"What to do\n  Follow the import. It retries by itself.\n    kubectl logs p -c kubestow-import -n shop"},
		},
		"a stale report": {
			objects: with(placedReplicaScene, clitest.NodeDisk("a", time.Hour)),
			want:    []string{"What to do\n  See why the agent of node a does not report its disks.\n    kubectl stow doctor"},
		},
		"promises that may not be read": {
			objects: placedReplicaScene, refused: []string{"persistentvolumes"},
			want: []string{"Not read\n  its node's disks: you may not list persistentvolumes"},
		},
		"a verdict that has changed": {
			objects: safePod,
			want:    []string{"If its node is lost\n  Safe: failed over after 10s.\n    volume disk is Fenced: CSI driver drbd, listed as fenced\n  Its verdict was Unfenced when it was created."},
		},
		"a template with a node": {
			objects: with(safePod, podFields("annotations: null, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, controller: true}], "+
				`managedFields: [{fieldsV1: {"f:spec": {"f:nodeName": {}}}}]`, "spec: {nodeName: b}")),
			want: []string{"What to do\n  Bring node b back. The pod is not failed over: its template's spec.nodeName ties every replacement to node b."},
		},
		"a needless hold": {
			objects: []string{podFields(clitest.Selected+", annotations: {kubestow.io/applied: hold}, ownerReferences: [{kind: ReplicaSet, controller: true}]",
				"spec: {nodeName: a, tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}]}")},
			want: []string{"If its node is lost\n  Stateless: evicted after 10s, as its hold has turned out to be needless."},
		},
		"a dry run": {
			objects: with(safePod, `{kind: Deployment, metadata: {name: stow-manager}, spec: {template: {spec: {containers: [{args: [--failover-dry-run=true]}]}}}}`, podFields("annotations: null", "")),
			want:    []string{"If its node is lost\n  Safe: only reported, as the chart's failover.dryRun is set; without it, failed over after 10s.\n    volume disk is Fenced: CSI driver drbd, listed as fenced"},
		},
		"a volume that may not be read is not taken for unfenced": {
			objects: safePod, refused: []string{"persistentvolumes"},
			want: []string{"If its node is lost\n  Not known.\n  Its verdict was Unfenced when it was created.", "Not read\n  its volumes, and so its verdict: you may not get persistentvolumes"},
		},
		"a failover that is braked": {
			objects: with(safePod, podFields("annotations: null", "spec: {nodeName: b}"), managerEvent("e", "FailoverBraked", "too many are lost", time.Minute)),
			want: []string{"Pod p in shop is on node b, which is unreachable.", "If its node is lost\n  Safe: failed over after 10s.\n    volume disk is Fenced: CSI driver drbd, listed as fenced\n" +
				"  Node b has been unreachable for 4m.\n  The manager said 60s ago: too many are lost"},
		},
		"a failover with no manager": {
			objects: with(safePod, podFields("", "spec: {nodeName: b}"), clitest.Lease(chart.Manager, time.Hour)),
			want: []string{"What to do\n  Get the manager running. Nothing is failed over, as the Lease kubestow-manager was last renewed 60m ago.\n    kubectl stow doctor\n" +
				"  If the pod is not failed over, its events say why.\n    kubectl events --for pod/p -n shop"},
		},
		"no hold": {
			objects: unheld,
			want:    []string{"What to do\n  Delete the pod while its node is healthy, and its replacement is held.\n    kubectl delete pod p -n shop"},
		},
		"no hold, and no grace period": {
			objects: with(unheld, podFields("", "spec: {terminationGracePeriodSeconds: 0}")),
			want: []string{"What to do\n  Delete the pod with --grace-period=1 while its node is healthy, and its replacement is held.\n" +
				"    kubectl delete pod p --grace-period=1 -n shop"},
		},
		"no hold, and no controller": {
			objects: with(unheld, podFields("ownerReferences: null", "")),
			want:    []string{"What to do\n  Nothing would replace the pod: keep its manifest, delete it while its node is healthy, and create it again."},
		},
		"no hold, on a node that is not Ready": {
			objects: with(unheld, clitest.Node("a", "False")),
			want:    []string{"What to do\n  Delete the pod while its node is healthy, and its replacement is held."},
		},
		"no hold, on a node that may not be read": {
			objects: unheld, refused: []string{"nodes"},
			want: []string{"What to do\n  Delete the pod while its node is healthy, and its replacement is held.\n" +
				"  For what was not read, have someone with the ClusterRole kubestow-inspect run this command."},
		},
		"a writer with no grace period": {
			objects: with(lostWriterScene, clitest.Object("Pod", "old", owned, "spec: {nodeName: a, terminationGracePeriodSeconds: 0}")),
			want: []string{"What to do\n  If a rollout led here, give the workload the strategy Recreate. To stop the other pod and let this one take over:\n" +
				"    kubectl delete pod old --grace-period=1 -n shop"},
		},
		"a writer with no controller": {
			objects: with(lostWriterScene, clitest.Object("Pod", "old", "", "spec: {nodeName: a}")),
			want: []string{"What to do\n  Pod old has no controller, so nothing would bring it back. If it is no longer needed:\n" +
				"    kubectl delete pod old -n shop"},
		},
		"a writer whose Node was deleted": {
			objects: with(lostWriterScene, clitest.Object("Pod", "old", "", "spec: {nodeName: gone}")),
			want:    []string{"What to do\n  The Node gone was deleted, but its machine may still run. Only once you know that it is off:\n    kubectl stow release gone"},
		},
		"an unselected writer on a lost node": {
			objects: []string{podFields("", "spec: {nodeName: b, "+clitest.OnShare+"}, status: {phase: Running}")},
			want: []string{"What to do\n  Power node b off, or bring it back, now. Nothing holds this pod, so a replacement can start while it still writes.\n" +
				"  If it will not return, power it off. Only once you know that it is off:\n    kubectl stow release b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			api := explainScene(t, tc.objects...)
			api.Refuse(http.StatusForbidden, tc.refused...)
			got, status := api.Stow("explain p")
			for _, section := range tc.want {
				if status != 0 || !strings.Contains("\n\n"+got+"\n", "\n\n"+section+"\n\n") {
					t.Errorf("exit status %d, and no section\n%s\n\nin\n%s", status, section, got)
				}
			}
		})
	}
}

// Two clusters can have a node of one name, and the taint frees its volumes without asking it.
func TestAdviceStaysInTheContextThatWasNamed(t *testing.T) {
	api := explainScene(t, lostWriterScene...)
	if got, _ := api.Stow("explain p --context there -n shop"); !strings.HasSuffix(got, "kubectl stow release b --context=there\n") {
		t.Errorf("the command is for the current context:\n%s", got)
	}
	for name, want := range map[string]string{"admin@arn:aws/a-1.b_c": "admin@arn:aws/a-1.b_c", "it's $(on)": `'it'\''s $(on)'`} {
		if got := shellWord(name); got != want {
			t.Errorf("shellWord(%q) = %s, want %s", name, got, want)
		}
	}
}

// The gate keeps a pod waiting when the Profile that selected it has gone, even if that was "default".
func TestExplainAgreesWithTheGateOnADeletedDefault(t *testing.T) {
	api := explainScene(t, lostWriterScene...)
	api.Put("{kind: Namespace, metadata: {name: shop, labels: {kubestow.io/profile: default}}}")
	if got, _ := api.Stow("explain p"); !strings.Contains(got, "may still be written by pod old on node b") {
		t.Errorf("it does not name the writer:\n%s", got)
	}
}

func TestExplainErrors(t *testing.T) {
	api := explainScene(t)
	const usage = "error: name one pod, as in: kubectl stow explain store-0; for a workload use kubectl stow check, and for an Import, Dataset or Sync use kubectl stow status\n"
	for _, args := range []string{"explain", "explain a b", "explain deployment/p"} {
		api.Want(args, 1, usage)
	}
	api.Want("explain ..", 1, "error: no pod \"..\" in namespace shop; if its workload cannot create it, see: kubectl events -n shop --types Warning\n")
	api.Want("explain p -n a/b", 1, "error: invalid namespace \"a/b\"\n")
	api.Refuse(http.StatusForbidden, "pods")
	api.Want("explain p", 1, "error: cannot get pods: cannot get resource\nkubectl stow explain needs to get the pod\n")
}

func TestRefusalsOfOtherShapes(t *testing.T) {
	for message, want := range map[string]string{
		`0/3 nodes are available: persistentvolumeclaim "a.b" not found. preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.`: `3 [] ["persistentvolumeclaim \"a.b\" not found"] true`,
		"0/2 nodes are available: 2 node(s) lacked the label example.com/rack to spread by.":                                                               "2 [2 nodes lacked the label example.com/rack to spread by] [] true",
		"0/1 nodes are available: 1 node(s) had no pool. one (a, b), two (c)":                                                                              `1 [1 node had no pool] ["one (a, b)" "two (c)"] true`,
		"no nodes available to schedule pods": "0 [] [] false",
	} {
		total, nodes, notes, ok := parseRefusal(message)
		if diff := cmp.Diff(want, fmt.Sprintf("%d %v %q %v", total, nodes, notes, ok)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", message, diff)
		}
	}
}
