//go:build e2e

package e2e

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/test/e2e/rig"
	"kubestow.io/kubestow/test/origin"
)

const (
	modelFile = "model.bin"
	// modelSize dwarfs the few megabytes of socket buffers that the mover's standby response fills, and which the origin counts as served.
	modelSize = 128 << 20
)

// A model is a Dataset of one file.
type model struct {
	*v1alpha1.Dataset
	origin   *origin.Server
	checksum string
}

// The steps share one Dataset, and each goes on from the one before.
func TestDatasetCopiesFeedEachOther(t *testing.T) {
	s := rig.Exclusive(t)
	s.NeedNodes()
	m := newModel(s, s.Namespace(""), "model", 1, nil)
	if !s.Run("three copies for one read of the origin", m.isReadOnce) {
		return
	}
	m.origin.Inject(origin.Fault{Status: http.StatusServiceUnavailable})
	requests := m.origin.Requests()
	s.Run("a second namespace reads the same files", m.isShared)
	s.Run("a flipped byte is repaired", m.isRepaired)
	s.Run("servers survive a drain, for which a late node is filled", m.survivesADrain)
	if more := m.origin.Requests() - requests; more > 0 {
		t.Errorf("the origin was switched off, and got %d requests", more)
	}
	s.Run("peers refuse strangers, and outlive the node that feeds them", m.nextOutlivesItsFeeder)
}

// newModel creates a Dataset with a copy on each node. front, if any, sees each request to its origin first.
func newModel(s *rig.Scenario, namespace, name string, seed uint64, front func(*http.Request)) *model {
	server, err := origin.Start(origin.Options{})
	s.Must(err)
	s.Cleanup(server.Close)
	object := origin.Generated(seed, modelSize)
	server.Put(modelFile, object)
	m := &model{Dataset: &v1alpha1.Dataset{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, origin: server, checksum: object.Checksum()}
	m.Spec.Replicas = new(int32(len(s.Nodes())))
	m.Spec.Source.URL = s.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if front != nil {
			front(r)
		}
		server.ServeHTTP(w, r)
	})) + "/" + modelFile
	s.Create(m.Dataset)
	return m
}

// awaitDataset reads the Dataset again, in place, until its status is as wanted.
func awaitDataset(s *rig.Scenario, ds *v1alpha1.Dataset, wanted func(*v1alpha1.DatasetStatus) bool) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		now := &v1alpha1.Dataset{}
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(ds), now); err != nil {
			return err
		}
		if *ds = *now; ds.Status.ObservedGeneration != ds.Generation || !wanted(&ds.Status) {
			return fmt.Errorf("the Dataset %s is %+v", ds.Name, ds.Status)
		}
		return nil
	})
}

func hasReason(reason string) func(*v1alpha1.DatasetStatus) bool {
	return func(status *v1alpha1.DatasetStatus) bool {
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && ready.Reason == reason
	}
}

func (m *model) fileOn(node *rig.Node) string {
	return node.Path(filepath.Join(rig.DataPool, datasetdir.Dir(string(m.UID)), datasetdir.Data, modelFile))
}

// awaitCopies waits until these nodes offer a copy, each of which must then be the origin's bytes.
func (m *model) awaitCopies(s *rig.Scenario, nodes ...*rig.Node) {
	s.Helper()
	awaitDataset(s, m.Dataset, func(status *v1alpha1.DatasetStatus) bool {
		return !slices.ContainsFunc(nodes, func(node *rig.Node) bool {
			return !slices.ContainsFunc(status.Copies, func(c v1alpha1.DatasetCopy) bool { return c.Node == node.Name && c.State == v1alpha1.CopyReady })
		})
	})
	for _, node := range nodes {
		s.Must(m.checkFileOn(node))
	}
}

