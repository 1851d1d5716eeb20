package imports

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// filling is a claim that has a node, and whose temporary claim is bound and not yet full.
func filling(name string) *fill {
	f := &fill{
		claim: &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(name), Annotations: map[string]string{storagehelpers.AnnSelectedNode: "a"}},
			Spec:       corev1.PersistentVolumeClaimSpec{DataSourceRef: &corev1.TypedObjectReference{APIGroup: new("kubestow.io"), Kind: kind, Name: "disk"}},
		},
		populator: &v1alpha1.Import{},
		class:     &storagev1.StorageClass{VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)},
	}
	f.temporary, f.child = f.newTemporary(), f.newChild(nil)
	f.temporary.UID, f.temporary.Spec.VolumeName = "temporary", "volume"
	return f
}

func setCompletion(claim *corev1.PersistentVolumeClaim, importName string, c claimmark.Completion) {
	key, value := c.Annotation(importName)
	claim.Annotations[key] = value
}

func TestFillNext(t *testing.T) {
	type changes = []func(*fill)
	full := func(f *fill) {
		setCompletion(f.temporary, f.temporary.Name, claimmark.Completion{ClaimUID: f.temporary.UID})
	}
	boundTo := func(volume string) func(*fill) { return func(f *fill) { f.claim.Spec.VolumeName = volume } }
	markedFor := func(uid types.UID) func(*fill) {
		return func(f *fill) { setCompletion(f.claim, "disk", claimmark.Completion{ClaimUID: uid}) }
	}
	sourceIn := func(namespace string) func(*fill) {
		return func(f *fill) { f.claim.Spec.DataSourceRef.Namespace = &namespace }
	}
	alone := func(f *fill) { f.temporary, f.child = nil, nil }
	noNode := func(f *fill) { delete(f.claim.Annotations, storagehelpers.AnnSelectedNode) }
	noImport := func(f *fill) { f.populator = nil }
	gaveUp := func(f *fill) {
		f.child.Status.ReconcileStatus = reconcile.Summarize(v1alpha1.ReconcileStatus{}, 0, reconcile.Stalled("RetryLimitReached", "gave up"), time.Now()).Status
	}
	const ready, waiting, stalled = reconcile.StateReady, reconcile.StateWaiting, reconcile.StateStalled
	for name, c := range map[string]struct {
		changes changes
		step    fillStep
		state   reconcile.State
		reason  string
	}{
		"new":                         {changes{alone}, stepRun, waiting, "Starting"},
		"no class":                    {changes{alone, func(f *fill) { f.class = nil }}, stepNone, waiting, "StorageClassNotFound"},
		"no consumer":                 {changes{noNode}, stepRemove, waiting, "WaitingForConsumer"},
		"a class that binds at once":  {changes{alone, noNode, func(f *fill) { f.class.VolumeBindingMode = nil }}, stepRun, waiting, "Starting"},
		"the node has no volume":      {changes{func(f *fill) { f.temporary.Annotations = nil }}, stepReschedule, waiting, "Starting"},
		"the temporary claim goes":    {changes{func(f *fill) { f.temporary.DeletionTimestamp = new(metav1.Now()) }}, stepRemove, waiting, "Starting"},
		"the Import is deleted":       {changes{noImport}, stepRemove, waiting, "ImportNotFound"},
		"the Import has a claim":      {changes{func(f *fill) { f.populator.Spec.Target.ClaimName = "other" }}, stepRemove, stalled, "InvalidSpec"},
		"an Import elsewhere":         {changes{alone, sourceIn("other")}, stepNone, stalled, "InvalidSpec"},
		"its own namespace by name":   {changes{alone, sourceIn("team")}, stepRun, waiting, "Starting"},
		"the child gave up":           {changes{gaveUp}, stepRun, stalled, "RetryLimitReached"},
		"it has a new spec since":     {changes{gaveUp, func(f *fill) { f.child.Generation++ }}, stepRun, waiting, "Starting"},
		"full":                        {changes{full}, stepHandOver, waiting, "Starting"},
		"full, with no Import":        {changes{full, noImport, noNode}, stepHandOver, waiting, "Starting"},
		"handed over":                 {changes{full, boundTo("volume")}, stepMark, waiting, "Starting"},
		"handed over, an old mark":    {changes{full, boundTo("volume"), markedFor("old")}, stepMark, waiting, "Starting"},
		"marked":                      {changes{full, boundTo("volume"), markedFor("data")}, stepRemove, ready, "Imported"},
		"restored with its volume":    {changes{alone, boundTo("restored"), markedFor("old")}, stepRemove, ready, "Imported"},
		"restored without its volume": {changes{alone, markedFor("old")}, stepRun, waiting, "Starting"},
		"bound to another volume":     {changes{full, boundTo("static")}, stepRemove, stalled, "BoundUnfilled"},
	} {
		t.Run(name, func(t *testing.T) {
			f := filling("data")
			for _, change := range c.changes {
				change(f)
			}
			if step, got := f.next(); step != c.step || got.State != c.state || got.Reason != c.reason {
				t.Errorf("got step %d, %s, %s; want step %d, %s, %s", step, got.State, got.Reason, c.step, c.state, c.reason)
			}
		})
	}
}

