package switchover

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/sides"
)

// The Syncs of the way back are made from those that were promoted. What is copied, when,
// and what becomes of deleted files goes with the role. Settings for pods stay in their namespace.

func wayBack(inPlace, inRole *v1alpha1.Sync) *v1alpha1.Sync {
	sync := &v1alpha1.Sync{ObjectMeta: metav1.ObjectMeta{Namespace: inPlace.Namespace, Name: reverseName(inPlace.Name)}, Spec: *inRole.Spec.DeepCopy()}
	sync.Spec.Suspend, sync.Spec.Pod = false, *inPlace.Spec.Pod.DeepCopy()
	return sync
}

// withDefaultClasses is for claims that may have other drivers than those which the snapshot classes were named for.
func withDefaultClasses(sync *v1alpha1.Sync) *v1alpha1.Sync {
	if source := &sync.Spec.Source; source.VolumeSnapshotClassName != "" {
		// The class alone may be what asks for snapshots.
		source.CopyMethod, source.VolumeSnapshotClassName = cmp.Or(source.CopyMethod, v1alpha1.CopySnapshot), ""
	}
	if sync.Spec.Snapshots != nil {
		sync.Spec.Snapshots.VolumeSnapshotClassName = ""
	}
	return sync
}

func (r reversal) localSync() *v1alpha1.Sync {
	sync := wayBack(r.from.receives, r.from.receives)
	sync.Spec.Source.ClaimName, sync.Spec.Target.ClaimName = r.from.claim.Name, r.to.claim.Name
	if ptr.Equal(r.from.claim.Spec.StorageClassName, r.to.claim.Spec.StorageClassName) {
		return sync
	}
	return withDefaultClasses(sync)
}

// pairName is the same on both sides, whose Syncs may have different names.
func (r reversal) pairName() string { return reverseName(r.from.receives.Name) }

func (r reversal) receivingSync() *v1alpha1.Sync {
	sync := wayBack(r.to.sends, r.from.receives)
	sync.Spec.Target.ClaimName = r.to.claim.Name
	// The Service's annotations stay, as one of them may be what keeps a load balancer private.
	sync.Spec.Source.Listen.SecretRef.Name = sides.SecretName(r.pairName(), sides.Receiver)
	return withDefaultClasses(sync)
}

func (r reversal) sendingSync(address string) *v1alpha1.Sync {
	sync := wayBack(r.from.receives, r.to.sends)
	sync.Spec.Source.ClaimName = r.from.claim.Name
	sync.Spec.Target.Remote = &v1alpha1.SyncRemote{
		Address: address, ServerName: r.pairName() + sides.NameSuffix, SecretRef: v1alpha1.SecretReference{Name: sides.SecretName(r.pairName(), sides.Sender)},
	}
	return withDefaultClasses(sync)
}