func (m *model) checkFileOn(node *rig.Node) error {
	file, err := os.Open(m.fileOn(node))
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	if got := fmt.Sprintf("sha256:%x", hash.Sum(nil)); got != m.checksum {
		err = errors.Join(err, fmt.Errorf("%s has %s, want %s", node.Name, got, m.checksum))
	}
	return errors.Join(err, file.Close())
}

func (m *model) pods(ctx context.Context, s *rig.Scenario) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := s.Client.List(ctx, &pods, client.InNamespace(m.Namespace), client.MatchingLabels{datasetdir.KeyPrefix + "uid": string(m.UID)})
	return pods.Items, err
}

func (m *model) awaitNoPod(s *rig.Scenario) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		pods, err := m.pods(ctx, s)
		if len(pods) > 0 {
			return fmt.Errorf("pod %s is still there: %s", pods[0].Name, rig.State(&pods[0]))
		}
		return err
	})
}

// reader is a pod, not yet created, that has a claim at /NAME.
func reader(s *rig.Scenario, namespace, name, claim string) *corev1.Pod {
	pod := rig.MountClaim(s.Pod(namespace, name, rig.Idle), claim)
	pod.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	return pod
}

func (m *model) wantReadBy(s *rig.Scenario, pod *corev1.Pod) {
	s.Helper()
	sum, err := s.Exec(s.Context(), pod, "sha256sum", "/"+pod.Spec.Volumes[0].Name+"/"+modelFile)
	if err != nil || !strings.HasPrefix("sha256:"+sum, m.checksum) {
		s.Errorf("pod %s read %q, %v; want %s", pod.Name, sum, err, m.checksum)
	}
}

func (m *model) isReadOnce(s *rig.Scenario) {
	m.awaitCopies(s, s.Nodes()...)
	m.awaitNoPod(s)
	served := m.origin.BytesServed()
	if s.Logf("The origin served %.3f times the data.", float64(served)/modelSize); served > modelSize*11/10 {
		s.Errorf("the origin served %d bytes for an object of %d", served, modelSize)
	}
}

func (m *model) isShared(s *rig.Scenario) {
	borrowed := &v1alpha1.Dataset{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace(""), Name: "borrowed"}}
	borrowed.Spec.Source.Dataset = &v1alpha1.DatasetReference{Namespace: m.Namespace, Name: m.Name}
	shareWith := func(list string) {
		s.Kubectl("patch", "--namespace", m.Namespace, "dataset", m.Name, "--type=merge", "--patch", `{"spec":{"shareWith":[`+list+`]}}`)
	}
	s.Create(borrowed)
	shareWith(`"` + borrowed.Namespace + `"`)
	pod := reader(s, borrowed.Namespace, "reader", borrowed.Name)
	// As the mover's user it owns the files, so no mode stops it from writing.
	pod.Spec.SecurityContext.RunAsUser = new(int64(65532))
	s.Start(pod)
	inode, err := s.Exec(s.Context(), pod, "stat", "-c", "%i", "/borrowed/"+modelFile)
	s.Must(err)
	onNode, err := s.Node(pod.Spec.NodeName).Command(s.Context(), "stat", "-c", "%i", filepath.Join(rig.DataPool, datasetdir.Dir(string(m.UID)), datasetdir.Data, modelFile)).Output()
	if s.Must(err); strings.TrimSpace(inode) != strings.TrimSpace(string(onNode)) {
		s.Errorf("the pod reads the inode %s, and the owner's file is %s", inode, onNode)
	}
	if _, err := s.Exec(s.Context(), pod, "touch", "/borrowed/"+modelFile); err == nil || !strings.Contains(err.Error(), "Read-only file system") {
		s.Errorf("writing gave %v", err)
	}

	shareWith("")
	awaitDataset(s, borrowed, hasReason("NotShared"))
	late := reader(s, borrowed.Namespace, "late", borrowed.Name)
	s.Create(late)
	awaitEvent(s, late, "FailedScheduling", "being deleted")
	m.wantReadBy(s, pod)
}

