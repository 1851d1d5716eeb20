package integration

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/test/cluster"
)

const (
	fencingDriver, plainDriver = "fenced.example", "plain.example"
	releaseAnnotation          = "failover.kubestow.io/release"
	sceneLabel                 = "example.com/scene"
)

// outageScene has a namespace, a Profile and nodes of its own, all named after it.
// Kubernetes' own controller makes the attachments, and the test plays the driver.
type outageScene struct {
	*importScene
	nodes []*cluster.Node
	// exports is where its NFS paths are. Pods wait for those of any namespace that have the same.
	exports string
}

func newOutageScene(t *testing.T, c *cluster.Cluster, name string, nodes int, fencing string) *outageScene {
	t.Helper()
	namespace := namespaceUnder(t, c, name, fmt.Sprintf("{fencing: {failoverAfter: 1s, fenced: [{driver: %s}], %s}}", fencingDriver, fencing))
	s := &outageScene{importScene: &importScene{T: t, c: c, namespace: namespace, profile: &v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: name}}}}
	s.exports = "/" + name
	for i := range nodes {
		node := addNode(t, c, cluster.NodeSpec{Name: fmt.Sprint(name, "-", i), NoAgent: true, Labels: map[string]string{sceneLabel: name}})
		s.patch(nodeNamed(node.Name), `{"metadata":{"annotations":{"volumes.kubernetes.io/controller-managed-attach-detach":"true"}}}`)
		s.nodes = append(s.nodes, node)
	}
	return s
}

func nodeNamed(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// csiClaim makes a bound ReadWriteOnce claim.
func (s *outageScene) csiClaim(name, driver string) {
	s.csiClaimFor(name, driver, corev1.ReadWriteOnce)
}

func (s *outageScene) csiClaimFor(name, driver string, mode corev1.PersistentVolumeAccessMode) {
	claim := s.claim(name)
	claim.Spec.AccessModes[0] = mode
	claim.Spec.StorageClassName, claim.Spec.VolumeName = new(""), s.namespace+"-"+name
	s.create(claim, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: claim.Spec.AccessModes, Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Ti")},
		ClaimRef:               &corev1.ObjectReference{Namespace: s.namespace, Name: name},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: claim.Spec.VolumeName}},
	}})
}

// selected is a pod for fencing that prefers the scene's first node. A volume
// is a claim's name, or a path on an NFS server.
func (s *outageScene) selected(name string, volumes ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: s.meta(name), Spec: corev1.PodSpec{
		Containers:   []corev1.Container{{Name: "main", Image: "none"}},
		NodeSelector: map[string]string{sceneLabel: s.profile.Name},
		Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: "In", Values: []string{s.nodes[0].Name}}}},
		}}}},
	}}
	pod.Labels = map[string]string{v1alpha1.LabelFailover: "true", "app": name}
	for _, volume := range volumes {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: volume}}
		if strings.HasPrefix(volume, "/") {
			source = corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{Server: "nfs.example", Path: s.exports + volume}}
		}
		name := path.Base(volume)
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/" + name})
	}
	return pod
}

func (s *outageScene) unselected(name string, volumes ...string) *corev1.Pod {
	pod := s.selected(name, volumes...)
	delete(pod.Labels, v1alpha1.LabelFailover)
	return pod
}

func (s *outageScene) run(pod *corev1.Pod) *corev1.Pod {
	s.Helper()
	s.create(pod)
	return s.awaitRunning(pod.Name)
}

// runStateful returns the one pod of a new StatefulSet.
func (s *outageScene) runStateful(template *corev1.Pod) *corev1.Pod {
	s.Helper()
	s.create(&appsv1.StatefulSet{ObjectMeta: s.meta(template.Name), Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": template.Name}},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: template.Spec},
	}})
	return s.awaitRunning(template.Name + "-0")
}

func (s *outageScene) awaitSuccessor(old *corev1.Pod) *corev1.Pod {
	s.Helper()
	return s.awaitPod(old.Name, "replaced on another node", func(pod *corev1.Pod) bool {
		return pod.UID != old.UID && pod.Status.Phase == corev1.PodRunning && pod.Spec.NodeName != old.Spec.NodeName
	})
}

