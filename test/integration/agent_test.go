package integration

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

// measuredNode has an agent, and takes only the pods that name it.
func measuredNode(t *testing.T, c *cluster.Cluster, name string) *cluster.Node {
	t.Helper()
	return addNode(t, c, cluster.NodeSpec{Name: name, Taints: []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}})
}

// writeRandomFile writes bytes that no filesystem can compress, and returns the
// file's path. It appears whole, or the last part might be too small to be reported.
func writeRandomFile(t *testing.T, dir string, mebibytes int64) string {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o750))
	f, err := os.CreateTemp(t.TempDir(), "random-")
	must(t, err)
	_, err = io.CopyN(f, rand.Reader, mebibytes<<20)
	file := filepath.Join(dir, filepath.Base(f.Name()))
	must(t, errors.Join(err, f.Sync(), f.Close(), os.Rename(f.Name(), file)))
	return file
}

// aboutMebibytes allows for the blocks that directories take.
func aboutMebibytes(what string, got, want int64) error {
	if difference := got - want<<20; difference < -1<<19 || difference > 1<<19 {
		return fmt.Errorf("%s is %d bytes, want about %dMi", what, got, want)
	}
	return nil
}

// hostPathWriter is a pod that promises disk, and mounts the directory /data/writer of a node.
func hostPathWriter(namespace, node, disk string) *corev1.Pod {
	pod := standInPod(namespace, "writer")
	pod.Annotations, pod.Spec.NodeName = annotatedDisk(disk), node
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data/writer"}}}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	return pod
}

func awaitNodeDisk(t *testing.T, c *cluster.Cluster, node string, check func(*v1alpha1.NodeDisk) error) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		var disk v1alpha1.NodeDisk
		if err := c.Client.Get(ctx, client.ObjectKey{Name: node}, &disk); err != nil {
			return err
		}
		return check(&disk)
	})
}

func dataPoolHolds(mebibytes int64) func(*v1alpha1.NodeDisk) error {
	return func(disk *v1alpha1.NodeDisk) error {
		for _, fs := range disk.Status.Filesystems {
			for _, pool := range fs.Pools {
				if pool.Name == cluster.DataPool {
					return aboutMebibytes("the use of the pool data", pool.Cap.CapacityBytes-pool.Cap.FreeBytes, mebibytes)
				}
			}
		}
		return fmt.Errorf("the pool data is not reported: %v", disk.Status.Problems)
	}
}

func TestAgentReportsRealDisks(t *testing.T) {
	c := sharedCluster(t)
	node := measuredNode(t, c, "agent-disks")
	dir := node.PoolDir(cluster.DataPool)

	var disk v1alpha1.NodeDisk
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Name: node.Name}, &disk))
	var stat unix.Statfs_t
	must(t, unix.Statfs(dir, &stat))
	if len(disk.Status.Filesystems) != 1 || len(disk.Status.Filesystems[0].Pools) != 2 {
		t.Fatalf("got %+v, want one filesystem with both pools", disk.Status)
	}
	// Other programs write to this disk meanwhile, and on some filesystems that moves the size too.
	fs, block := disk.Status.Filesystems[0], float64(stat.Bsize)
	size := float64(stat.Blocks) * block
	for what, off := range map[string]float64{"size": float64(fs.CapacityBytes) - size, "free space": float64(fs.FreeBytes) - float64(stat.Bavail)*block} {
		if max(off, -off) > 1<<30 {
			t.Errorf("the reported %s is %.0f bytes off what statfs says", what, off)
		}
	}

	file := writeRandomFile(t, dir, 32)
	awaitNodeDisk(t, c, node.Name, dataPoolHolds(32))
	must(t, aboutMebibytes("the free metric", int64(metricSample(t, node.Agent, `kubestow_agent_pool_free_bytes{pool="data"}`)), 1024-32))

	must(t, errors.Join(os.Remove(file), os.Remove(dir)))
	awaitNodeDisk(t, c, node.Name, func(disk *v1alpha1.NodeDisk) error {
		if p := disk.Status.Problems; len(p) != 1 || p[0].Pool != cluster.DataPool || !strings.Contains(p[0].Message, "no such file") {
			return fmt.Errorf("the problems are %v, want the missing directory", p)
		}
		return nil
	})
	must(t, os.Mkdir(dir, 0o750))
	awaitNodeDisk(t, c, node.Name, dataPoolHolds(0))
}