func awaitEvent(s *rig.Scenario, object client.Object, reason, words string) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		var events corev1.EventList
		err := s.Client.List(ctx, &events, client.InNamespace(object.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "reason": reason})
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, words) }) {
			return errors.Join(err, fmt.Errorf("%s has no event %s with %q", object.GetName(), reason, words))
		}
		return nil
	})
}

func (m *model) isRepaired(s *rig.Scenario) {
	node := s.Nodes()[1]
	pod := rig.OnNode(reader(s, m.Namespace, "reader", m.Name), node.Name)
	s.Start(pod)
	file, err := os.OpenFile(m.fileOn(node), os.O_RDWR, 0)
	s.Must(err)
	one := make([]byte, 1)
	_, readErr := file.ReadAt(one, modelSize/3)
	one[0] ^= 1
	_, writeErr := file.WriteAt(one, modelSize/3)
	s.Must(errors.Join(readErr, writeErr, file.Close()))

	awaitEvent(s, m.Dataset, "CopyDamaged", modelFile)
	s.Eventually(func(context.Context) error { return m.checkFileOn(node) })
	m.awaitCopies(s, s.Nodes()...)
	// The pod has had the copy mounted all along.
	m.wantReadBy(s, pod)
	s.Must(s.Client.Delete(s.Context(), pod))
}

func (m *model) survivesADrain(s *rig.Scenario) {
	s.Kubectl("scale", "--namespace", m.Namespace, "dataset", m.Name, "--replicas=2")
	awaitDataset(s, m.Dataset, func(status *v1alpha1.DatasetStatus) bool { return len(status.Copies) == 2 && status.ReadyReplicas == 2 })
	drained, kept := s.Node(m.Status.Copies[0].Node), s.Node(m.Status.Copies[1].Node)
	late := s.Nodes()[slices.IndexFunc(s.Nodes(), func(n *rig.Node) bool { return n != drained && n != kept })]
	if _, err := os.Stat(m.fileOn(late)); !errors.Is(err, os.ErrNotExist) {
		s.Fatalf("%s still has a copy: %v", late.Name, err)
	}

	// As with one GPU to a node, the server that is evicted cannot join the other.
	pod, selector := reader(s, m.Namespace, "", m.Name), &metav1.LabelSelector{MatchLabels: map[string]string{"app": "server"}}
	pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selector, TopologyKey: corev1.LabelHostname}},
	}}
	name := metav1.ObjectMeta{Namespace: m.Namespace, Name: "server"}
	s.Create(
		&policyv1.PodDisruptionBudget{ObjectMeta: name, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt32(1))}},
		&appsv1.Deployment{ObjectMeta: name, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(2)), Selector: selector, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: pod.Spec},
		}})
	serverOn := func(node *rig.Node) (server *corev1.Pod) {
		s.Eventually(func(ctx context.Context) error {
			var pods corev1.PodList
			err := s.Client.List(ctx, &pods, client.InNamespace(m.Namespace), client.MatchingLabels(selector.MatchLabels), client.MatchingFields{"spec.nodeName": node.Name})
			if len(pods.Items) != 1 || !rig.IsReady(&pods.Items[0]) {
				return errors.Join(err, fmt.Errorf("no server is ready on %s", node.Name))
			}
			server = &pods.Items[0]
			return nil
		})
		return server
	}
	serverOn(drained)
	survivor := serverOn(kept)

	s.Cleanup(func() {
		_, err := s.Access.Kubectl(context.Background(), "uncordon", drained.Name)
		s.Must(err)
	})
	s.Kubectl("drain", drained.Name, "--pod-selector=app=server", "--timeout="+rig.Patience.String())
	m.wantReadBy(s, serverOn(late))
	m.awaitCopies(s, kept, late)
	if now := serverOn(kept); now.UID != survivor.UID || now.Status.ContainerStatuses[0].RestartCount > 0 {
		s.Errorf("the server on %s did not run throughout: %s", kept.Name, rig.State(now))
	}
	m.awaitNoPod(s)
}
