package integration

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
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

// wantTree compares all that consumers see on each node, as a mode and then the content or a link's target.
func (r *datasetRig) wantTree(want map[string]string) {
	r.Helper()
	for _, n := range r.nodes {
		got, tree := map[string]string{}, os.DirFS(filepath.Join(r.copyDir(n), datasetdir.Data))
		must(r.T, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := entry.Info()
			switch {
			case err != nil:
			case entry.IsDir():
				got[name] = info.Mode().String()
			case entry.Type() == fs.ModeSymlink:
				got[name], err = fs.ReadLink(tree, name)
			default:
				var data []byte
				data, err = fs.ReadFile(tree, name)
				got[name] = info.Mode().String() + " " + string(data)
			}
			return err
		}))
		if diff := cmp.Diff(want, got); diff != "" {
			r.Errorf("Dataset %s on %s (-want +got):\n%s", r.ds.Name, n.Name, diff)
		}
	}
}

func datasetContainsTrees(t *testing.T, c *cluster.Cluster) {
	const dir, file = "drwxr-xr-x", "-rw-r--r-- "
	r := newDatasetRig(t, c, "tree", 2, 1)
	r.ds.Spec.Size = resource.MustParse("10Mi")
	zipped := func(data []byte) origin.Object {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, err := w.Write(data)
		must(t, errors.Join(err, w.Close()))
		return origin.Bytes(out.Bytes())
	}
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, h := range []tar.Header{
		{Name: "./", Typeflag: tar.TypeDir, Mode: 0o700},
		{Name: "./locked/", Typeflag: tar.TypeDir, Mode: 0o500},
		{Name: "./locked/secret", Mode: 0o400, Size: 2},
		{Name: "./tool", Mode: 0o4777, Size: 2},
		{Name: "./link", Typeflag: tar.TypeSymlink, Linkname: "locked/secret"},
	} {
		must(t, w.WriteHeader(&h))
		_, err := w.Write([]byte("hi")[:h.Size])
		must(t, err)
	}
	must(t, w.Close())

	prefix, archive, single := r.sibling("prefix"), r.sibling("archive"), r.sibling("single")
	archive.ds.Spec.Source.Source = v1alpha1.Source{URL: r.server.Put("set.tar.gz", zipped(packed.Bytes())), Unpack: v1alpha1.UnpackAuto}
	single.ds.Spec.Source.Source = v1alpha1.Source{URL: r.server.Put("rows.csv.gz", zipped([]byte("1,2"))), Unpack: v1alpha1.UnpackAuto}
	for key, text := range map[string]string{"set/a": "one", "set/deep/b c": "two", "set/empty": "", "setting": "not under the prefix"} {
		r.server.Put(key, origin.Bytes([]byte(text)))
	}
	keys := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: "keys"},
		StringData: map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"},
	}
	prefix.ds.Spec.Source.Source = v1alpha1.Source{
		URL: "s3://" + origin.Bucket + "/set/", SecretRef: &v1alpha1.SecretReference{Name: keys.Name},
		S3: &v1alpha1.S3Source{Endpoint: r.server.URL, Region: "eu-1", PathStyle: true},
	}
	r.create(keys, prefix.ds, archive.ds, single.ds)
	all := []*datasetRig{prefix, archive, single}
	for _, each := range all {
		each.await("Copied", "1 of 1")
	}

	// The second copies come from the first, whatever the source has by now.
	r.server.Put("set/late", origin.Bytes([]byte("three")))
	for _, each := range all {
		must(t, r.patch(each.ds, `{"spec":{"replicas":2}}`))
	}
	for _, each := range all {
		each.await("Copied", "2 of 2")
	}
	prefix.wantTree(map[string]string{".": dir, "a": file + "one", "deep": dir, "deep/b c": file + "two", "empty": file})
	archive.wantTree(map[string]string{".": dir, "locked": dir, "locked/secret": file + "hi", "tool": "-rwxr-xr-x hi", "link": "locked/secret"})
	single.wantTree(map[string]string{".": dir, "rows.csv": file + "1,2"})
}

// Admission cannot make a pod read-only that is older than its Dataset.
func datasetWaitsForAnEarlyWriter(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "early", 1, 1)
	writer, reader := r.podOn("writer", r.ds.Name), r.podOn("reader", r.ds.Name)
	writer.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	reader.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data", ReadOnly: true}}
	r.create(writer, reader, r.ds)
	r.await("WritableConsumer", "1 of 1", "pod writer", "readOnly: true")
	if must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(writer), writer)); writer.Spec.NodeName != "" {
		t.Errorf("a pod that can write the copy is on %s", writer.Spec.NodeName)
	}
	must(t, c.Client.Delete(t.Context(), writer))
	r.await("Copied")
	r.awaitReport(r.nodes[0], func(c v1alpha1.NodeCopy) bool { return c.InUse })

	debug := func(readOnly bool) error {
		_, err := c.Clientset.CoreV1().Pods(reader.Namespace).Patch(t.Context(), reader.Name, types.StrategicMergePatchType, fmt.Appendf(nil,
			`{"spec":{"ephemeralContainers":[{"name":"debug","image":"example/debug:1","volumeMounts":[{"name":"data","mountPath":"/data","readOnly":%t}]}]}}`, readOnly),
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, "ephemeralcontainers")
		return err
	}
	r.wantRefusal(debug(false), "volumeMounts of the ephemeral container")
	must(t, debug(true))
}

// With no copy left, only the Dataset itself knows what was pinned.
func datasetStaysPinned(t *testing.T, c *cluster.Cluster) {
	r := newDatasetRig(t, c, "pin", 1, 1)
	url := r.ds.Spec.Source.URL
	r.create(r.ds)
	r.await("Copied")
	must(t, r.patch(r.ds, `{"spec":{"replicas":0}}`))
	r.awaitCopies(0)

	// Without its status, the schema lets the URL change.
	stopComponent(t, c.Manager)
	r.wipeStatus()
	must(t, r.patch(r.ds, `{"spec":{"replicas":1,"source":{"url":%q}}}`, r.server.Put("other/"+datasetKey, origin.Generated(2, 1<<10))))
	requests := r.server.Requests()
	must(t, c.Manager.Start(t.Context()))
	r.await("SourceChanged")
	if r.server.Requests() != requests {
		t.Error("the other source was read")
	}
	must(t, r.patch(r.ds, `{"spec":{"replicas":0,"source":{"url":%q}}}`, url))
	r.await("Copied")

	// As kubectl replace does.
	r.server.Put(datasetKey, origin.Generated(3, 1<<10))
	must(t, r.patch(r.ds, `{"metadata":{"annotations":null},"spec":{"replicas":1}}`))
	r.await("VersionRejected")
	r.server.Put(datasetKey, r.object)
	r.awaitCopies(1)
}