func TestAgentCreditsWrittenBytes(t *testing.T) {
	c := sharedCluster(t)
	node := measuredNode(t, c, "agent-written")
	pod := hostPathWriter(newNamespace(t, c, "default"), "", "data=100Mi,node=100Mi")
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node.Name}
	pod.Spec.Tolerations = []corev1.Toleration{{Key: "reserved", Operator: corev1.TolerationOpExists}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, poolClaimVolume())
	runStandInPod(t, c, pod)
	var claim corev1.PersistentVolumeClaim
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: pod.Namespace, Name: "writer-claim"}, &claim))

	data := node.PoolDir(cluster.DataPool)
	writeRandomFile(t, filepath.Join(data, "nobodys"), 4)
	writeRandomFile(t, filepath.Join(data, "writer"), 16)
	writeRandomFile(t, filepath.Join(data, claim.Spec.VolumeName), 24)
	writeRandomFile(t, filepath.Join(node.PoolDir(v1alpha1.NodePool), "pods", string(pod.UID), "volumes/kubernetes.io~empty-dir/scratch"), 12)
	awaitNodeDisk(t, c, node.Name, func(disk *v1alpha1.NodeDisk) error {
		written := map[string]int64{}
		for _, usage := range disk.Status.Pods {
			written[usage.UID+"/"+usage.Pool] = usage.WrittenBytes
		}
		for _, usage := range disk.Status.Volumes {
			written[usage.Name] = usage.WrittenBytes
		}
		return errors.Join(
			aboutMebibytes("the hostPath", written[string(pod.UID)+"/data"], 16),
			aboutMebibytes("the emptyDir", written[string(pod.UID)+"/node"], 12),
			aboutMebibytes("the volume", written[claim.Spec.VolumeName], 24),
			dataPoolHolds(44)(disk))
	})

	must(t, c.Client.Delete(t.Context(), pod))
	awaitNodeDisk(t, c, node.Name, func(disk *v1alpha1.NodeDisk) error {
		if len(disk.Status.Pods) > 0 {
			return fmt.Errorf("an ended pod is still credited: %v", disk.Status.Pods)
		}
		return nil
	})
	awaitRemoval(t, c, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName}})
}

// A NodeDisk that was restored from a backup has no owner.
func TestAgentAdoptsItsNodeDisk(t *testing.T) {
	c := sharedCluster(t)
	node := measuredNode(t, c, "agent-adopts")
	disk := &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
	must(t, c.Client.Patch(t.Context(), disk, mergePatchOf(`{"metadata":{"ownerReferences":null}}`)))
	writeRandomFile(t, node.PoolDir(cluster.DataPool), 16)
	awaitNodeDisk(t, c, node.Name, func(disk *v1alpha1.NodeDisk) error {
		if owners := disk.OwnerReferences; len(owners) != 1 || owners[0].Kind != "Node" || owners[0].Name != node.Name {
			return fmt.Errorf("the owners are %v, want the node", owners)
		}
		return nil
	})
}

func TestAgentWritesOnlyItsOwnNodeDisk(t *testing.T) {
	c := sharedCluster(t)
	withToken := func(flags ...string) client.Client {
		config := rest.AnonymousClientConfig(c.Config)
		config.BearerToken = strings.TrimSpace(kubectl(t, c, append([]string{"create", "token", "stow-agent", "-n", cluster.Namespace}, flags...)...))
		agent, err := client.New(config, client.Options{Scheme: c.Client.Scheme(), Mapper: c.Client.RESTMapper()})
		must(t, err)
		return client.NewDryRunClient(agent)
	}
	pod := kubectl(t, c, "get", "pods", "-n", cluster.Namespace, "-l", "app.kubernetes.io/component=agent",
		"--field-selector=spec.nodeName=node-1", "-o", "jsonpath={.items[0].metadata.name}")
	agent, unbound := withToken("--bound-object-kind=Pod", "--bound-object-name="+pod), withToken()
	named := func(name string) *v1alpha1.NodeDisk {
		return &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	update := func(as client.Client, name string) error {
		for {
			disk := named(name)
			must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(disk), disk))
			disk.Status.Sequence++
			if err := as.Update(t.Context(), disk); !apierrors.IsConflict(err) {
				return err
			}
		}
	}

	must(t, update(agent, "node-1"))
	const onlyItsOwn = "the agent of node node-1 may write only the NodeDisk of that name"
	for what, tc := range map[string]struct {
		err  error
		want string
	}{
		"update another's":      {update(agent, "node-2"), onlyItsOwn},
		"create another's":      {agent.Create(t.Context(), named("node-9")), onlyItsOwn},
		"delete another's":      {agent.Delete(t.Context(), named("node-2")), onlyItsOwn},
		"a token bound to none": {update(unbound, "node-1"), "names no node"},
	} {
		if !apierrors.IsForbidden(tc.err) || !strings.Contains(tc.err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", what, tc.err, tc.want)
		}
	}
}

// The idle minute passes while other tests run.
func TestAgentSendsHeartbeats(t *testing.T) {
	c := sharedCluster(t)
	t.Parallel()
	var idle *cluster.Node
	eventually(t, func(context.Context) error {
		specs := cluster.DefaultNodes()
		i := slices.IndexFunc(specs, func(spec cluster.NodeSpec) bool {
			return metricSample(t, c.Node(spec.Name).Agent, `kubestow_agent_reports_total{reason="heartbeat"}`) > 0
		})
		if i < 0 {
			return errors.New("no agent has sent a heartbeat")
		}
		idle = c.Node(specs[i].Name)
		return nil
	})
	var reports int64
	for _, reason := range []string{"start", "awaited", "change", "heartbeat"} {
		reports += int64(metricSample(t, idle.Agent, `kubestow_agent_reports_total{reason="`+reason+`"}`))
	}
	var disk v1alpha1.NodeDisk
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Name: idle.Name}, &disk))
	if age := time.Since(disk.Status.MeasuredAt.Time); disk.Status.Sequence < reports || age > 90*time.Second {
		t.Errorf("after %d reports, the NodeDisk of %s has sequence %d and is %s old", reports, idle.Name, disk.Status.Sequence, age)
	}
}
