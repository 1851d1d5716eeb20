package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

// snapshotDriver stands in for a CSI driver, one step at a time.
type snapshotDriver struct {
	*syncScene
	client client.Client
	seen   map[string]bool
}

// installSnapshotKinds returns a client that knows them.
func installSnapshotKinds(t *testing.T, c *cluster.Cluster, plurals ...string) client.Client {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/kubernetes-csi/external-snapshotter/client/v8").Output()
	must(t, err)
	for _, plural := range plurals {
		crd := filepath.Join(strings.TrimSpace(string(dir)), "config", "crd", "snapshot.storage.k8s.io_"+plural+".yaml")
		kubectl(t, c, "create", "-f", crd)
		kubectl(t, c, "wait", "--for=condition=Established", "-f", crd)
	}
	scheme := runtime.NewScheme()
	must(t, snapshotv1.AddToScheme(scheme))
	snapshots, err := client.New(c.Config, client.Options{Scheme: scheme})
	must(t, err)
	return snapshots
}

func installSnapshots(s *syncScene) *snapshotDriver {
	return &snapshotDriver{s, installSnapshotKinds(s.t, s.c, "volumesnapshots"), map[string]bool{}}
}

// next waits for a snapshot that it has not returned before.
func (d *snapshotDriver) next() (found *snapshotv1.VolumeSnapshot) {
	d.t.Helper()
	eventually(d.t, func(ctx context.Context) error {
		var list snapshotv1.VolumeSnapshotList
		err := d.client.List(ctx, &list, client.InNamespace(d.namespace))
		for i := range list.Items {
			if v := &list.Items[i]; !d.seen[v.Name] {
				found, d.seen[v.Name] = v, true
				return nil
			}
		}
		return errors.Join(err, errors.New("no new snapshot"))
	})
	return found
}

func (d *snapshotDriver) cut(v *snapshotv1.VolumeSnapshot, ready bool) {
	d.t.Helper()
	status := fmt.Sprintf(`{"status":{"creationTime":%q,"readyToUse":%t}}`, time.Now().UTC().Format(time.RFC3339), ready)
	must(d.t, d.client.Status().Patch(d.t.Context(), v, mergePatchOf(status)))
}

func (d *snapshotDriver) awaitLabelled(state string, want ...string) {
	d.t.Helper()
	eventually(d.t, func(ctx context.Context) error {
		var list snapshotv1.VolumeSnapshotList
		err := d.client.List(ctx, &list, client.InNamespace(d.namespace), client.MatchingLabels{v1alpha1.LabelSnapshot: state})
		var got []string
		for _, v := range list.Items {
			if got = append(got, v.Name); state == v1alpha1.SnapshotGood && len(v.OwnerReferences) > 0 {
				d.t.Errorf("the good snapshot %s would go with its owner", v.Name)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.Join(err, fmt.Errorf("%s snapshots (-want +got):\n%s", state, diff))
		}
		return err
	})
}

// busyWriter counts upwards in a source file until the test ends.
func busyWriter(s *syncScene) (count func(claim string) int) {
	paths := map[string]string{"source": s.path("source", "count"), "target": s.path("target", "count")}
	done := make(chan struct{})
	s.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for n := 1; s.t.Context().Err() == nil; n++ {
			if err := errors.Join(os.WriteFile(paths["source"]+".tmp", []byte(strconv.Itoa(n)), 0o644), os.Rename(paths["source"]+".tmp", paths["source"])); err != nil {
				s.t.Error(err)
				return
			}
			<-time.After(50 * time.Millisecond)
		}
	}()
	return func(claim string) int {
		text, _ := os.ReadFile(paths[claim])
		n, _ := strconv.Atoi(string(text))
		return n
	}
}

