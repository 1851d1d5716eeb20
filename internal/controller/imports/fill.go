package imports

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

const (
	// labelPopulator is on a temporary claim and on its Import, the child. It names the Import that they work for.
	labelPopulator = "populator.kubestow.io/import"
	// annotationPopulatorSpec is a digest of the spec that a child was made from.
	annotationPopulatorSpec = "populator.kubestow.io/spec"
)

// A fill is all that decides the next step for one claim that names an Import as its data source. It does no I/O.
//
// A CSI driver leaves such a claim unbound. So an ordinary Import fills a temporary
// claim of the same spec, whose volume is then handed over. The claim owns both.
type fill struct {
	claim *corev1.PersistentVolumeClaim
	// The others are nil if they do not exist.
	populator *v1alpha1.Import
	class     *storagev1.StorageClass
	temporary *corev1.PersistentVolumeClaim
	child     *v1alpha1.Import
}

const (
	// classRetry is how often to look for a missing storage class.
	classRetry = 10 * time.Second
	// stalledRetry is how often a failed request is made again while another claim has the Import stalled.
	stalledRetry = 30 * time.Second
)

type fillStep int

const (
	stepNone fillStep = iota
	// stepRun makes the temporary claim and its Import, and keeps that up with the populator's spec.
	stepRun
	stepHandOver
	// stepMark records the completion on the claim.
	stepMark
	// stepRemove deletes the temporary claim and its Import.
	stepRemove
	// stepReschedule takes the selected node off the claim, so that the scheduler picks again.
	stepReschedule
)

func (f *fill) next() (fillStep, reconcile.Outcome) {
	name, populator, volume := f.claim.Name, claims.PopulatorOf(f.claim), f.claim.Spec.VolumeName
	// A bound claim with another claim's record was restored from a backup, with its volume.
	_, marked := f.claim.Annotations[claimmark.CompletionKey(populator)]
	_, full := f.completion()
	node := f.claim.Annotations[storagehelpers.AnnSelectedNode]
	switch {
	case volume != "" && full && volume == f.temporary.Spec.VolumeName && !f.isMarked():
		return stepMark, moverrun.Starting("claim %s has its volume", name)
	case volume != "" && marked:
		return stepRemove, reconcile.Ready(reasonImported, "filled claim %s", name)
	case volume != "":
		return stepRemove, reconcile.Stalled("BoundUnfilled", "claim %s was bound to volume %s, which this Import did not fill; "+
			"if it is empty, delete the claim and use a class that provisions by a CSI driver, or fill it with an Import that has target.claimName", name, volume)
	case cmp.Or(ptr.Deref(f.claim.Spec.DataSourceRef.Namespace, ""), f.claim.Namespace) != f.claim.Namespace:
		return stepNone, reconcile.Stalled("InvalidSpec", "claim %s names an Import in another namespace; create the claim again without dataSourceRef.namespace, and the Import beside it", name)
	case full:
		return stepHandOver, moverrun.Starting("claim %s is being bound to its filled volume", name)
	case f.class == nil:
		return stepNone, reconcile.Waiting("StorageClassNotFound", "claim %s has no storage class that exists", name).After(classRetry)
	case node == "" && ptr.Deref(f.class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer:
		return stepRemove, reconcile.Waiting("WaitingForConsumer", "claim %s is filled once a pod that uses it has been given a node", name)
	case f.temporary != nil && f.temporary.DeletionTimestamp != nil:
		return stepRemove, moverrun.Starting("claim %s waits for an earlier temporary claim to go", name)
	case node != "" && f.temporary != nil && f.temporary.Annotations[storagehelpers.AnnSelectedNode] != node:
		// That is how a provisioner says that the node will not do.
		return stepReschedule, moverrun.Starting("node %s could not provide a volume for claim %s", node, name)
	case f.populator == nil:
		// Deleting an Import stops it, so that a source which was a mistake reaches no claim.
		return stepRemove, reconcile.Waiting("ImportNotFound", "claim %s waits for the Import %s, which does not exist", name, populator)
	case f.populator.Spec.Target.ClaimName != "":
		return stepRemove, reconcile.Stalled("InvalidSpec", "claim %s names the Import %s as its data source, so create that Import without target.claimName", name, populator)
	}
	return stepRun, f.childOutcome()
}

// completion is the child's, once the temporary claim is full.
func (f *fill) completion() (claimmark.Completion, bool) {
	return claims.CompletionOf(f.temporary, claims.TemporaryName(f.claim.UID))
}

func (f *fill) isMarked() bool {
	_, marked := claims.CompletionOf(f.claim, claims.PopulatorOf(f.claim))
	return marked
}

func (f *fill) childOutcome() reconcile.Outcome {
	var ready *metav1.Condition
	if f.child != nil && f.child.Status.ObservedGeneration == f.child.Generation {
		ready = meta.FindStatusCondition(f.child.Status.Conditions, v1alpha1.ConditionReady)
	}
	if ready == nil || ready.Status == metav1.ConditionTrue {
		return moverrun.Starting("claim %s is about to be filled", f.claim.Name)
	}
	outcome := reconcile.Waiting(ready.Reason, "claim %s: %s", f.claim.Name, ready.Message)
	// The child does its own retrying, and its next status brings another pass.
	if meta.IsStatusConditionTrue(f.child.Status.Conditions, v1alpha1.ConditionStalled) {
		outcome.State = reconcile.StateStalled
	}
	return outcome
}

func (f *fill) metadata() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: f.claim.Namespace, Name: claims.TemporaryName(f.claim.UID),
		Labels:          map[string]string{labelPopulator: claims.PopulatorOf(f.claim)},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "PersistentVolumeClaim", Name: f.claim.Name, UID: f.claim.UID, Controller: new(true)}},
	}
}