func TestSummarize(t *testing.T) {
	early, late := metav1.Unix(1000, 0), metav1.Unix(2000, 0)
	filled := func(name, digest string, at metav1.Time) fill {
		f := filling(name)
		setCompletion(f.claim, "disk", claimmark.Completion{ClaimUID: f.claim.UID, Bytes: 10, ContentDigest: digest, Time: at})
		return *f
	}
	running := *filling("running")
	running.child.Status = v1alpha1.ImportStatus{Progress: "40%", BytesDone: 4, BytesTotal: 10, Attempts: 2}
	done, refused := reconcile.Ready(reasonImported, "filled"), reconcile.Retrying("RequestFailed", "over quota")
	for name, c := range map[string]struct {
		fills    []fill
		outcomes []reconcile.Outcome
		status   v1alpha1.ImportStatus
		reason   string
		again    time.Duration
	}{
		"no claims": {reason: "NoClaims"},
		"all filled": {
			fills: []fill{filled("a", "x", late), filled("b", "x", early)}, outcomes: []reconcile.Outcome{done, done}, reason: "Imported",
			status: v1alpha1.ImportStatus{Progress: "100%", BytesDone: 20, BytesTotal: 20, ContentDigest: "x", CompletionTime: &late},
		},
		"one under way": {
			fills: []fill{filled("a", "x", early), running}, outcomes: []reconcile.Outcome{done, reconcile.Waiting("Importing", "running")}, reason: "Importing",
			status: v1alpha1.ImportStatus{Progress: "40%", BytesDone: 14, BytesTotal: 20, Attempts: 2, ContentDigest: "x"},
		},
		"different content": {
			fills: []fill{filled("a", "x", early), filled("b", "y", late)}, outcomes: []reconcile.Outcome{done, done}, reason: "ContentDiffers",
			status: v1alpha1.ImportStatus{BytesDone: 20, BytesTotal: 20},
		},
		"a failed request backs off": {fills: []fill{*filling("a")}, outcomes: []reconcile.Outcome{refused}, reason: "RequestFailed"},
		"a failed request beside a stalled claim": {
			fills: []fill{*filling("a"), *filling("b")}, outcomes: []reconcile.Outcome{refused, reconcile.Stalled("BoundUnfilled", "empty")},
			reason: "BoundUnfilled", again: stalledRetry,
		},
	} {
		t.Run(name, func(t *testing.T) {
			status, got := summarize(c.fills, c.outcomes)
			if diff := cmp.Diff(c.status, status); diff != "" {
				t.Errorf("status (-want +got):\n%s", diff)
			}
			if got.Reason != c.reason || got.RequeueAfter != c.again {
				t.Errorf("got %s, again in %s; want %s, again in %s", got.Reason, got.RequeueAfter, c.reason, c.again)
			}
		})
	}
}

func TestHandOverTakesOnlyTheTemporaryClaimsBoundVolume(t *testing.T) {
	for name, c := range map[string]struct {
		phase        corev1.PersistentVolumePhase
		before, want types.UID
		fails        bool
	}{
		"bound":           {corev1.VolumeBound, "temporary", "data", false},
		"released":        {corev1.VolumeReleased, "temporary", "temporary", true},
		"another claim's": {corev1.VolumeBound, "other", "other", false},
	} {
		t.Run(name, func(t *testing.T) {
			volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "volume"}}
			volume.Spec.ClaimRef, volume.Status.Phase = &corev1.ObjectReference{UID: c.before}, c.phase
			api := fake.NewClientBuilder().WithObjects(volume).Build()
			r := &reconciler{Runtime: &moverrun.Runtime{Client: api, Live: api}}
			if err := r.handOver(t.Context(), filling("data")); (err != nil) != c.fails {
				t.Errorf("got the error %v, want one: %t", err, c.fails)
			}
			if err := api.Get(t.Context(), client.ObjectKeyFromObject(volume), volume); err != nil {
				t.Fatal(err)
			}
			if got := volume.Spec.ClaimRef.UID; got != c.want {
				t.Errorf("the volume is that of claim %s, want %s", got, c.want)
			}
		})
	}
}
