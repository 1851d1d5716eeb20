// Package provisioner gives a local cluster's claims thin volumes: directories
// in a pool of the node that the scheduler selected.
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

// Name is what a storage class calls this provisioner. The class must be WaitForFirstConsumer.
const Name = "local-cluster.test/directory"

const annotationNode = "local-cluster.test/node"

// Provisioner makes and deletes volumes.
type Provisioner struct {
	// PoolPath is where volumes lie, as a node sees it.
	PoolPath string
	// HostPath turns a path on a node into one on this machine.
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

func (p *Provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	nodeName := claim.Annotations[volume.AnnSelectedNode]
	if claim.Annotations[volume.AnnStorageProvisioner] != Name || nodeName == "" || claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil {
		return nil
	}
	class, node := &storagev1.StorageClass{}, &corev1.Node{}
	if err := p.client.Get(ctx, client.ObjectKey{Name: volume.GetPersistentVolumeClaimClass(claim)}, class); err != nil {
		return err
	}
	if err := p.client.Get(ctx, client.ObjectKey{Name: nodeName}, node); err != nil {
		return err
	}
	name := "pvc-" + string(claim.UID)
	dir := path.Join(p.PoolPath, name)
	if err := os.MkdirAll(p.HostPath(node.Name, dir), 0o750); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(p.client.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Annotations: map[string]string{volume.AnnDynamicallyProvisioned: Name, annotationNode: node.Name},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: dir}},
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{
					Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[corev1.LabelHostname]},
				}}}},
			}},
		},
	}))
}

func (p *Provisioner) reclaim(ctx context.Context, pv *corev1.PersistentVolume) error {
	if pv.Annotations[volume.AnnDynamicallyProvisioned] != Name || pv.Status.Phase != corev1.VolumeReleased ||
		pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return nil
	}
	// The path comes from the volume's name and not its spec, so only a
	// directory that provision could have made is ever removed.
	if err := os.RemoveAll(p.HostPath(pv.Annotations[annotationNode], path.Join(p.PoolPath, pv.Name))); err != nil {
		return err
	}
	return client.IgnoreNotFound(p.client.Delete(ctx, pv, client.Preconditions{UID: &pv.UID}))
}
