package status

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/clitest"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
)

func statusScene(t *testing.T) *clitest.API {
	t.Helper()
	return clitest.NewAPI(t, NewCommand, clitest.Lease(chart.Manager, 0), clitest.ImportAt(25),
		clitest.Object("Pod", "mover", "labels: {mover.kubestow.io/kind: Import}, ownerReferences: [{uid: Import-debian, controller: true}]",
			"status: {containerStatuses: [{state: {running: {startedAt: "+clitest.Ago(10*time.Second)+"}}}]}"),
		clitest.Object("Import", "broken", "", "status: {attempts: 3, nextRetryTime: "+clitest.Ago(-40*time.Second)+", "+clitest.NotReady("Reconciling", "NotFound", "404 \x1b]0;title\a")+"}"),
		clitest.Object("Import", "edited", "generation: 2", `status: {observedGeneration: 1, conditions: [{type: Ready, status: "True", reason: Imported}]}`),
		clitest.Object("Dataset", "weights", "", "status: {replicas: 3, readyReplicas: 1, progress: 50%, copies: [{node: b, state: Copying, bytes: 2, progress: 50%, from: {peerBytes: 2}}, {node: a, state: Ready, bytes: 4}], "+clitest.NotReady("Reconciling", "TooFewNodes", "no room")+"}"),
		clitest.Object("Sync", "uploads", "", `status: {lag: 2s, passes: 7, bytesSent: 9, lastPassTime: `+clitest.Ago(5*time.Second)+`, conditions: [{type: Ready, status: "True", reason: Syncing},
			{type: Snapshotted, status: "False", reason: CutTimedOut, message: too slow}]}`),
		`{kind: Sync, apiVersion: kubestow.io/v1alpha1, metadata: {name: far, namespace: other}, status: {`+clitest.NotReady("Stalled", "SourceEmpty", "resume it")+`}}`)
}

func TestStatusOutput(t *testing.T) {
	api := statusScene(t)
	api.Want("status", 0, `
NAME             STATE     PROGRESS                 RATE         LAG  REASON
import/broken    Retrying  -                        -            -    NotFound
import/debian    Working   25% of 100Mi             2.5Mi/s avg  -    Importing
import/edited    Unknown   -                        -            -    -
dataset/weights  Waiting   1/3 copies, rest at 50%  -            -    TooFewNodes
sync/uploads     Ready     last pass 5s ago         -            2s   Syncing

import/broken: 404 ?]0;title?; next try in 40s
import/edited: the manager has not reported on this spec; if that lasts, run kubectl stow doctor
dataset/weights: no room
sync/uploads: snapshots: CutTimedOut: too slow

COPY OF          NODE  STATE    PROGRESS  FROM
dataset/weights  b     Copying  50%       peers 2
`)
	api.Want("status -A far", 0, `
NAMESPACE  NAME      STATE    PROGRESS  RATE  LAG  REASON
other      sync/far  Stalled  -         -     -    SourceEmpty

sync/far in other: resume it
`)
	api.WantJSON("status import/debian datasets,syncs", `[
		{"kind": "Import", "namespace": "shop", "name": "debian", "state": "Working", "reason": "Importing", "message": "attempt 1", "progress": "25%",
			"bytesDone": 26214400, "bytesTotal": 104857600, "rate": {"bytesPerSecond": 2621440, "average": true}, "attempts": 1},
		{"kind": "Dataset", "namespace": "shop", "name": "weights", "state": "Waiting", "reason": "TooFewNodes", "message": "no room", "progress": "50%",
			"bytesDone": 6, "copies": {"ready": 1, "wanted": 3,
				"nodes": [{"node": "b", "state": "Copying", "bytes": 2, "progress": "50%", "from": {"peerBytes": 2}}, {"node": "a", "state": "Ready", "bytes": 4}]}},
		{"kind": "Sync", "namespace": "shop", "name": "uploads", "state": "Ready", "reason": "Syncing", "bytesDone": 9, "passes": 7,
			"lastPassTime": "2030-01-01T11:59:55Z", "lagSeconds": 2, "snapshotProblem": "CutTimedOut: too slow"}]`)
	api.Want("status -l app=none", 0, "Nothing found in namespace shop.\n")
	api.Want("status -l app=none -o json", 0, "[]\n")
	api.Want("status sync debian", 1, "error: no Sync \"debian\" in namespace shop\n")
	api.Want("status pods/a", 1, "error: unknown kind in \"pods/a\"; the kinds are import, dataset and sync\n")
	api.Want("status A_B", 1, "error: invalid name \"A_B\"\n")

	api.Put(clitest.Lease(chart.Manager, time.Hour))
	api.Refuse(http.StatusForbidden, "pods")
	api.Want("status -l app=vm", 0, `
note: the manager is not running, so these figures may be old: the Lease kubestow-manager was last renewed 60m ago; run kubectl stow doctor
NAME           STATE    PROGRESS      RATE  LAG  REASON
import/debian  Working  25% of 100Mi  -     -    Importing
`)
	api.Refuse(http.StatusNotFound, "imports")
	api.Want("status", 1, "error: "+cluster.ErrNotInstalled.Error()+"\n")
}

