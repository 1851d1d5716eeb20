package syncs

import (
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// ownerPolicy lets a receiver keep the files for itself where its user is the
// copy's application, which in another cluster or namespace may differ from the source's.
func (f *facts) ownerPolicy(i moverpod.Identity) moverapi.OwnerPolicy {
	own := f.sync.Spec.Pod.SecurityContext
	switch {
	case i.LosesOwners(), !isLocal(f.sync) && (own != nil || f.tenancy.AssignsUsers):
		return moverapi.OwnersMine
	case own != nil:
		return moverapi.OwnersUsable
	}
	return moverapi.OwnersStrict
}

// remedy is for a side's failed pod.
func (f *facts) remedy(s side) moverpod.Remedy {
	pod := f.ends[s].pod
	denial, result := moverpod.DenialOf(pod.Pod, f.sync.Spec.Pod.SecurityContext, f.tenancy), pod.State.SyncResult
	denial.Source, denial.Target, denial.OwnersNotKept = result.Source, result.Target, result.Reason == moverapi.ReasonOwnersNotKept
	if s == sender {
		return denial.OfSender()
	}
	return denial.OfReceiver()
}

// blamesPeer reports whether a pod only repeats a failure that counts, or is remedied, on this Sync's other side.
func (f *facts) blamesPeer(s side) bool {
	switch moverapi.Reason(f.ends[s].pod.State.Cause.Reason) {
	case moverapi.ReasonSourceUnreadable:
		return isLocal(f.sync) && s == receiver
	case moverapi.ReasonTargetUnwritable, moverapi.ReasonOwnersNotKept:
		return isLocal(f.sync) && s == sender
	}
	return false
}

// outgrown reports whether a pod's identity no longer fits: a sender's SELinux
// label is not its application's, or a receiver that loses owners could now be root.
func (f *facts) outgrown(s side) bool {
	e := f.ends[s]
	if s == sender {
		label, labelled := e.pod.Annotations[annotationSELinux]
		return labelled && e.hasApp && label != moverrun.Digest(e.app.SELinux)
	}
	ran := moverpod.IdentityOf(e.pod.Pod)
	return ran.LosesOwners() && !ran.NoRoot && f.tenancy.AdmitsRoot() && f.sync.Spec.Pod.SecurityContext == nil
}

func (f *facts) ownersLost() reconcile.Outcome {
	return reconcile.Stalled(string(moverapi.ReasonOwnersNotKept), "%s", moverpod.OwnersLost(f.sync.Spec.Pod.SecurityContext, f.tenancy))
}
