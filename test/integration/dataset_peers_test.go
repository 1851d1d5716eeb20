package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/origin"
)

// isolatedMover is the real mover, but on a node whose name ends in "-isolated" it has a key that no peer accepts.
// To the others, and to itself, that is what a NetworkPolicy does.
func isolatedMover(t *testing.T) string {
	mover, err := filepath.Abs("../../bin/stow-mover")
	must(t, err)
	dir := t.TempDir()
	pair, err := peercert.SelfSigned(peercert.Request{Hosts: []string{"stranger"}, Client: true})
	must(t, err)
	must(t, errors.Join(
		os.WriteFile(filepath.Join(dir, moverapi.KeyPeerCert), pair.Cert, 0o600), os.WriteFile(filepath.Join(dir, moverapi.KeyPeerKey), pair.Key, 0o600),
		os.WriteFile(filepath.Join(dir, "stow-mover"), fmt.Appendf(nil, `#!/bin/sh
case "$*" in *-isolated/*)
	for arg; do shift; case $arg in --peer-key-dir=*) arg=--peer-key-dir=%q;; esac; set -- "$@" "$arg"; done
esac
exec %q "$@"
`, dir, mover), 0o755)))
	return filepath.Join(dir, "stow-mover")
}

func TestDatasetPeers(t *testing.T) {
	c := privateCluster(t, cluster.Options{Mover: isolatedMover(t)})
	var group sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T, *cluster.Cluster){
		"reads its origin once":        datasetReadsItsOriginOnce,
		"is scaled under its mover":    datasetIsScaledUnderItsMover,
		"goes round a rotten copy":     datasetGoesRoundARottenCopy,
		"says when peers are cut off":  datasetSaysWhenPeersAreCutOff,
		"is repaired under a pod":      datasetIsRepairedUnderAPod,
		"takes files from a version":   datasetTakesFilesFromAVersion,
		"does without its third claim": datasetDoesWithoutItsThirdClaim,
		"knows its size":               datasetKnowsItsSize,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, c) }) })
	}
	group.Wait()
}

// wantServed checks that the origin has sent at most a tenth more than so many bytes in all.
func (r *datasetRig) wantServed(bytes int64) {
	r.Helper()
	if got := r.server.BytesServed(); got > bytes+bytes/10 {
		r.Errorf("the origin has sent %d bytes, want about %d", got, bytes)
	}
}

func (r *datasetRig) awaitEvent(reason, words string) {
	r.Helper()
	eventually(r.T, func(ctx context.Context) error {
		var events corev1.EventList
		err := r.c.Client.List(ctx, &events, client.InNamespace(r.ds.Namespace), client.MatchingFields{"involvedObject.uid": r.uid(), "reason": reason})
		if err != nil || slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, words) }) {
			return err
		}
		return fmt.Errorf("no event %s says %q: %v", reason, words, events.Items)
	})
}

func datasetReadsItsOriginOnce(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "once", 4, 3)
	release := r.server.Inject(origin.Fault{Stall: true, After: 1 << 20})
	defer release()
	r.create(r.ds)
	r.awaitStatus(func(s *v1alpha1.DatasetStatus) bool {
		return len(s.Copies) == 3 && !slices.ContainsFunc(s.Copies, func(c v1alpha1.DatasetCopy) bool { return c.Progress == "" }) &&
			slices.ContainsFunc(s.Copies, func(c v1alpha1.DatasetCopy) bool { return c.From.OriginBytes > 0 })
	})
	release()
	r.awaitCopies(3)
	r.awaitPods(0, nil)
	r.wantServed(r.object.Size())

	r.server.Delete(datasetKey)
	must(t, r.patch(r.ds, `{"spec":{"replicas":4}}`))
	r.awaitCopies(4)
	r.awaitPods(0, nil)

	manager := client.NewDryRunClient(managerClient(t, c, cluster.Namespace))
	key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: datasetdir.PeerName(r.uid())}}
	must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(key), key))
	r.wantRefusal(manager.Update(t.Context(), key), "stow-manager-dataset-keys")
}

