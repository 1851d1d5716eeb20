package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/origin"
)

func TestDataset(t *testing.T) {
	c := privateCluster(t, cluster.Options{})
	// They mostly wait, so they run at once, however few cores there are.
	var group sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T, *cluster.Cluster){
		"scales and is deleted around a consumer": datasetScales,
		"keeps its promise between attempts":      datasetKeepsItsPromise,
		"leaves a node that has filled up":        datasetLeavesAFullNode,
		"has identical copies":                    datasetIsIdentical,
		"has one writer on a node":                datasetHasOneWriter,
		"outlives what happens to nodes":          datasetOutlivesNodes,
		"obeys the Profile":                       datasetObeysTheProfile,
		"contains prefixes and archives":          datasetContainsTrees,
		"waits for an early writer":               datasetWaitsForAnEarlyWriter,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, c) }) })
	}
	group.Wait()
	t.Run("needs neither status nor the manager", func(t *testing.T) { datasetWithoutTheManager(t, c) })
	t.Run("stays pinned", func(t *testing.T) { datasetStaysPinned(t, c) })
}

func datasetScales(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "scale", 3, 500)
	occupant := r.occupy(r.nodes[0])
	r.create(r.ds)
	r.await("TooFewNodes", "2 of 500 copies are ready", "needs 600Mi", "too little disk")
	r.awaitCopies(2, r.nodes[1:]...)
	r.awaitPods(8, func(p *corev1.Pod) bool { return p.Spec.NodeName == "" })

	must(t, r.patch(r.ds, `{"spec":{"replicas":null}}`))
	r.await("TooFewNodes", "2 of 3 copies are ready")
	must(t, c.Client.Delete(t.Context(), occupant))
	r.await("Copied", "3 of 3")
	r.awaitCopies(3)

	// The last by name, which would otherwise be the first to go.
	used, consumer := r.nodes[2], r.consumer()
	consumer.Spec.NodeSelector = map[string]string{corev1.LabelHostname: used.Name}
	r.create(consumer)
	r.awaitReport(used, func(c v1alpha1.NodeCopy) bool { return c.InUse })
	must(t, r.patch(r.ds, `{"spec":{"replicas":1}}`))
	if kept := r.awaitCopies(1)[0]; kept != used {
		t.Fatalf("the copy on %s was kept, and the consumer is on %s", kept.Name, used.Name)
	}

	must(t, c.Client.Delete(t.Context(), r.ds))
	r.await("Deleting", "no pod uses claim set")
	r.awaitCopies(1, used)
	must(t, c.Client.Delete(t.Context(), consumer))
	r.awaitGone(r.ds)
	r.awaitCopies(0)
	r.awaitGone(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: datasetdir.ReaderVolume(r.uid())}},
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: datasetdir.StagingName(r.uid())}},
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: datasetdir.PeerName(r.uid())}})
}

// The pool has room for the copy's 600Mi once. So its retry fits only if it is
// not charged again, and a rival only if the promise has lapsed.
func datasetKeepsItsPromise(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "promise", 1, 1)
	r.server.Delete(datasetKey)
	r.ds.Spec.Retry = v1alpha1.Retry{Backoff: v1alpha1.Backoff{InitialBackoff: metav1.Duration{Duration: 5 * time.Minute}}}
	r.create(r.ds)
	r.await("NotFound", "0 of 1", "on promise-0")
	r.awaitReport(r.nodes[0], func(c v1alpha1.NodeCopy) bool { return c.ReservedBytes == 600<<20 && len(c.Writers) == 0 })
	r.awaitPods(0, nil)

	rival := r.sibling("rival")
	r.create(rival.ds)
	rival.await("TooFewNodes", "too little disk")
	must(t, c.Client.Delete(t.Context(), rival.ds))

	// Correcting the URL ends the backoff.
	must(t, r.patch(r.ds, `{"spec":{"source":{"url":%q}}}`, r.server.Put("right/"+datasetKey, r.object)))
	r.await("Copied")
	r.awaitCopies(1)
	r.wantRefusal(r.patch(r.ds, `{"spec":{"source":{"url":"https://other.example/set.bin"}}}`), "pinned the content")
}

func datasetLeavesAFullNode(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "full", 2, 1)
	r.server.Delete(datasetKey)
	r.create(r.ds)
	r.await("NotFound")
	full := c.Node(r.ds.Status.Copies[0].Node)
	r.occupy(full)
	r.await("Unschedulable", "too little disk")
	r.server.Put(datasetKey, r.object)
	if holder := r.awaitCopies(1)[0]; holder == full {
		t.Errorf("the copy is on %s, which has no room for it", full.Name)
	}
}