// attach waits for a claim's attachment on a node, and does the driver's and kubelet's parts.
func (s *outageScene) attach(claim, node string) (attachment *storagev1.VolumeAttachment) {
	s.Helper()
	volume := s.namespace + "-" + claim
	eventually(s.T, func(ctx context.Context) error {
		var list storagev1.VolumeAttachmentList
		err := s.c.Client.List(ctx, &list)
		at := slices.IndexFunc(list.Items, func(a storagev1.VolumeAttachment) bool {
			return a.Spec.NodeName == node && *a.Spec.Source.PersistentVolumeName == volume
		})
		if at < 0 {
			return fmt.Errorf("claim %s has no attachment on %s (%v)", claim, node, fmt.Sprint(err))
		}
		attachment = &list.Items[at]
		return s.c.Client.Status().Patch(ctx, attachment, mergePatchOf(`{"status":{"attached":true}}`))
	})
	inUse := corev1.UniqueVolumeName("kubernetes.io/csi/" + attachment.Spec.Attacher + "^" + volume)
	eventually(s.T, func(ctx context.Context) error {
		object := nodeNamed(node)
		if err := s.c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		if !slices.ContainsFunc(object.Status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v.Name == inUse }) {
			return fmt.Errorf("node %s has only %v attached", node, object.Status.VolumesAttached)
		}
		object.Status.VolumesInUse = append(object.Status.VolumesInUse, inUse)
		return s.c.Client.Status().Update(ctx, object)
	})
	return attachment
}

func (s *outageScene) lose(names ...string) {
	s.Helper()
	for _, name := range names {
		s.c.Node(name).Lose()
		must(s.T, s.c.Node(name).MarkUnreachable(s.Context()))
	}
}

// awaitDecision waits for an event about a pod, or another object of the namespace.
func (s *outageScene) awaitDecision(about client.Object, reason, text string) {
	s.Helper()
	eventually(s.T, func(ctx context.Context) error {
		var list corev1.EventList
		if err := s.c.Client.List(ctx, &list, client.MatchingFields{"involvedObject.uid": string(about.GetUID())}); err != nil {
			return err
		}
		var seen []string
		for _, event := range list.Items {
			if event.Reason == reason && strings.Contains(event.Message, text) {
				return nil
			}
			seen = append(seen, event.Reason+": "+event.Message)
		}
		return fmt.Errorf("%s has no event %s with %q, only %q", about.GetName(), reason, text, seen)
	})
}

// wantKept reads the objects again, and fails if one is gone, replaced or being deleted.
func (s *outageScene) wantKept(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		uid := object.GetUID()
		if err := s.c.Client.Get(s.Context(), client.ObjectKeyFromObject(object), object); err != nil || object.GetUID() != uid || object.GetDeletionTimestamp() != nil {
			s.Fatalf("%s was deleted (%v)", object.GetName(), err)
		}
	}
}

func (s *outageScene) setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	s.Helper()
	must(s.T, s.c.Client.Status().Patch(s.Context(), pod, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"phase":%q}}`, phase))))
}

// ownedByOperator gives the pod a controller that Kubernetes knows nothing of.
func (s *outageScene) ownedByOperator(pod *corev1.Pod) *corev1.Pod {
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "db.example/v1", Kind: "Database", Name: pod.Name, UID: types.UID(s.namespace + "-" + pod.Name), Controller: new(true)}}
	return pod
}

func (s *outageScene) asManager() client.Client {
	s.Helper()
	return managerClient(s.T, s.c, cluster.Namespace)
}

// idleMover has the manager's account create a mover that no controller tends, and that waits for a Secret forever.
func (s *outageScene) idleMover(claim, node string) *corev1.Pod {
	s.Helper()
	image := kubectl(s.T, s.c, "get", "deployment/stow-manager", "--namespace", cluster.Namespace, "--output=jsonpath={.spec.template.spec.containers[0].image}")
	pod := moverpod.Importer{
		Name: "mover", Owner: &metav1.ObjectMeta{Namespace: s.namespace, Name: "owner", UID: types.UID(s.namespace)}, OwnerKind: "Idle",
		Image: moverpod.Image{Name: image}, ClaimName: claim, SecretRef: &v1alpha1.SecretReference{Name: "absent"},
	}.Pod()
	pod.Spec.NodeName = node
	must(s.T, s.asManager().Create(s.Context(), pod))
	return pod
}
