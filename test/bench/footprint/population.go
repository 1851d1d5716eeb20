package footprint

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
)

// The layout of one namespace. Its pods are numbered, and each ten are one workload.
const (
	podsPerNamespace = 250
	replicas         = 10
	// The first pods have a claim each, and the first of those a Sync.
	claimsPerNamespace = 80
	syncsPerNamespace  = 10
	// The next read a hostPath, as log collectors do. The last of all writes an NFS share.
	hostPathsPerNamespace = 20
	nodesPerNamespace     = 5

	profileName = "production"
)

// A Population is a cluster's objects, as a number of namespaces that are all
// alike. Every second has opted in, and has its pods with storage selected for fencing.
type Population int

// Full has 50,000 pods beside the movers, 2,000 Syncs and 1,000 nodes.
const Full Population = 200

func (p Population) pods() int  { return int(p) * podsPerNamespace }
func (p Population) syncs() int { return int(p) * syncsPerNamespace }
func (p Population) nodes() int { return int(p) * nodesPerNamespace }

// claims includes the Syncs' targets. Each has a volume and an attachment.
func (p Population) claims() int { return int(p)*claimsPerNamespace + p.syncs() }

func (p Population) String() string {
	return fmt.Sprintf("%d pods, %d claims, %d Syncs and %d nodes", p.pods(), p.claims(), p.syncs(), p.nodes())
}

func (p Population) nodeName(i int) string {
	return fmt.Sprintf("worker-%04d.eu-1.compute.example", i%p.nodes())
}

func namespaceName(n int) string { return fmt.Sprintf("team-%03d", n) }
func optedIn(n int) bool         { return n%2 == 0 }

// pod is the ith of the nth namespace, with a new UID each time.
func (p Population) pod(m *models, n, i int) *corev1.Pod {
	workload := fmt.Sprintf("service-%s", hash(fmt.Sprint(n, i/replicas))[:10])
	pod := m.appPod(namespaceName(n), workload, fmt.Sprintf("%s-%d", workload, i%replicas), p.nodeName(n*podsPerNamespace+i))
	switch data := &pod.Spec.Volumes[0].VolumeSource; {
	case i < claimsPerNamespace:
		pod.OwnerReferences[0].Kind = "StatefulSet"
		mountClaim(pod, "data-"+pod.Name)
	case i < claimsPerNamespace+hostPathsPerNamespace:
		*data = corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/log"}}
		pod.Spec.Containers[0].VolumeMounts[0].ReadOnly = true
	case i == podsPerNamespace-1:
		*data = corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{Server: "files.example", Path: "/" + pod.Namespace}}
	default:
		return pod
	}
	if optedIn(n) {
		pod.Labels[v1alpha1.LabelFailover], pod.Labels[v1alpha1.LabelReplicaGroup] = "true", workload
	}
	return pod
}

// contents are all the objects that go with the nth namespace.
func (p Population) contents(m *models, n int) (objects []client.Object) {
	namespace := namespaceName(n)
	addClaim := func(name, node string) {
		claim, volume := m.boundClaim(namespace, name)
		attachment := copyOf(m.attachment, "", "csi-"+hash(volume.Name))
		attachment.Spec.NodeName, attachment.Spec.Source.PersistentVolumeName = node, &volume.Name
		objects = append(objects, claim, volume, attachment)
	}
	for i := range nodesPerNamespace {
		node := copyOf(m.node, "", p.nodeName(n*nodesPerNamespace+i))
		node.Labels[corev1.LabelHostname] = node.Name
		objects = append(objects, node, copyOf(m.disk, "", node.Name))
	}
	for i := range podsPerNamespace {
		pod := p.pod(m, n, i)
		objects = append(objects, pod)
		source := pod.Spec.Volumes[0].PersistentVolumeClaim
		if source != nil {
			addClaim(source.ClaimName, pod.Spec.NodeName)
		}
		if i < syncsPerNamespace {
			sync := copyOf(m.sync, namespace, pod.Name)
			sync.Spec.Source.ClaimName, sync.Spec.Target.ClaimName = source.ClaimName, source.ClaimName+"-copy"
			addClaim(sync.Spec.Target.ClaimName, p.nodeName(n*syncsPerNamespace+i))
			objects = append(objects, sync)
		}
	}
	return objects
}

func (p Population) createSettings(ctx context.Context, api client.Client) error {
	objects := []client.Object{
		&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: storageClass}, Provisioner: driver},
		&v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{Name: profileName}, Spec: v1alpha1.ProfileSpec{
			Fencing: &v1alpha1.Fencing{Fenced: []v1alpha1.FencedStorage{{Driver: driver}}},
		}},
	}
	for n := range int(p) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceName(n)}}
		if optedIn(n) {
			namespace.Labels = map[string]string{v1alpha1.LabelProfile: profileName}
		}
		objects = append(objects, namespace, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}})
	}
	for _, object := range objects {
		if err := api.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