func TestStatusShowsEachCopyOfANamedDataset(t *testing.T) {
	api := statusScene(t)
	api.Put(clitest.Object("Dataset", "weights", "", `status: {copies: [
		{node: b, state: Copying, progress: 50%, from: {originBytes: 1048576, peerBytes: 13000000, localBytes: 2048}}, {node: a, state: Ready, bytes: 31457280}]}`))
	api.Want("status dataset/weights", 0, `
NAME             STATE    PROGRESS                 RATE  LAG  REASON
dataset/weights  Waiting  1/3 copies, rest at 50%  -     -    TooFewNodes

dataset/weights: no room

COPY OF          NODE  STATE    PROGRESS  FROM
dataset/weights  b     Copying  50%       origin 1Mi, peers 12Mi, this node 2Ki
dataset/weights  a     Ready    30Mi      -
`)
}

func TestRateBetweenReports(t *testing.T) {
	var now time.Time
	latest := newStore(scope{}, func() time.Time { return now })
	for _, step := range []struct {
		second   int
		attempts int32
		bytes    int64
		state    transfer.State
		want     int64
	}{
		{0, 1, 100, transfer.Working, 0},
		{10, 1, 600, transfer.Working, 50},
		{15, 1, 600, transfer.Working, 50}, // Only its message changed.
		{20, 1, 800, transfer.Working, 20},
		{111, 1, 800, transfer.Working, 0},
		{112, 1, 900, transfer.Retrying, 0},
		{200, 2, 990, transfer.Working, 0},
		{210, 2, 1000, transfer.Working, 1},
		{220, 2, 5, transfer.Working, 0},
	} {
		now = clitest.Now.Add(time.Duration(step.second) * time.Second)
		latest.put(&transfer.Status{State: step.state, Attempts: step.attempts, BytesDone: step.bytes, Measured: now}, latest.transfers)
		var got int64
		if shown, _ := latest.snapshot(now); shown[0].Rate != nil {
			got = shown[0].Rate.BytesPerSecond
		}
		if got != step.want {
			t.Errorf("%+v: got %d", step, got)
		}
	}
}

// watching runs a command until the test ends. await returns all that it has written once that includes a text.
func watching(api *clitest.API, args string) (await func(string) string) {
	ctx, cancel := context.WithCancel(api.Context())
	out, status := &clitest.Transcript{}, make(chan int)
	go func() { status <- api.Execute(ctx, out, strings.Fields(args)...) }()
	api.Cleanup(func() {
		if cancel(); <-status != 0 {
			api.Errorf("an interrupted watch failed:\n%s", out)
		}
	})
	return func(text string) string {
		api.Helper()
		if wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return strings.Contains(out.String(), text), nil }) != nil {
			api.Fatalf("no %q in:\n%s", text, out)
		}
		return out.String()
	}
}

// feedWatches sends each text to the watch that is open, or ends that watch if the text is empty.
func feedWatches(api *clitest.API) chan<- string {
	events := make(chan string)
	api.Watcher = func(w http.ResponseWriter, r *http.Request) {
		for {
			w.(http.Flusher).Flush()
			select {
			case <-r.Context().Done():
				return
			case event := <-events:
				if event == "" {
					return
				}
				text, _ := yaml.YAMLToJSON([]byte(event))
				_, _ = w.Write(text)
			}
		}
	}
	return events
}