// The source changes between the starts of the first two copies.
func datasetIsIdentical(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "race", 2, 2)
	// Without ranges each mover makes one request, which keeps the content that it began with.
	r.server.Inject(origin.Fault{IgnoreRange: true})
	release := r.server.Inject(origin.Fault{Stall: true, After: 1 << 20, Times: 1})
	occupant := r.occupy(r.nodes[1])
	r.create(r.ds)
	eventually(t, func(context.Context) error {
		if r.server.BytesServed() == 0 {
			return fmt.Errorf("no mover has begun")
		}
		return nil
	})
	r.server.Put(datasetKey, origin.Generated(2, 3<<20))
	must(t, c.Client.Delete(t.Context(), occupant))
	r.awaitPods(2, c.PodIsRunning)
	release()
	r.awaitCopies(2)

	for _, n := range r.nodes {
		must(t, os.RemoveAll(r.copyDir(n)))
	}
	r.await("VersionRejected", "0 of 2")
	for _, n := range r.nodes {
		if _, err := os.Stat(filepath.Join(r.copyDir(n), datasetdir.Data)); err == nil {
			t.Errorf("other content was published on %s", n.Name)
		}
	}
	r.server.Put(datasetKey, r.object)
	r.awaitCopies(2)
}

func datasetHasOneWriter(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "twin", 2, 2)
	release := r.server.Inject(origin.Fault{Stall: true})
	occupant := r.occupy(r.nodes[1])
	r.create(r.ds)
	r.await("TooFewNodes")
	pods := r.awaitPods(2, func(p *corev1.Pod) bool { return p.Spec.NodeName == "" || c.PodIsRunning(p) })
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return strings.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	// As a scheduler would that has not yet heard of the first.
	twin := &pods[0]
	must(t, c.Client.SubResource("binding").Create(t.Context(), twin, &corev1.Binding{Target: corev1.ObjectReference{Kind: "Node", Name: r.nodes[0].Name}}))
	r.awaitGone(twin)
	if !c.PodIsRunning(&pods[1]) {
		t.Error("the first writer was stopped")
	}
	must(t, c.Client.Delete(t.Context(), occupant))
	release()
	r.awaitCopies(2)
}

func datasetOutlivesNodes(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "loss", 2, 1)
	r.create(r.ds)
	first := r.awaitCopies(1)[0]
	served := r.server.BytesServed()

	// A Node that registers again has lost its labels, and its NodeDisk.
	first.Agent.Stop()
	must(t, c.Client.Delete(t.Context(), &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: first.Name}}))
	must(t, first.Agent.Start(t.Context()))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: first.Name}}
	must(t, r.patch(node, `{"metadata":{"labels":{%q:null}}}`, datasetdir.NodeKey(r.uid())))
	if holder := r.awaitCopies(1)[0]; holder != first || r.server.BytesServed() != served {
		t.Errorf("the copy on %s was not taken up again: it is on %s, after %d more bytes", first.Name, holder.Name, r.server.BytesServed()-served)
	}

	first.Lose()
	must(t, first.MarkUnreachable(t.Context()))
	r.await("NodeNotReady", "0 of 1", first.Name, "5m")
	r.awaitPods(0, nil)
	must(t, c.Client.Status().Patch(t.Context(), node, client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil,
		`{"status":{"conditions":[{"type":"Ready","lastTransitionTime":%q}]}}`, time.Now().Add(-6*time.Minute).Format(time.RFC3339)))))
	r.await("Copied", "1 of 1")
	r.awaitCopies(2)

	// It comes back only after the Dataset has gone.
	must(t, c.Client.Delete(t.Context(), r.ds))
	r.awaitGone(r.ds)
	must(t, first.Recover(t.Context()))
	r.awaitCopies(0)
}

func datasetObeysTheProfile(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "limit", 1, 1)
	profile := &v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: "dataset-limits"}}
	profile.Spec.Importer.AllowedSources = []v1alpha1.SourcePrefix{"https://images.example/"}
	profile.Spec.Importer.MaxDatasetStorage = new(resource.MustParse("150Mi"))
	r.create(profile)
	r.ds.Namespace, r.ds.Spec.Size = newNamespace(t, c, profile.Name), resource.MustParse("100Mi")
	r.create(r.ds)
	r.await("SourceNotAllowed", "https://images.example/")
	if requests := r.server.Requests(); requests > 0 {
		t.Errorf("the source got %d requests", requests)
	}
	must(t, r.patch(profile, `{"spec":{"importer":{"allowedSources":[%q]}}}`, r.server.URL+"/"))
	r.await("Copied")

	younger := r.sibling("younger")
	r.create(younger.ds)
	younger.await("StorageLimitExceeded", "need 100Mi", "150Mi")
	must(t, r.patch(profile, `{"spec":{"importer":{"maxDatasetStorage":"1Mi"}}}`))
	younger.await("StorageLimitExceeded", "is 1Mi")
	r.await("Copied")
	r.awaitCopies(1)
	must(t, r.patch(profile, `{"spec":{"importer":{"maxDatasetStorage":"200Mi"}}}`))
	younger.await("Copied")

	squatter := r.sibling("taken")
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: "taken"}}
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}
	r.create(claim, squatter.ds)
	squatter.await("ClaimExists")
	eventually(t, func(ctx context.Context) error {
		pod := r.podOn("writer", claim.Name)
		if err := c.Client.Create(ctx, pod, client.DryRunAll); err != nil || !pod.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly {
			return err
		}
		return fmt.Errorf("a claim that is not the Dataset's was made read-only")
	})
	must(t, c.Client.Delete(t.Context(), squatter.ds))
	r.awaitGone(squatter.ds)
	if must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(claim), claim)); claim.DeletionTimestamp != nil {
		t.Error("the Dataset deleted a claim that was not its own")
	}
}

