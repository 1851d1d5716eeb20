package integration

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/origin"
)

const versionCopies = 3

var versionFiles = []string{"config.json", "shards/1.bin", "shards/2.bin", "shards/3.bin", "shards/4.bin", "vocabulary"}

// versions is a line of Datasets, each with a few files changed, of which the last two exist.
type versions struct {
	*datasetRig
	content map[string][]byte
	made    int

	// mu is held while the copies are looked at, and while one is damaged on purpose.
	mu   sync.Mutex
	live []datasetVersion
}

type datasetVersion struct {
	*datasetRig
	// sums are by path.
	sums map[string]string
}

func newVersions(t *testing.T, c *cluster.Cluster) *versions {
	r := newDatasetRig(t, c, "kill", versionCopies+1, versionCopies)
	r.ds.Spec.Size = resource.MustParse("40Mi")
	// A file then takes long enough for a kill to meet it.
	r.server.Inject(origin.Fault{BytesPerSecond: 1 << 20})
	r.create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.ds.Namespace, Name: "keys"},
		StringData: map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"},
	})
	return &versions{datasetRig: r, content: map[string][]byte{}}
}

// next creates a version, which may be an archive, and deletes the one before the last.
func (v *versions) next(random *rand.Rand) {
	v.made++
	next := datasetVersion{v.sibling(fmt.Sprint("v", v.made)), map[string]string{}}
	changed := versionFiles[random.IntN(len(versionFiles))]
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range versionFiles {
		if v.content[name] == nil || name == changed {
			data, err := io.ReadAll(origin.Generated(random.Uint64(), 1+random.Int64N(2<<20)).Reader())
			must(v.T, err)
			v.content[name] = data
		}
		data := v.content[name]
		next.sums[name] = fmt.Sprintf("%x", sha256.Sum256(data))
		v.server.Put(next.ds.Name+"/"+name, origin.Bytes(data))
		must(v.T, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}))
		_, err := archive.Write(data)
		must(v.T, err)
	}
	must(v.T, archive.Close())
	next.ds.Spec.Source.Source = v1alpha1.Source{
		URL: "s3://" + origin.Bucket + "/" + next.ds.Name + "/", SecretRef: &v1alpha1.SecretReference{Name: "keys"},
		S3: &v1alpha1.S3Source{Endpoint: v.server.URL, Region: "eu-1", PathStyle: true},
	}
	if random.IntN(4) == 0 {
		next.ds.Spec.Source.Source = v1alpha1.Source{URL: v.server.Put(next.ds.Name+".tar", origin.Bytes(packed.Bytes())), Unpack: v1alpha1.UnpackAuto}
	}
	v.Logf("Creating %s from %s", next.ds.Name, next.ds.Spec.Source.URL)
	v.create(next.ds)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.live = append(v.live, next); len(v.live) > 2 {
		must(v.T, v.c.Client.Delete(v.Context(), v.live[0].ds.DeepCopy()))
	}
}

