package integration

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/datasetrecord"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/origin"
)

// One of three copies has rotted by the upgrade, and the origin is gone. The content
// digest shows which of a plain file's copies that is, and the other two which of an archive's.
func TestDatasetTakesUpReleasedCopies(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, cluster.Options{})
	plain := newDatasetRig(t, c, "released", 3, 3)
	plain.ds.Spec.Size = resource.MustParse("20Mi")
	var content, packed bytes.Buffer
	_, err := content.ReadFrom(plain.object.Reader())
	w := tar.NewWriter(&packed)
	must(t, errors.Join(err, w.WriteHeader(&tar.Header{Name: datasetKey, Mode: 0o644, Size: plain.object.Size()})))
	_, err = w.Write(content.Bytes())
	must(t, errors.Join(err, w.Close()))
	archive := plain.sibling("archive")
	// In another namespace, so that the two share no file.
	archive.ds.Namespace = newNamespace(t, c, "")
	archive.ds.Spec.Source.Source = v1alpha1.Source{URL: plain.server.Put("set.tar", origin.Bytes(packed.Bytes())), Unpack: v1alpha1.UnpackAuto}
	plain.create(plain.ds, archive.ds)
	both := []*datasetRig{plain, archive}
	for _, r := range both {
		r.await("Copied", "3 of 3")
		r.awaitPods(0, nil)
	}
	for _, n := range plain.nodes {
		if os.SameFile(plain.statKey(n), archive.statKey(n)) {
			t.Errorf("%s shares a file between namespaces", n.Name)
		}
	}

	c.Manager.Stop()
	content.Bytes()[100] ^= 1
	for _, n := range plain.nodes {
		n.Agent.Stop()
		must(t, c.Client.Delete(t.Context(), &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}))
	}
	for _, r := range both {
		r.makeReleased()
		rotten := filepath.Join(r.copyDir(r.nodes[0]), datasetdir.Data, datasetKey)
		must(t, errors.Join(os.WriteFile(rotten, content.Bytes(), 0), os.Chtimes(rotten, time.Time{}, time.Unix(1, 0))))
	}
	good := plain.statKey(plain.nodes[1])
	plain.server.Delete(datasetKey)
	plain.server.Delete("set.tar")
	served := plain.server.BytesServed()
	var agents sync.WaitGroup
	for _, n := range plain.nodes {
		agents.Go(func() {
			if err := n.Agent.Start(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	agents.Wait()
	must(t, c.Manager.Start(t.Context()))

	for _, r := range both {
		r.awaitCopies(3)
		r.await("Copied", "3 of 3")
	}
	if more := plain.server.BytesServed() - served; more > 0 || !os.SameFile(good, plain.statKey(plain.nodes[1])) {
		t.Errorf("%d bytes were downloaded, or a good copy was made again", more)
	}
}

func (r *datasetRig) statKey(n *cluster.Node) os.FileInfo {
	r.Helper()
	info, err := os.Stat(filepath.Join(r.copyDir(n), datasetdir.Data, datasetKey))
	must(r.T, err)
	return info
}

// makeReleased takes from a Dataset, its Nodes and its copies all that the first release did not write.
func (r *datasetRig) makeReleased() {
	r.Helper()
	stored, err := datasetrecord.Read(r.ds)
	must(r.T, err)
	released := datasetrecord.Record{UID: stored.UID, Pinned: stored.Pinned}
	must(r.T, r.patch(r.ds, `{"metadata":{"annotations":{%q:%q}}}`, datasetrecord.Key, released.Encode()))
	labels, annotations := datasetdir.Order{State: datasetdir.Ready}.Metadata(r.uid())
	for _, n := range r.nodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}
		must(r.T, r.c.Client.Patch(r.Context(), node, reconcile.MetadataPatch{Labels: labels, Annotations: annotations}))
		dir := r.copyDir(n)
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Name() != datasetdir.Data {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
			}
		}
		record := fmt.Appendf(nil, `{"source":%q,"digest":%q,"bytes":%d,"files":1}`, stored.Pinned.Source, stored.Pinned.Digest, r.object.Size())
		must(r.T, errors.Join(err, os.WriteFile(filepath.Join(dir, datasetdir.Record), record, 0o644), os.Chmod(dir, 0o700)))
	}
}
