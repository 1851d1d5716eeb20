package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/test/cluster"
)

func TestDatasetSharing(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, cluster.Options{})
	// They mostly wait, so they run at once, however few cores there are.
	var group sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T, *cluster.Cluster){
		"needs consent, and ends with it":   shareFollowsConsent,
		"outlives the owner's namespace":    shareOutlivesItsOwner,
		"stays read-only":                   shareStaysReadOnly,
		"brings copies to pods that wait":   shareCountsAsDemand,
		"follows an owner that is made new": shareFollowsANewOwner,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, c) }) })
	}
	group.Wait()
}

// reader is a Dataset of a new namespace, not yet created, that names this one.
func (r *datasetRig) reader() *datasetRig {
	other := *r
	other.ds = &v1alpha1.Dataset{ObjectMeta: metav1.ObjectMeta{Namespace: newNamespace(r.T, r.c, ""), Name: "borrowed"}}
	other.ds.Spec.Source.Dataset = &v1alpha1.DatasetReference{Namespace: r.ds.Namespace, Name: r.ds.Name}
	return &other
}

// share creates the Dataset and a reader that has its consent, and waits until that is ready.
func (r *datasetRig) share() *datasetRig {
	r.Helper()
	reader := r.reader()
	r.ds.Spec.ShareWith = []string{reader.ds.Namespace}
	r.create(r.ds, reader.ds)
	reader.await("Shared")
	return reader
}

// readerPod is a pod, not yet created, that mounts the Dataset's claim read-only.
func (r *datasetRig) readerPod(name string) *corev1.Pod {
	pod := r.podOn(name, r.ds.Name)
	pod.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	return pod
}

func (r *datasetRig) explain(pod *corev1.Pod, phrases ...string) {
	r.Helper()
	awaitStow(r.T, r.c, "explain "+pod.Name+" -n "+pod.Namespace, phrases...)
}

// visibleStatus is all that the namespace can read of the Dataset's state, less its own names and the times.
func (r *datasetRig) visibleStatus() string {
	r.Helper()
	status := r.ds.Status.DeepCopy()
	for i := range status.Conditions {
		status.Conditions[i].LastTransitionTime = metav1.Time{}
	}
	text, err := json.Marshal(status)
	must(r.T, err)
	return strings.NewReplacer(r.ds.Namespace, "HERE", "Dataset "+r.ds.Spec.Source.Dataset.Name, "NAME").Replace(string(text))
}

func shareFollowsConsent(t *testing.T, c *cluster.Cluster) {
	owner := newDatasetRig(t, c, "consent", 1, 1)
	reader, guesser := owner.reader(), owner.reader()
	guesser.ds.Spec.Source.Dataset.Name = "absent"
	owner.create(owner.ds, reader.ds, guesser.ds)
	owner.await("Copied")
	reader.await("NotShared")
	guesser.await("NotShared")
	if diff := cmp.Diff(guesser.visibleStatus(), reader.visibleStatus()); diff != "" {
		t.Errorf("the status shows that the Dataset exists (-absent +refused):\n%s", diff)
	}
	first := reader.readerPod("first")
	reader.create(first)
	reader.explain(first, "is not shared with namespace "+first.Namespace)

	requests := owner.server.Requests()
	must(t, owner.patch(owner.ds, `{"spec":{"shareWith":[%q]}}`, reader.ds.Namespace))
	reader.await("Shared", "1 of 1")
	owner.awaitReport(owner.nodes[0], func(c v1alpha1.NodeCopy) bool { return c.InUse })
	dir, err := owner.nodes[0].ClaimDir(t.Context(), reader.ds.Namespace, reader.ds.Name)
	if must(t, err); dir != filepath.Join(owner.copyDir(owner.nodes[0]), datasetdir.Data) || owner.server.Requests() != requests {
		t.Errorf("the claim leads to %s, after %d more requests", dir, owner.server.Requests()-requests)
	}
	if reader.ds.Status.ContentDigest != owner.object.Checksum() {
		t.Errorf("the status is %+v", reader.ds.Status)
	}

	// Disowning the claim does not keep it.
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: reader.ds.Namespace, Name: reader.ds.Name}}
	must(t, reader.patch(claim, `{"metadata":{"labels":null,"ownerReferences":null}}`))
	must(t, owner.patch(owner.ds, `{"spec":{"shareWith":null}}`))
	if reader.await("NotShared", "keep it"); reader.ds.Status.ContentDigest != "" || len(reader.ds.Status.Copies) > 0 {
		t.Errorf("without consent the status is %+v", reader.ds.Status)
	}
	second := reader.readerPod("second")
	reader.create(second)
	reader.explain(second, `persistentvolumeclaim "borrowed" is being deleted`)
	reader.explain(first, "is running", "a replacement will not start")

	must(t, owner.patch(owner.ds, `{"spec":{"shareWith":[%q]}}`, reader.ds.Namespace))
	reader.await("ClaimPending", "once no pod uses it")
	must(t, c.Client.Delete(t.Context(), first))
	reader.explain(second, "is running")

	must(t, c.Client.Delete(t.Context(), reader.ds))
	reader.await("Deleting", "no pod uses claim borrowed")
	must(t, c.Client.Delete(t.Context(), second))
	reader.awaitGone(reader.ds, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: datasetdir.SharedVolume(owner.uid(), reader.uid())}})
	owner.awaitCopies(1)
}

