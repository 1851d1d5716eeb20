package syncs

import (
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/scaledown"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	annotationManual = moverpod.KeyPrefix + "manual"
	annotationNode   = moverpod.KeyPrefix + "node"
	annotationImage  = moverpod.KeyPrefix + "image"
	// annotationSELinux is a digest of what a sender took from its application.
	annotationSELinux = moverpod.KeyPrefix + "selinux"

	// awaitBarrier is how long the receiver of a manual pass waits to be snapshotted.
	awaitBarrier = 2 * time.Minute
)

func (f *facts) options() moverapi.SyncOptions {
	spec := f.sync.Spec
	o := moverapi.SyncOptions{Schedule: spec.Trigger.Schedule, Once: spec.Trigger.Manual != "", Exclude: spec.Exclude}
	if f.method.bySnapshot {
		// The manager keeps the schedule, and starts a sender for each pass.
		o.Schedule = ""
	}
	if limit := f.profile.Mover.BandwidthLimit; limit != nil {
		o.BandwidthLimit = limit.Value()
	}
	return o
}

func (f *facts) receiverSpec() moverapi.ReceiverSpec {
	spec := f.sync.Spec
	r := moverapi.ReceiverSpec{SyncOptions: f.options(), Settle: f.settling, Turn: f.turn}
	r.Deletion.Mirror, r.Deletion.Retain = spec.DeletionPolicy == v1alpha1.SyncMirror, spec.DeletionPolicy == v1alpha1.SyncRetain
	if spec.MaxDelete != nil && !r.Deletion.Retain {
		r.Deletion.MaxDelete = spec.MaxDelete.String()
	}
	if spec.KeepDeleted != nil {
		r.Deletion.KeepDeleted = spec.KeepDeleted.Duration
	}
	r.Deletion.Resume = resumeToken(f.sync)
	if r.Once {
		r.OnceToken = string(f.sync.UID) + "/" + spec.Trigger.Manual
		if spec.Snapshots != nil {
			r.AwaitBarrier = awaitBarrier
		}
	}
	return r
}

func (f *facts) senderSpec() moverapi.SenderSpec {
	claim := f.ends[sender].claim
	s := moverapi.SenderSpec{
		SyncOptions: f.options(), SourceID: string(claim.UID), OnRequest: f.onRequest,
		// No notification tells of what another node writes.
		Poll: slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany),
	}
	if s.Once = s.Once || f.method.bySnapshot; f.readsSnapshot() {
		s.SnapshotTime, s.Poll = f.temporary.takenAt(), false
	}
	if remote := f.sync.Spec.Target.Remote; remote != nil {
		s.Target, s.ServerName = remote.Address, remote.ServerName
	} else if f.service != nil {
		// Not by name, so that a transfer does not depend on the cluster's DNS.
		s.Target, s.ServerName = net.JoinHostPort(f.service.Spec.ClusterIP, strconv.Itoa(moverapi.SyncPort)), serverName(f.sync)
	}
	return s
}

func (f *facts) secretName() string {
	switch spec := f.sync.Spec; {
	case spec.Source.Listen != nil:
		return spec.Source.Listen.SecretRef.Name
	case spec.Target.Remote != nil:
		return spec.Target.Remote.SecretRef.Name
	}
	return ownSecretName(f.sync)
}

// pod builds a side's mover. approved is the record's resume token.
func (f *facts) pod(s side, identity moverpod.Identity, approved, managerCert string) *corev1.Pod {
	claim, node := f.mounted(s).claim, ""
	if anchor, anchored := f.mounted(s).anchor(); anchored {
		node = anchor.Node
	}
	mover := moverpod.SyncMover{
		Name: s.podName(f.sync.Name), Owner: f.sync, Image: f.image, Claim: claim, SecretName: f.secretName(), Node: node,
		Identity: identity, Tenancy: f.tenancy, SELinux: f.ends[s].app.SELinux,
		Block: claims.IsBlock(claim), StateClaim: claims.SyncStateName(claim.Name),
	}
	var pod *corev1.Pod
	if s == sender {
		spec := f.senderSpec()
		spec.ManagerCert = managerCert
		if f.readsSnapshot() {
			// The scheduler does not know that a snapshot may be restored only where its volume is.
			mover.Reach = f.method.reach
		}
		pod = mover.Sender(spec)
		if f.readsSnapshot() && pod.Spec.Affinity == nil {
			// The temporary claim has no other consumer to steer the pod for.
			pod.Spec.Affinity = &corev1.Affinity{}
		}
		pod.Annotations[annotationSELinux] = moverrun.Digest(mover.SELinux)
	} else {
		spec := f.receiverSpec()
		spec.ManagerCert, spec.Deletion.Resume, spec.Owners = managerCert, approved, f.ownerPolicy(identity)
		if pod = mover.Receiver(spec); spec.Settle {
			// A Secret that is gone must not keep the application waiting.
			moverpod.DropCredentials(pod)
		}
	}
	pod.Annotations[annotationImage] = f.image.Name
	scaledown.Mover(pod.Annotations, s == sender && f.onePass()).Apply(pod.Annotations)
	if node != "" {
		pod.Annotations[annotationNode] = node
	}
	if token := f.sync.Spec.Trigger.Manual; token != "" {
		pod.Annotations[annotationManual] = token
	}
	return pod
}

// digests are zero if the side can have no pod.
func (f *facts) digests(s side) moverrun.Digests {
	claim := f.ends[s].claim
	if claim == nil || f.profile == nil {
		return moverrun.Digests{}
	}
	args := f.receiverSpec().Args()
	if s == sender {
		if args = f.senderSpec().Args(); f.method.bySnapshot {
			args = append(args, f.sourcePass.id)
		}
	}
	return moverrun.Digests{
		Spec:     moverrun.Digest(args, claim.UID, f.secretName(), f.sync.Spec.Pod, f.sync.Spec.Trigger.Manual),
		Settings: moverrun.Digest(f.profile.Mover, f.profile.Scheduling.SchedulerName, f.profile.Scheduling.Pods, f.image),
	}
}

// ownedBy is the metadata of what is made for a Sync and goes with it.
func ownedBy(sync *v1alpha1.Sync, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: sync.Namespace, Labels: map[string]string{v1alpha1.LabelSync: sync.Name},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: sync.Name, UID: sync.UID, Controller: new(true),
		}},
	}
}
