// Package provisioner gives a test cluster's claims thin volumes: directories in
// a pool of the node that the scheduler selected, or in one that all nodes share.
package provisioner

import (
	"context"
	"os"
	"path"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Name is what a storage class calls this provisioner. It has the form of a CSI
// driver's, and like one it leaves a claim with a data source to its populator.
const Name = "directory.local-cluster.test"

const (
	annotationNode  = "local-cluster.test/node"
	parameterShared = "shared"
)

// LocalClass is a default class whose volumes are `local` ones, on one node each.
func LocalClass(name string) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:       Name,
		VolumeBindingMode: ptr.To(storagev1.VolumeBindingWaitForFirstConsumer),
	}
}

// SharedClass is a class whose volumes are hostPath ones that any node can
// write at any time, as on a file server. It needs a SharedPath.
func SharedClass(name string) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: name},
		Provisioner: Name,
		Parameters:  map[string]string{parameterShared: "true"},
	}
}

// Provisioner makes and deletes volumes.
type Provisioner struct {
	// PoolPath is where local volumes lie, as a node sees it.
	PoolPath string
	// SharedPath is where shared volumes lie. It is one directory on all nodes.
	SharedPath string
	// HostPath turns a path on a node into one on this machine. For shared
	// volumes, the node is empty.
	HostPath func(node, path string) string

	client client.Client
}

// AddTo has the manager run the provisioner.
func (p *Provisioner) AddTo(mgr manager.Manager) error {
	p.client = mgr.GetClient()
	err := builder.ControllerManagedBy(mgr).Named("provision").For(&corev1.PersistentVolumeClaim{}).
		Complete(reconcile.AsReconciler(p.client, step[*corev1.PersistentVolumeClaim](p.provision)))
	if err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).Named("reclaim").For(&corev1.PersistentVolume{}).
		Complete(reconcile.AsReconciler(p.client, step[*corev1.PersistentVolume](p.reclaim)))
}

type step[T client.Object] func(context.Context, T) error

func (s step[T]) Reconcile(ctx context.Context, object T) (reconcile.Result, error) {
	return reconcile.Result{}, s(ctx, object)
}

// Dir is the directory of one of our volumes on this machine. It comes from the
// volume's name and not its spec, so it is one that provision could have made.
func (p *Provisioner) Dir(pv *corev1.PersistentVolume) string {
	if node := pv.Annotations[annotationNode]; node != "" {
		return p.HostPath(node, path.Join(p.PoolPath, pv.Name))
	}
	return p.HostPath("", path.Join(p.SharedPath, pv.Name))
}

func (p *Provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.Annotations[volume.AnnStorageProvisioner] != Name || claim.Spec.VolumeName != "" || claim.Spec.DataSourceRef != nil || claim.DeletionTimestamp != nil {
		return nil
	}
	class := &storagev1.StorageClass{}
	if err := p.client.Get(ctx, client.ObjectKey{Name: volume.GetPersistentVolumeClaimClass(claim)}, class); err != nil {
		return err
	}
	pv := volumeFor(claim, class)
	switch nodeName := claim.Annotations[volume.AnnSelectedNode]; {
	case class.Parameters[parameterShared] == "true" && p.SharedPath != "":
		pv.Spec.HostPath = &corev1.HostPathVolumeSource{Path: path.Join(p.SharedPath, pv.Name), Type: ptr.To(corev1.HostPathDirectory)}
	case nodeName == "":
		return nil
	default:
		node := &corev1.Node{}
		if err := p.client.Get(ctx, client.ObjectKey{Name: nodeName}, node); err != nil {
			return err
		}
		pv.Annotations[annotationNode] = node.Name
		pv.Spec.Local = &corev1.LocalVolumeSource{Path: path.Join(p.PoolPath, pv.Name)}
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{
				Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[corev1.LabelHostname]},
			}}}},
		}}
	}
	if err := os.MkdirAll(p.Dir(pv), 0o750); err != nil {
		return err
	}
	// Pods run as any user, and kubelet applies no fsGroup to a hostPath.
	if err := os.Chmod(p.Dir(pv), 0o777); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(p.client.Create(ctx, pv))
}

// volumeFor returns the claim's volume, as yet without a source.
func volumeFor(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "pvc-" + string(claim.UID),
			Annotations: map[string]string{volume.AnnDynamicallyProvisioned: Name},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
		},
	}
}

func (p *Provisioner) reclaim(ctx context.Context, pv *corev1.PersistentVolume) error {
	if pv.Annotations[volume.AnnDynamicallyProvisioned] != Name || pv.Status.Phase != corev1.VolumeReleased ||
		pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return nil
	}
	if err := os.RemoveAll(p.Dir(pv)); err != nil {
		return err
	}
	return client.IgnoreNotFound(p.client.Delete(ctx, pv, client.Preconditions{UID: &pv.UID}))
}