func datasetIsScaledUnderItsMover(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "scaled", 2, 1)
	r.ds.Spec.Size = resource.Quantity{}
	release := r.server.Inject(origin.Fault{Stall: true, After: 1 << 20})
	defer release()
	r.create(r.ds)
	copying := func(p *corev1.Pod) bool { return strings.Contains(p.Name, "-copy-") && c.PodIsRunning(p) }
	first := r.awaitPods(1, copying)[0]
	must(t, r.patch(r.ds, `{"spec":{"replicas":2}}`))
	if !slices.ContainsFunc(r.awaitPods(2, copying), func(p corev1.Pod) bool { return p.UID == first.UID }) {
		t.Error("the mover was replaced")
	}
	must(t, r.patch(r.ds, `{"spec":{"size":"8Mi"}}`))
	r.awaitGone(&first)
	release()
	r.awaitCopies(2)
}

// The byte has rotted with no trace, so the agent would find it only in a day.
func datasetGoesRoundARottenCopy(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "round", 2, 2)
	r.ds.Spec.Replicas = nil
	r.create(r.ds)
	r.await("Copied", "2 of 2")
	r.awaitPods(0, nil)
	r.server.Delete(datasetKey)
	name := filepath.Join(r.copyDir(r.nodes[0]), datasetdir.Data, datasetKey)
	data, err := os.ReadFile(name)
	must(t, err)
	data[100] ^= 1
	rotten := filepath.Join(r.nodes[0].PoolDir(cluster.DataPool), "rotten")
	must(t, errors.Join(os.WriteFile(rotten, data, 0o644), os.Chtimes(rotten, time.Time{}, time.Unix(1, 0)), os.Rename(rotten, name)))
	r.awaitCopies(1, r.addNode("late"))
	r.awaitPods(0, nil)
}

func datasetSaysWhenPeersAreCutOff(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "cut", 1, 1)
	r.ds.Spec.Replicas = nil
	r.create(r.ds)
	r.await("Copied")
	r.awaitCopies(1, r.addNode("isolated"))
	r.await("Copied", "2 of 2")
	if cut := meta.FindStatusCondition(r.ds.Status.Conditions, v1alpha1.ConditionPeersUnreachable); cut == nil || !strings.Contains(cut.Message, "NetworkPolicy") {
		t.Errorf("the condition is %+v", cut)
	}
}

// A quota that was enough for the last release must not stop the copies.
func datasetDoesWithoutItsThirdClaim(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "quota", 1, 1)
	claims := func(count string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourcePersistentVolumeClaims: resource.MustParse(count)}
	}
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: "claims"}, Spec: corev1.ResourceQuotaSpec{Hard: claims("2")}}
	r.create(quota)
	// Admission enforces only a quota that has been counted.
	quota.Status = corev1.ResourceQuotaStatus{Hard: claims("2"), Used: claims("0")}
	if err := c.Client.Status().Update(t.Context(), quota); !apierrors.IsConflict(err) {
		must(t, err)
	}
	r.create(r.ds)
	r.await("Copied")
	if cut := meta.FindStatusCondition(r.ds.Status.Conditions, v1alpha1.ConditionPeersUnreachable); cut == nil || !strings.Contains(cut.Message, "exceeded quota") {
		t.Errorf("the condition is %+v", cut)
	}
}

func datasetIsRepairedUnderAPod(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "rot", 2, 2)
	pod := r.modelServer("server")
	r.create(r.ds, pod)
	r.awaitCopies(2)
	node := r.awaitNode(pod)
	r.server.Delete(datasetKey)
	// A running pod has this very directory mounted.
	mounted, err := os.OpenRoot(filepath.Join(r.copyDir(node), datasetdir.Data))
	must(t, err)
	defer func() { _ = mounted.Close() }()
	want, err := io.ReadAll(r.object.Reader())
	must(t, err)

	rotten := slices.Clone(want)
	rotten[len(rotten)/2] ^= 1
	must(t, mounted.WriteFile(datasetKey, rotten, 0o644))
	r.awaitEvent("CopyDamaged", node.Name)
	r.awaitCopies(2)
	r.await("Copied", "2 of 2")
	r.awaitPods(0, nil)
	if found := metricSample(t, c.Manager, `kubestow_dataset_failures_total{reason="CopyDamaged"}`); found != 1 {
		t.Errorf("%v damaged copies were counted, want 1", found)
	}
	if got, err := mounted.ReadFile(datasetKey); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the pod does not see the repaired file: %v", err)
	}
}