func TestSyncSnapshots(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, cluster.Options{Nodes: cluster.DefaultNodes()[:1]})
	s := newSyncScene(t, c, newNamespace(t, c, ""))
	sync := s.sync("a", syncClaims+", exclude: ['*.tmp'], snapshots: {every: 1s, keep: 2, timeout: 8s}")
	s.await(sync, v1alpha1.ConditionSnapshotted, "SnapshotsUnavailable")
	s.copies("file", "with no snapshot API")

	count := busyWriter(s)
	advances := func(claim string, by int) {
		t.Helper()
		want := count("source") + by
		eventually(t, func(context.Context) error {
			if got := count(claim); got < want {
				return fmt.Errorf("the %s has counted to %d, want %d", claim, got, want)
			}
			return nil
		})
	}
	d := installSnapshots(s)
	var good []string
	for range 3 {
		v := d.next()
		paused := count("target")
		advances("source", 25)
		if now := count("target"); now != paused {
			t.Errorf("the target went from %d to %d between the pause and the cut", paused, now)
		}
		// One that is cut frees the transfer, but is not good until it is ready.
		d.cut(v, false)
		d.awaitLabelled("confirmed", v.Name)
		advances("target", 1)
		d.awaitLabelled(v1alpha1.SnapshotGood, good...)
		d.cut(v, true)
		good = append(good, v.Name)[max(len(good)-1, 0):]
		d.awaitLabelled(v1alpha1.SnapshotGood, good...)
	}

	// The manager dies while the receiver is paused, and the cut comes too late.
	late := d.next()
	c.Manager.Kill()
	advances("target", 1)
	d.cut(late, true)
	must(t, c.Manager.Start(t.Context()))
	eventually(t, func(ctx context.Context) error {
		if d.client.Get(ctx, s.key(late.Name), late) == nil {
			return fmt.Errorf("the late snapshot stays, labelled %v", late.Labels)
		}
		return nil
	})

	// The next is never cut.
	s.await(sync, v1alpha1.ConditionSnapshotted, "CutTimedOut")
	if last := sync.Status.LastSnapshot; last == nil || last.Name != slices.Max(good) {
		t.Errorf("the last snapshot is %+v, want the newest of %v", last, good)
	}
	s.remove(sync)
	d.awaitLabelled("unconfirmed")
	d.awaitLabelled(v1alpha1.SnapshotGood, good...)

	// A new Sync takes them over. Its one pass gets one snapshot, and outlasts the manager.
	sync = s.sync("a", syncClaims+", exclude: ['*.tmp'], trigger: {manual: x}, snapshots: {keep: 1}")
	// Whether a pass finds the source still depends on when the writer runs.
	awaitPass := func() { s.await(sync, v1alpha1.ConditionReady, "SyncedWhileChanging", "Synced") }
	var manual *snapshotv1.VolumeSnapshot
	for manual == nil || manual.OwnerReferences[0].UID != sync.UID {
		manual = d.next()
	}
	d.cut(manual, true)
	d.awaitLabelled(v1alpha1.SnapshotGood, manual.Name)
	awaitPass()
	s.awaitNoPod("sync-a-receiver")
	copied := count("target")
	c.Manager.Stop()
	must(t, c.Client.Status().Patch(t.Context(), sync, mergePatchOf(`{"status":null}`)))
	must(t, c.Manager.Start(t.Context()))
	s.await(sync, v1alpha1.ConditionSnapshotted, "SnapshotTaken")
	awaitPass()
	if now := count("target"); now != copied {
		t.Errorf("the pass was repeated: the target went from %d to %d", copied, now)
	}

	// The next pass's receiver dies in the pause, and its successor has no pass to make.
	s.patch(sync, `{"spec":{"trigger":{"manual":"y"}}}`)
	d.next()
	must(t, c.KillPod(s.runningPod("sync-a-receiver")))
	unready := d.next()
	d.cut(unready, false)
	awaitPass()

	// The older snapshot does not speak for this pass.
	s.await(sync, v1alpha1.ConditionSnapshotted, "NoSnapshotYet")
	must(t, d.client.Delete(t.Context(), unready))
	s.await(sync, v1alpha1.ConditionSnapshotted, "PassNotSnapshotted")
	d.awaitLabelled(v1alpha1.SnapshotGood, manual.Name)
}