func datasetWithoutTheManager(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "alone", 1, 1)
	r.ds.Spec.Size = resource.MustParse("10Mi")
	failed := r.sibling("failed")
	failed.ds.Spec.Source.URL, failed.ds.Spec.Retry.Limit = r.server.ObjectURL("absent"), new(int32(0))
	r.create(r.ds, failed.ds)
	r.await("Copied")
	failed.await("RetryLimitReached")
	failed.awaitPods(0, nil)
	requests := r.server.Requests()

	c.Manager.Stop()
	r.wantRefusal(c.Client.Create(t.Context(), r.podOn("intruder", datasetdir.StagingName(failed.uid()))), "only a Dataset's own copy pods")
	consumer := r.consumer()
	if r.create(consumer); !consumer.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly {
		t.Error("a consumer was admitted with a writable volume")
	}
	r.awaitReport(r.nodes[0], func(c v1alpha1.NodeCopy) bool { return c.InUse })
	datasetBoundsTheManager(r)
	r.wipeStatus()
	failed.wipeStatus()
	must(t, c.Manager.Start(t.Context()))
	r.await("Copied")
	failed.await("RetryLimitReached")
	if r.ds.Status.ContentDigest != r.object.Checksum() || failed.ds.Status.Attempts != 1 || r.server.Requests() != requests {
		t.Errorf("after %d more requests the statuses are %+v and %+v", r.server.Requests()-requests, r.ds.Status, failed.ds.Status)
	}

	// Another namespace asks for the volume by name, before and after its own claim has gone.
	thief := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: newNamespace(t, c, ""), Name: r.ds.Name}}
	own := &corev1.PersistentVolumeClaim{}
	must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(r.ds), own))
	thief.Spec = *own.Spec.DeepCopy()
	r.create(thief)
	must(t, c.Client.Delete(t.Context(), consumer))
	must(t, c.Client.Delete(t.Context(), own))
	eventually(t, func(ctx context.Context) error {
		again := &corev1.PersistentVolumeClaim{}
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(own), again); err != nil || again.UID != own.UID && again.Status.Phase == corev1.ClaimBound {
			return err
		}
		return fmt.Errorf("the claim has not been made again")
	})
	if must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(thief), thief)); thief.Status.Phase == corev1.ClaimBound {
		t.Error("another namespace's claim was bound to the copies")
	}
	r.awaitCopies(1)
}

func datasetBoundsTheManager(r *datasetRig) {
	manager := client.NewDryRunClient(managerClient(r.T, r.c, cluster.Namespace))
	for _, patch := range []string{`{"spec":{"unschedulable":true}}`, `{"metadata":{"labels":{"other":"x"}}}`, `{"metadata":{"labels":{"` + datasetGroup + `":null}}}`} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.nodes[0].Name}}
		r.wantRefusal(manager.Patch(r.Context(), node, client.RawPatch(types.MergePatchType, []byte(patch))), "only the labels and annotations under")
	}
	stored := &corev1.PersistentVolume{}
	must(r.T, r.c.Client.Get(r.Context(), client.ObjectKey{Name: datasetdir.ReaderVolume(r.uid())}, stored))
	for _, change := range []func(*corev1.PersistentVolume){
		func(v *corev1.PersistentVolume) { v.Spec.Local.Path = "/data" },
		func(v *corev1.PersistentVolume) { v.Spec.MountOptions = nil },
		func(v *corev1.PersistentVolume) { v.Spec.ClaimRef = nil },
		func(v *corev1.PersistentVolume) { v.Name = "other" },
	} {
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: stored.Name, Labels: stored.Labels}, Spec: *stored.Spec.DeepCopy()}
		change(volume)
		r.wantRefusal(manager.Create(r.Context(), volume), "stow-manager-datasets")
	}
}