func shareOutlivesItsOwner(t *testing.T, c *cluster.Cluster) {
	owner := newDatasetRig(t, c, "outlive", 2, 2)
	reader := owner.share()
	pod := reader.readerPod("reader")
	runStandInPod(t, c, pod)
	used := c.Node(pod.Spec.NodeName)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: owner.ds.Namespace}}
	must(t, c.Client.Delete(t.Context(), namespace))
	owner.awaitGone(owner.ds, namespace)
	reader.await("NotShared", "keep it")
	if _, err := os.Stat(filepath.Join(owner.copyDir(used), datasetdir.Data, datasetKey)); err != nil {
		t.Errorf("a running pod has lost its files: %v", err)
	}
	must(t, c.Client.Delete(t.Context(), pod))
	owner.awaitCopies(0)
	reader.awaitGone(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: datasetdir.SharedVolume(owner.uid(), reader.uid())}})
}

func shareStaysReadOnly(t *testing.T, c *cluster.Cluster) {
	owner := newDatasetRig(t, c, "readonly", 1, 1)
	reader := owner.reader()
	// A container that is added later could mount this one's volume writable.
	early := reader.podOn("early", reader.ds.Name)
	early.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data", ReadOnly: true}}
	owner.ds.Spec.ShareWith = []string{reader.ds.Namespace}
	owner.create(early, owner.ds, reader.ds)
	reader.await("WritableConsumer", "pod early")
	must(t, c.Client.Delete(t.Context(), early))
	reader.await("Shared")

	kubectl(t, c, "create", "rolebinding", "tenant", "-n", reader.ds.Namespace, "--clusterrole", "admin", "--user", "tenant")
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = "tenant"
	tenant, err := client.New(config, client.Options{Scheme: c.Client.Scheme()})
	must(t, err)
	patch := func(object client.Object, text string) error {
		return tenant.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(text)))
	}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: reader.ds.Namespace, Name: reader.ds.Name}}
	eventually(t, func(context.Context) error { return patch(claim, `{"metadata":{"ownerReferences":null}}`) })
	reader.wantRefusal(patch(reader.ds.DeepCopy(), `{"metadata":{"finalizers":null}}`), "keeps its finalizer")

	// Only a pass after the claim was disowned can write the status again.
	reader.wipeStatus()
	reader.await("Shared")
	writer := reader.podOn("writer", reader.ds.Name)
	if err := tenant.Create(t.Context(), writer, client.DryRunAll); err != nil {
		reader.wantRefusal(err, "kubestow-dataset-readers")
	} else if !writer.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly {
		t.Error("a pod was admitted that can write the owner's copies")
	}

	manager, stored := client.NewDryRunClient(managerClient(t, c, cluster.Namespace)), &corev1.PersistentVolume{}
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Name: claim.Spec.VolumeName}, stored))
	for _, change := range []func(*corev1.PersistentVolume){
		func(v *corev1.PersistentVolume) {
			v.Spec.Local.Path = filepath.Join(filepath.Dir(v.Spec.Local.Path), datasetdir.Staging)
		},
		func(v *corev1.PersistentVolume) { v.Spec.MountOptions = nil },
		func(v *corev1.PersistentVolume) { v.Name = datasetdir.SharedVolume(reader.uid(), reader.uid()) },
	} {
		volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: stored.Name, Labels: stored.Labels}, Spec: *stored.Spec.DeepCopy()}
		change(volume)
		reader.wantRefusal(manager.Create(t.Context(), volume), "stow-manager-datasets")
	}
}