func datasetTakesFilesFromAVersion(t *testing.T, c *cluster.Cluster) {
	const shard = 1 << 20
	r := newDatasetRig(t, c, "version", 3, 1)
	keys := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: "keys"},
		StringData: map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"},
	}
	version := func(name string, seed uint64) *datasetRig {
		v := r.sibling(name)
		r.server.Put(name+"/"+datasetKey, r.object)
		r.server.Put(name+"/changed.bin", origin.Generated(seed, shard))
		v.ds.Spec.Source.Source = v1alpha1.Source{
			URL: "s3://" + origin.Bucket + "/" + name + "/", SecretRef: &v1alpha1.SecretReference{Name: keys.Name},
			S3: &v1alpha1.S3Source{Endpoint: r.server.URL, Region: "eu-1", PathStyle: true},
		}
		return v
	}
	v1, v2, v3 := version("v1", 11), version("v2", 12), version("v3", 13)
	r.create(keys, v1.ds)
	v1.await("Copied")
	node := v1.awaitCopies(1)[0]

	r.create(v2.ds)
	v2.await("Copied")
	v2.awaitCopies(1, node)
	r.wantServed(r.object.Size() + 2*shard)
	old, oldErr := os.Stat(filepath.Join(v1.copyDir(node), datasetdir.Data, datasetKey))
	taken, takenErr := os.Stat(filepath.Join(v2.copyDir(node), datasetdir.Data, datasetKey))
	if must(t, errors.Join(oldErr, takenErr)); !os.SameFile(old, taken) {
		t.Error("the file that has not changed is stored twice")
	}

	// A node that has no earlier version gets its files from one that has.
	other := r.nodes[slices.IndexFunc(r.nodes, func(n *cluster.Node) bool { return n != node })]
	v3.ds.Spec.NodeSelector[corev1.LabelHostname] = v1alpha1.LabelValue(other.Name)
	r.create(v3.ds)
	v3.awaitCopies(1, other)
	v3.awaitPods(0, nil)
	r.wantServed(r.object.Size() + 3*shard)

	must(t, c.Client.Delete(t.Context(), v1.ds))
	v1.awaitCopies(0)
	v2.awaitCopies(1, node)
}

func datasetKnowsItsSize(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "size", 1, 1)
	// It is far more than the buffers of a connection that is closed unread.
	r.object = origin.Generated(1, 64<<20)
	r.server.Put(datasetKey, r.object)
	profile := &v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: "dataset-size"}}
	profile.Spec.Importer.MaxDatasetStorage = new(resource.MustParse("2Mi"))
	r.create(profile)
	r.ds.Namespace, r.ds.Spec.Size = newNamespace(t, c, profile.Name), resource.MustParse("1Mi")
	r.create(r.ds)
	r.await("TooLarge", "a copy needs 64", "leave it out")
	must(t, r.patch(r.ds, `{"spec":{"size":null}}`))
	r.await("StorageLimitExceeded", "need 64")
	r.wantServed(r.object.Size() / 2)

	must(t, r.patch(profile, `{"spec":{"importer":{"maxDatasetStorage":"1Gi"}}}`))
	r.awaitCopies(1)
	if r.await("Copied"); r.ds.Status.Size.Value() < r.object.Size() {
		t.Errorf("the size is %s", &r.ds.Status.Size)
	}

	archive := r.sibling("archive")
	// It starts as gzip does.
	archive.ds.Spec.Source.Source = v1alpha1.Source{URL: r.server.Put("set.gz", origin.Bytes([]byte("\x1f\x8b\x08 and more"))), Unpack: v1alpha1.UnpackAuto}
	r.create(archive.ds)
	archive.await("SizeRequired", "set spec.size")
}