// damage spoils a copy of the last version, and waits until no damaged copy is offered.
func (v *versions) damage(random *rand.Rand) {
	if len(v.live) == 0 {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	last := v.live[len(v.live)-1]
	offered, err := last.offered(v.Context())
	must(v.T, err)
	n := offered[random.IntN(versionCopies)]
	name := filepath.Join(last.copyDir(n), datasetdir.Data, versionFiles[random.IntN(len(versionFiles))])
	data, err := os.ReadFile(name)
	must(v.T, err)
	switch at := random.IntN(len(data)); random.IntN(5) {
	case 0:
		err = os.Remove(name)
	case 1:
		err = os.WriteFile(name+".extra", nil, 0o644)
	case 2:
		err = os.Truncate(name, int64(at))
	default:
		// Only the reading of every byte can find this.
		data[at] ^= 1
		err = errors.Join(os.WriteFile(name, data, 0), os.Chtimes(name, time.Time{}, time.Unix(1, 0)))
	}
	must(v.T, err)
	v.Logf("Damaged %s", name)
	eventually(v.T, v.allExact)
}

// offered returns the nodes that pods are led to. It is an error if any of their copies is not exact.
func (v datasetVersion) offered(ctx context.Context) (nodes []*cluster.Node, err error) {
	for _, n := range v.nodes {
		var before, after corev1.Node
		if err := v.c.Client.Get(ctx, client.ObjectKey{Name: n.Name}, &before); err != nil {
			return nil, err
		}
		if datasetdir.OrderOf(v.uid(), before.Labels, nil).State != datasetdir.Ready {
			continue
		}
		nodes = append(nodes, n)
		diff := cmp.Diff(v.sums, sumsOf(filepath.Join(v.copyDir(n), datasetdir.Data)))
		if diff == "" {
			continue
		}
		// A copy may be taken out of service, and then changed, while it is read.
		if err := v.c.Client.Get(ctx, client.ObjectKey{Name: n.Name}, &after); err != nil || after.ResourceVersion == before.ResourceVersion {
			return nil, errors.Join(fmt.Errorf("%s offers a wrong copy of %s (-want +got):\n%s", n.Name, v.ds.Name, diff), err)
		}
		return v.offered(ctx)
	}
	return nodes, nil
}

// sumsOf has the error in place of the sum of whatever cannot be read as a file.
func sumsOf(dir string) map[string]string {
	sums, tree := map[string]string{}, os.DirFS(dir)
	_ = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return nil
		}
		data, readErr := fs.ReadFile(tree, name)
		if sums[name] = fmt.Sprintf("%x", sha256.Sum256(data)); err != nil || readErr != nil {
			sums[name] = errors.Join(err, readErr).Error()
		}
		return nil
	})
	return sums
}

func (v *versions) allExact(ctx context.Context) (err error) {
	for _, each := range v.live {
		_, fault := each.offered(ctx)
		err = errors.Join(err, fault)
	}
	return err
}

// watch fails the test if a copy that is not exact is offered at any time until stop is called.
func (v *versions) watch() (stop func()) {
	ctx, cancel := context.WithCancel(v.Context())
	var watching sync.WaitGroup
	watching.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			v.mu.Lock()
			defer v.mu.Unlock()
			if err := v.allExact(ctx); err != nil && ctx.Err() == nil {
				v.Error(err)
				cancel()
			}
		}, 200*time.Millisecond)
	})
	return func() { cancel(); watching.Wait() }
}

// settle waits until the last two versions have all their copies, and nothing else is left: no pod, and no other file.
func (v *versions) settle() {
	if len(v.live) > 2 {
		v.awaitGone(v.live[0].ds.DeepCopy())
		v.mu.Lock()
		v.live = v.live[1:]
		v.mu.Unlock()
	}
	eventually(v.T, func(ctx context.Context) error {
		want, got := map[string]bool{}, map[string]bool{}
		for _, each := range v.live {
			offered, err := each.offered(ctx)
			pods, podsErr := each.copyPods(ctx)
			if err != nil || podsErr != nil || len(offered) != versionCopies || len(pods) > 0 {
				now := &v1alpha1.Dataset{}
				return errors.Join(err, podsErr, v.c.Client.Get(ctx, client.ObjectKeyFromObject(each.ds), now),
					fmt.Errorf("%s has %d copies and %d pods: %+v", each.ds.Name, len(offered), len(pods), now.Status))
			}
			for _, n := range offered {
				want[filepath.Join(each.copyDir(n), datasetdir.Data)] = true
			}
		}
		for _, n := range v.nodes {
			names, _ := filepath.Glob(filepath.Join(n.PoolDir(cluster.DataPool), datasetdir.Dir("*"), "*"))
			for _, name := range names {
				if info, err := os.Stat(name); err == nil && info.IsDir() {
					got[name] = true
				}
			}
		}
		if !maps.Equal(want, got) {
			return fmt.Errorf("the nodes have the directories %q, want %q", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
		}
		return nil
	})
	if v.Failed() {
		v.FailNow()
	}
}