func shareCountsAsDemand(t *testing.T, c *cluster.Cluster) {
	owner := newDatasetRig(t, c, "demand", 2, 1)
	reader, stranger := owner.share(), owner.reader()
	stranger.create(stranger.ds)
	stranger.await("NotShared")
	// A copy that nobody uses would simply be moved.
	user, bare := owner.readerPod("user"), owner.nodes[0]
	if runStandInPod(t, c, user); user.Spec.NodeName == bare.Name {
		bare = owner.nodes[1]
	}
	pod, unwelcome := reader.readerPod("waiter"), stranger.readerPod("unwelcome")
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: bare.Name}
	unwelcome.Spec.NodeSelector = pod.Spec.NodeSelector
	reader.create(unwelcome, pod)
	eventually(t, func(ctx context.Context) error {
		err := c.Client.Get(ctx, client.ObjectKeyFromObject(reader.ds), reader.ds)
		if waiting := reader.ds.Status.WaitingPods; len(waiting) != 1 || waiting[0].UID != pod.UID || waiting[0].Reason != v1alpha1.WaitingForReplicas {
			return errors.Join(err, fmt.Errorf("the waiting pods are %+v, want only %s", waiting, pod.UID))
		}
		return nil
	})
	reader.explain(pod, "It fits no node that has a copy of Dataset borrowed.", `kubectl patch dataset/set --type=merge -p '{"spec":{"maxReplicas":2}}' -n `+owner.ds.Namespace)
	must(t, owner.patch(owner.ds, `{"spec":{"maxReplicas":2}}`))
	reader.explain(pod, "is running on node "+bare.Name)
}

func shareFollowsANewOwner(t *testing.T, c *cluster.Cluster) {
	owner := newDatasetRig(t, c, "anew", 1, 1)
	again := owner.sibling(owner.ds.Name)
	reader := owner.share()
	must(t, c.Client.Delete(t.Context(), owner.ds))
	owner.awaitGone(owner.ds)
	reader.await("NotShared")

	again.server.Delete(datasetKey)
	again.ds.Spec.ShareWith = []string{reader.ds.Namespace}
	again.create(again.ds)
	reader.await("OwnerNotReady", "NotFound")
	if message := meta.FindStatusCondition(reader.ds.Status.Conditions, v1alpha1.ConditionReady).Message; strings.Contains(message, again.server.URL) {
		t.Errorf("the reader is told the owner's URL: %s", message)
	}
	again.server.Put(datasetKey, again.object)
	reader.await("Shared")
	dir, err := again.nodes[0].ClaimDir(t.Context(), reader.ds.Namespace, reader.ds.Name)
	if must(t, err); dir != filepath.Join(again.copyDir(again.nodes[0]), datasetdir.Data) {
		t.Errorf("the claim leads to %s, and the new owner is %s", dir, again.uid())
	}
}
