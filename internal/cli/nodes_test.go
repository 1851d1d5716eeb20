package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
)

const gi = 1 << 30

var testTime = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func space(capacity, free, margin int64) v1alpha1.Space {
	return v1alpha1.Space{CapacityBytes: capacity * gi, FreeBytes: free * gi, MarginBytes: margin * gi}
}

func nodeDisk(name string, age time.Duration, filesystems ...v1alpha1.Filesystem) v1alpha1.NodeDisk {
	return v1alpha1.NodeDisk{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     v1alpha1.NodeDiskStatus{MeasuredAt: metav1.NewTime(testTime.Add(-age)), Filesystems: filesystems},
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
	nodes := viewNodes(sampleCluster(), testTime)
	if diff := cmp.Diff(want, renderNodes(nodes, testTime, false)); diff != "" {
		t.Errorf("plain table (-want +got):\n%s", diff)
	}
	coloured := renderNodes(nodes, testTime, true)
	if coloured == want || colourCode.ReplaceAllString(coloured, "") != want {
		t.Errorf("the coloured table should differ by colour only:\n%s", coloured)
	}
}

func TestBarKeepsItsWidth(t *testing.T) {
	for _, s := range []spaceFigures{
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

func TestColour(t *testing.T) {
	for _, tc := range []struct {
		terminal bool
		env      map[string]string
		want     bool
	}{
		{true, nil, true},
		{false, nil, false},
		{true, map[string]string{"NO_COLOR": "1"}, false},
		{true, map[string]string{"TERM": "dumb"}, false},
	} {
		if got := wantsColour(tc.terminal, func(name string) string { return tc.env[name] }); got != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}

func TestAgeIgnoresTheNodesClock(t *testing.T) {
	entry := func(age time.Duration, fields string) metav1.ManagedFieldsEntry {
		e := metav1.ManagedFieldsEntry{Time: new(metav1.NewTime(testTime.Add(-age)))}
		if err := json.Unmarshal([]byte(fields), &e.FieldsV1); err != nil {
			t.Fatal(err)
		}
		return e
	}
	disk := nodeDisk("a", -24*time.Hour)
	disk.ManagedFields = []metav1.ManagedFieldsEntry{entry(time.Hour, `{"f:status":{"f:sequence":{}}}`), entry(0, `{"f:metadata":{}}`)}
	if got := testTime.Sub(reportedAt(&disk).Time); got != time.Hour {
		t.Errorf("age = %v, want 1h", got)
	}
}

func TestJSONOfOnePool(t *testing.T) {
	nodes, err := keepPool(viewNodes(sampleCluster(), testTime), "data")
	if err != nil {
		t.Fatal(err)
	}
	got, err := json.Marshal([]nodeView{nodes[0], nodes[3]})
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

// run runs the command against a server that has node a, on a second page, and
// answers requests for the resource broken with the given status.
func run(t *testing.T, broken string, status int, args ...string) (string, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		query, body := r.URL.Query(), "{}"
		switch resource := path.Base(r.URL.Path); {
		case resource == broken:
			w.WriteHeader(status)
			body = fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"message":"refused"}`, status)
		case resource == "nodes" && query.Get("continue") == "":
			body = `{"metadata":{"continue":"next"}}`
		case resource == "nodes" && query.Get("labelSelector") == "" && query.Get("fieldSelector") != "metadata.name=z":
			body = `{"items":[{"metadata":{"name":"a"}}]}`
		case resource == "nodedisks":
			body = `{"items":[{"metadata":{"name":"a"},"status":{"filesystems":[{"capacityBytes":9,"freeBytes":7,"pools":[{"name":"node"}]}]}}]}`
		}
		_, _ = w.Write([]byte(body))
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Sprintf("{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL)
	if err := os.WriteFile(kubeconfig, []byte("---\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	cmd := NewCommand(genericiooptions.IOStreams{Out: &out, ErrOut: &out})
	cmd.SetArgs(append(args, "--kubeconfig", kubeconfig))
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestOutput(t *testing.T) {
	for args, want := range map[string]string{
		"nodes":                "a     node  ████················  9",
		"nodes a a -o yaml":    "headroomBytes: 7\n",
		"nodes -l x=y":         "No nodes found.\n",
		"nodes -l x=y -o json": "[]\n",
		"version":              "kubectl-stow unknown\n",
	} {
		if got, err := run(t, "", 0, strings.Fields(args)...); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, %v; want %q in it", args, got, err, want)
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
		{args: "nodes --pol data", want: "unknown flag: --pol; see kubectl stow nodes --help"},
		{"nodes", "nodedisks", http.StatusNotFound, "KubeStow is not installed in this cluster: the API server does not serve " +
			"kubestow.io/v1alpha1; install the Helm chart, or check --context"},
		{"nodes", "pods", http.StatusForbidden, "cannot list pods: refused\nkubectl stow nodes needs to list nodes, namespaces, pods, " +
			"persistentvolumeclaims, persistentvolumes, nodedisks.kubestow.io and profiles.kubestow.io across the cluster"},
	} {
		if out, err := run(t, tc.broken, tc.status, strings.Fields(tc.args)...); err == nil || err.Error() != tc.want || out != "" {
			t.Errorf("%s: got %q, %v; want %s", tc.args, out, err, tc.want)
		}
	}
}