func TestWatchAppendsAndSurvivesBreaks(t *testing.T) {
	t.Parallel()
	imported := func(reason string) string {
		return clitest.Object("Import", "debian", "uid: Import-debian", "status: {"+clitest.NotReady("Reconciling", reason, "why")+"}")
	}
	api := clitest.NewAPI(t, NewCommand, clitest.Lease(chart.Manager, 0), imported("ClaimInUse"))
	events := feedWatches(api)
	await := watching(api, "status imports -w")
	await("ClaimInUse")
	events <- "{type: MODIFIED, object: " + imported("ClaimInUse") + "}"
	events <- "{type: MODIFIED, object: " + imported("Starting") + "}"
	await("Starting")

	api.Put(imported("NodeLost"))
	events <- "{type: ERROR, object: {kind: Status, apiVersion: v1, code: 410, reason: Expired}}"
	await("NodeLost")

	api.Refuse(http.StatusServiceUnavailable, "imports")
	events <- ""
	await("out of touch")
	api.Remove("Import", "debian")
	api.Refuse(0, "imports")
	const want = `UTC       NAME              STATE      PROGRESS              RATE            LAG    REASON           MESSAGE
12:00:00  import/debian     Waiting    -                     -               -      ClaimInUse       why
12:00:00  import/debian     Working    -                     -               -      Starting         why
12:00:00  import/debian     Waiting    -                     -               -      NodeLost         why
note: out of touch with the cluster, and trying again: cannot list imports: cannot list resource
note: in touch with the cluster again
12:00:00  import/debian     Gone       -                     -               -      -
`
	if diff := cmp.Diff(want, regexp.MustCompile(`12:\d\d:\d\d`).ReplaceAllString(await("Gone"), "12:00:00")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// A watch that is merely opened again would not tell that the server has gone.
func TestWatchListsAgainWhenAWatchEnds(t *testing.T) {
	t.Parallel()
	api := clitest.NewAPI(t, NewCommand, clitest.Lease(chart.Manager, 0))
	events := feedWatches(api)
	await := watching(api, "status imports -w")
	events <- "{type: ADDED, object: " + clitest.Object("Import", "debian", "uid: u", "") + "}"
	await("import/debian")
	api.Refuse(http.StatusServiceUnavailable, "list imports")
	events <- ""
	await("out of touch")
}

func TestWatchStreamsJSON(t *testing.T) {
	t.Parallel()
	api := clitest.NewAPI(t, NewCommand, clitest.Lease(chart.Manager, 0), clitest.Object("Sync", "s", "", "status: {"+clitest.NotReady("Stalled", "R", "m")+"}"))
	events := feedWatches(api)
	await := watching(api, "status sync/s -w -o json")
	await("ADDED")
	events <- "{type: ADDED, object: " + clitest.Object("Sync", "unwanted", "uid: u", "") + "}"
	events <- "{type: DELETED, object: " + clitest.Object("Sync", "s", "uid: Sync-s", "") + "}"
	const object = `"object":{"kind":"Sync","namespace":"shop","name":"s","state":"Stalled","reason":"R","message":"m","bytesDone":0}}`
	got := regexp.MustCompile(`\s|"time": "2030-[^"]*",`).ReplaceAllString(await("DELETED"), "")
	if diff := cmp.Diff(`{"type":"ADDED",`+object+`{"type":"DELETED",`+object, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWatchThatIsNotAllowed(t *testing.T) {
	api := clitest.NewAPI(t, NewCommand, clitest.Lease(chart.Manager, 0))
	api.Refuse(http.StatusForbidden, "watch syncs")
	api.Want("status syncs -w -o json", 1, "error: cannot watch syncs: cannot watch resource\n"+neededRights+"\n")
}

func TestScreenRedrawsInPlace(t *testing.T) {
	var out strings.Builder
	columns, lines := 30, 24
	s := &screen{out: &out, empty: "Nothing yet.\n", size: func() (int, int) { return columns, lines }}
	one := []*transfer.Status{{Kind: transfer.Import, Name: "a", State: transfer.Ready}}
	const header, row = "NAME      STATE  PROGRESS  RATE  LAG  REASON\n", "import/a  Ready  -         -     -    -\n"
	show := func(transfers []*transfer.Status, trouble, want string) {
		t.Helper()
		out.Reset()
		if err := s.show(transfers, trouble, clitest.Now); err != nil || out.String() != want {
			t.Errorf("got %q, %v; want %q", out.String(), err, want)
		}
	}
	show(nil, "", "Nothing yet.\n")
	show(one, "", "\r\x1b[1A\x1b[J"+header+row)
	show(one, "", "")
	// Both lines had wrapped.
	show(one, "down", "\r\x1b[4A\x1b[Jout of touch with the cluster, and trying again: down\n"+header+row)
	columns, lines = 80, 4
	show(append(one, one[0], one[0], one[0]), "", "\x1b[H\x1b[J"+header+row+"… and 3 more lines\n")
}