func (f *fill) newTemporary() *corev1.PersistentVolumeClaim {
	temporary := &corev1.PersistentVolumeClaim{ObjectMeta: f.metadata(), Spec: *f.claim.Spec.DeepCopy()}
	temporary.Spec.DataSource, temporary.Spec.DataSourceRef, temporary.Spec.StorageClassName = nil, nil, &f.class.Name
	if node := f.claim.Annotations[storagehelpers.AnnSelectedNode]; node != "" {
		temporary.Annotations = map[string]string{storagehelpers.AnnSelectedNode: node}
	}
	return temporary
}

// newChild takes the consumer's tolerations, as the volume may be only on the consumer's node.
func (f *fill) newChild(tolerations []corev1.Toleration) *v1alpha1.Import {
	child := &v1alpha1.Import{ObjectMeta: f.metadata(), Spec: *f.populator.Spec.DeepCopy()}
	child.Annotations = map[string]string{annotationPopulatorSpec: f.populatorDigest()}
	child.Spec.Target.ClaimName = child.Name
	for _, t := range tolerations {
		child.Spec.Pod.Tolerations = append(child.Spec.Pod.Tolerations, v1alpha1.Toleration{Key: t.Key, Operator: t.Operator, Value: v1alpha1.LabelValue(t.Value), Effect: t.Effect})
	}
	return child
}

func (f *fill) populatorDigest() string { return moverrun.Digest(f.populator.Spec) }

// summarize makes the populator's status from its claims, and from what next said of each.
func summarize(fills []fill, outcomes []reconcile.Outcome) (status v1alpha1.ImportStatus, outcome reconcile.Outcome) {
	if len(fills) == 0 {
		return status, reconcile.Ready("NoClaims", "no claim names this Import in its dataSourceRef yet")
	}
	var first, other string
	for _, f := range fills {
		if c, filled := claims.CompletionOf(f.claim, claims.PopulatorOf(f.claim)); filled {
			status.BytesDone, status.BytesTotal = status.BytesDone+c.Bytes, status.BytesTotal+c.Bytes
			if status.CompletionTime == nil || status.CompletionTime.Before(&c.Time) {
				status.CompletionTime = &c.Time
			}
			if first == "" {
				first, status.ContentDigest = f.claim.Name, c.ContentDigest
			} else if c.ContentDigest != status.ContentDigest {
				other = f.claim.Name
			}
		} else if f.child != nil {
			s := &f.child.Status
			status.BytesDone, status.BytesTotal, status.Attempts = status.BytesDone+s.BytesDone, status.BytesTotal+s.BytesTotal, status.Attempts+s.Attempts
			status.Progress, status.NextRetryTime = cmp.Or(status.Progress, s.Progress), cmp.Or(status.NextRetryTime, s.NextRetryTime)
		}
	}
	if other != "" {
		status.ContentDigest = ""
		outcomes = append(slices.Clip(outcomes), reconcile.Stalled("ContentDiffers", "claims %s and %s were filled with different content, as the source changed in between; "+
			"delete the claims that should be filled again, or give each version an Import of its own", first, other))
	}
	if outcome = reconcile.Worst(outcomes[0], outcomes[1:]...); outcome.State != reconcile.StateReady {
		status.CompletionTime = nil
		// Nothing retries a stalled Import, and no watch tells that a quota has room again.
		if outcome.State == reconcile.StateStalled && slices.ContainsFunc(outcomes, func(o reconcile.Outcome) bool { return o.State == reconcile.StateRetrying }) {
			outcome = outcome.After(stalledRetry)
		}
		return status, outcome
	}
	if status.Progress = "100%"; len(fills) > 1 {
		outcome = reconcile.Ready(reasonImported, "filled %d claims", len(fills))
	}
	return status, outcome
}
