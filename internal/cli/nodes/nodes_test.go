package nodes

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/clitest"
	"kubestow.io/kubestow/internal/cli/internal/disks"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/headroom"
)

const gi = 1 << 30

func space(capacity, free, margin int64) v1alpha1.Space {
	return v1alpha1.Space{CapacityBytes: capacity * gi, FreeBytes: free * gi, MarginBytes: margin * gi}
}

func nodeDisk(name string, age time.Duration, filesystems ...v1alpha1.Filesystem) v1alpha1.NodeDisk {
	return v1alpha1.NodeDisk{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     v1alpha1.NodeDiskStatus{MeasuredAt: metav1.NewTime(clitest.Now.Add(-age)), Filesystems: filesystems},
	}
}

func writer(node, need string) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{UID: types.UID("on-" + node), Annotations: map[string]string{v1alpha1.AnnotationDisk: need}},
		Spec:       corev1.PodSpec{NodeName: node, SchedulerName: v1alpha1.DefaultSchedulerName},
	}
}

func sampleCluster() headroom.Cluster {
	both := []v1alpha1.Pool{{Name: "node"}, {Name: "data", Cap: new(space(20, 15, 1))}}
	only := []v1alpha1.Pool{{Name: "node"}}
	c := headroom.Cluster{
		NodeDisks: []v1alpha1.NodeDisk{
			nodeDisk("a", time.Second, v1alpha1.Filesystem{Space: space(100, 70, 20), Pools: both}),
			nodeDisk("b", time.Second, v1alpha1.Filesystem{Space: space(100, 10, 20), Pools: both}),
			nodeDisk("c", time.Hour, v1alpha1.Filesystem{Space: space(100, 100, 20), Pools: only, Inodes: &v1alpha1.Inodes{Total: 9, Free: 1, Margin: 1}}),
			nodeDisk("deleted", time.Second, v1alpha1.Filesystem{Space: space(100, 100, 20), Pools: only}),
		},
		Pods: []corev1.Pod{writer("a", "data=7Gi")},
	}
	c.NodeDisks[0].Status.Pods = []v1alpha1.PodUsage{{UID: "on-a", Pool: "data", WrittenBytes: 2 * gi}}
	c.NodeDisks[2].Status.Problems = []v1alpha1.PoolProblem{{Pool: "data", Message: "open /data/\x1b[2J: permission denied"}}
	for _, name := range []string{"d", "c", "b", "a"} {
		c.Nodes = append(c.Nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	return c
}

func TestTable(t *testing.T) {
	const want = `NODE  POOL  USAGE                 SIZE   USED  PROMISED  FREE  MARGIN  NOTE
a     data  █████▒▒▒▒▒·········░  20Gi   5Gi   5Gi       9Gi   1Gi
a     node  ██████▒·········░░░░  100Gi  30Gi  5Gi       45Gi  20Gi    shared with data
b     data  ██████████████████░░  100Gi  90Gi  0         0     20Gi    10Gi past its margin; its filesystem is tighter than its cap; shared with node
b     node  ██████████████████░░  100Gi  90Gi  0         0     20Gi    10Gi past its margin; shared with data
c     data  -                     -      -     -         -     -       stale: report is 60m old; not measured: open /data/?[2J: permission denied
c     node  ················░░░░  100Gi  0     0         80Gi  20Gi    stale: report is 60m old; out of inodes
d     -     -                     -      -     -         -     -       no report; is stow-agent running there?

█ used  ▒ promised  · free  ░ margin
`
	nodes := disks.Summarize(sampleCluster(), clitest.Now)
	if diff := cmp.Diff(want, renderNodes(nodes, clitest.Now, false)); diff != "" {
		t.Errorf("plain table (-want +got):\n%s", diff)
	}
	coloured := renderNodes(nodes, clitest.Now, true)
	if coloured == want || regexp.MustCompile("\x1b\\[[0-9]*m").ReplaceAllString(coloured, "") != want {
		t.Errorf("the coloured table should differ by colour only:\n%s", coloured)
	}
}

func TestBarKeepsItsWidth(t *testing.T) {
	for _, s := range []disks.Space{
		{},
		{CapacityBytes: 3, UsedBytes: 1, PromisedBytes: 1, HeadroomBytes: 1},
		{CapacityBytes: 10, UsedBytes: 9, PromisedBytes: 1 << 60, MarginBytes: 50, HeadroomBytes: -1 << 60},
		{CapacityBytes: 10, MarginBytes: -5, HeadroomBytes: 500},
	} {
		if got := []rune(bar(false, &s)); len(got) != barWidth {
			t.Errorf("bar(%+v) = %q", s, string(got))
		}
	}
}

func TestAgeIgnoresTheNodesClock(t *testing.T) {
	entry := func(age time.Duration, fields string) metav1.ManagedFieldsEntry {
		e := metav1.ManagedFieldsEntry{Time: new(metav1.NewTime(clitest.Now.Add(-age)))}
		if err := json.Unmarshal([]byte(fields), &e.FieldsV1); err != nil {
			t.Fatal(err)
		}
		return e
	}
	disk := nodeDisk("a", -24*time.Hour)
	disk.ManagedFields = []metav1.ManagedFieldsEntry{entry(time.Hour, `{"f:status":{"f:sequence":{}}}`), entry(0, `{"f:metadata":{}}`)}
	if got := clitest.Now.Sub(disks.ReportedAt(&disk).Time); got != time.Hour {
		t.Errorf("age = %v, want 1h", got)
	}
}

func TestJSONOfOnePool(t *testing.T) {
	nodes, err := keepPool(disks.Summarize(sampleCluster(), clitest.Now), "data")
	if err != nil {
		t.Fatal(err)
	}
	got, err := json.Marshal([]disks.Node{nodes[0], nodes[3]})
	if err != nil {
		t.Fatal(err)
	}
	const want = `[{"name":"a","report":"Current","reportedAt":"2030-01-01T11:59:59Z","pools":[{"name":"data","space":{"limit":"Cap",` +
		`"capacityBytes":21474836480,"usedBytes":5368709120,"promisedBytes":5368709120,"marginBytes":1073741824,"headroomBytes":9663676416}}]},` +
		`{"name":"d","report":"Missing","pools":[]}]`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// smallCluster has node a on the second page of nodes.
func smallCluster(t *testing.T) *clitest.API {
	t.Helper()
	return clitest.NewAPI(t, NewCommand, clitest.Node("b", "True"), clitest.Node("c", "True"), clitest.Node("a", "True"),
		`{kind: NodeDisk, apiVersion: kubestow.io/v1alpha1, metadata: {name: a}, status: {filesystems: [{capacityBytes: 9, freeBytes: 7, pools: [{name: node}]}]}}`)
}

func TestOutput(t *testing.T) {
	for args, want := range map[string]string{
		"nodes":                "a     node  ████················  9",
		"nodes a a -o yaml":    "headroomBytes: 7\n",
		"nodes -l x=y":         "No nodes found.\n",
		"nodes -l x=y -o json": "[]\n",
	} {
		if got, status := smallCluster(t).Stow(args); status != 0 || !strings.Contains(got, want) {
			t.Errorf("%s: got %q and exit status %d; want %q in it", args, got, status, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, tc := range []struct {
		args, broken string
		status       int
		want         string
	}{
		{args: "nodes -o wide", want: `unknown output format "wide"; use -o json or -o yaml`},
		{args: "nodes a -l x=y", want: "give node names or a selector, not both"},
		{args: "nodes a z", want: `node "z" not found`},
		{args: "nodes --pool dta", want: `no node here has a pool "dta"; the pools are node`},
		{"nodes", "nodedisks", http.StatusNotFound, "KubeStow is not installed in this cluster: the API server does not serve " +
			"kubestow.io/v1alpha1; install the Helm chart, or check --context"},
		{"nodes", "pods", http.StatusForbidden, "cannot list pods: cannot list resource\nkubectl stow nodes needs to list nodes, namespaces, pods, " +
			"persistentvolumeclaims, persistentvolumes, nodedisks.kubestow.io and profiles.kubestow.io across the cluster"},
	} {
		api := smallCluster(t)
		api.Refuse(tc.status, tc.broken)
		api.Want(tc.args, output.StatusError, "error: "+tc.want+"\n")
	}
}
