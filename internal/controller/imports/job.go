package imports

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	podPrefix = "import-"
	// labelClaim is the UID of the claim that a pod was made for.
	labelClaim        = moverpod.KeyPrefix + "claim-uid"
	annotationAttempt = moverpod.KeyPrefix + "attempt"
	annotationPath    = moverpod.KeyPrefix + "path"
	// These two are digests of what a pod was made from: see outdates.
	annotationSpec     = moverpod.KeyPrefix + "spec"
	annotationSettings = moverpod.KeyPrefix + "settings"
)

// job is all that decides whether a mover may run, and how. It does no I/O.
type job struct {
	im *v1alpha1.Import
	// claim is nil if it does not exist.
	claim   *corev1.PersistentVolumeClaim
	profile *v1alpha1.ProfileSpec
	image   moverpod.Image
	tenancy moverpod.Tenancy
}

// blocked says why no mover may run, not even one that has begun.
func (j job) blocked(plan attempts.Plan) (reconcile.Outcome, bool) {
	name := j.im.Spec.Target.ClaimName
	writes := func(mode corev1.PersistentVolumeAccessMode) bool { return mode != corev1.ReadOnlyMany }
	switch notAllowed := j.sourceError(); {
	case plan.GiveUp.Reason != "":
		return reconcile.Stalled(plan.GiveUp.Reason, "%s", plan.GiveUp.Message), true
	case notAllowed != nil && j.profile.Mode == v1alpha1.ModeEnforce:
		return reconcile.Stalled(reasonSourceNotAllowed, "%v", notAllowed), true
	case j.claim == nil:
		return reconcile.Waiting("ClaimNotFound", "claim %s does not exist; the import starts once it does", name), true
	case j.claim.DeletionTimestamp != nil:
		return reconcile.Waiting("ClaimDeleting", "claim %s is being deleted; the import starts once there is a new one", name), true
	case !slices.ContainsFunc(j.claim.Spec.AccessModes, writes) || isDatasets(j.claim):
		return reconcile.Stalled("ClaimNotWritable", "claim %s is read-only, or belongs to a Dataset; import into another", name), true
	}
	spec := j.spec()
	if j.isBlock() {
		spec.Device = name
	}
	if err := spec.Validate(); err != nil {
		return reconcile.Stalled(string(moverapi.ReasonInvalidSpec), "%s", strings.ReplaceAll(err.Error(), "\n", "; ")), true
	}
	return reconcile.Outcome{}, false
}

func isDatasets(claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == "Dataset" && strings.HasPrefix(owner.APIVersion, v1alpha1.GroupVersion.Group+"/")
	})
}

func (j job) sourceError() error {
	spec := moverpod.SpecOf(j.im.Spec.Source)
	return profile.AllowsSource(j.profile, spec.URL, spec.S3.Endpoint)
}

func (j job) isBlock() bool {
	return j.claim.Spec.VolumeMode != nil && *j.claim.Spec.VolumeMode == corev1.PersistentVolumeBlock
}

func (j job) spec() moverapi.ImportSpec {
	target := j.im.Spec.Target
	spec := moverpod.SpecOf(j.im.Spec.Source)
	// With no UID and no namespace, the volume's marker holds through a restore
	// from a backup. With the claim's name, it does not bind a clone.
	spec.Owner = "import/" + j.im.Name + "/" + target.ClaimName
	spec.Path, spec.Overwrite = target.Path, target.Overwrite && !claims.Doubtful(j.claim, j.im.Name)
	spec.BandwidthLimit = profile.Bandwidth(&j.profile.Importer.MoverSettings)
	return spec
}

func (j job) pod(attempt int32, identity moverpod.Identity, app moverpod.Application, rejectVersion, certificate string) *corev1.Pod {
	spec := j.spec()
	spec.RejectVersion, spec.ManagerCert = rejectVersion, certificate
	spec.AnyUser = j.im.Spec.Pod.SecurityContext == nil && !j.tenancy.AssignsUsers && !j.isBlock() && (identity.Root || identity.User != app.User)
	pod := moverpod.Importer{
		Name: podPrefix + j.im.Name, Owner: j.im, OwnerKind: kind, Image: j.image, Spec: spec,
		SecretRef: j.im.Spec.Source.SecretRef, ClaimName: j.claim.Name, Block: j.isBlock(), Settings: j.im.Spec.Pod,
		Identity: identity, Tenancy: j.tenancy,
	}.Pod()
	pod.Labels[labelClaim] = string(j.claim.UID)
	pod.Annotations[annotationAttempt] = strconv.Itoa(int(attempt))
	pod.Annotations[annotationPath] = spec.Path
	pod.Annotations[annotationSpec], pod.Annotations[annotationSettings] = j.digests()
	return pod
}

func (j job) digests() (spec, settings string) {
	return moverrun.Digest(j.im.Spec.Source, j.im.Spec.Pod, j.profile.Importer.BandwidthLimit),
		moverrun.Digest(j.profile.Importer.MoverSettings, j.profile.Scheduling.SchedulerName, j.profile.Scheduling.Pods, j.image)
}

// outdates reports whether a pod should give way to a new one. A new image or
// new defaults in the Profile are no reason to stop a transfer, but may be the
// cure for a pod that cannot start.
func (j job) outdates(pod *corev1.Pod, state moverpod.State) bool {
	spec, settings := j.digests()
	return !madeFor(pod, j.claim) || pod.Annotations[annotationSpec] != spec ||
		state.Phase == moverpod.Stuck && state.Cause.Reason != moverpod.ReasonNodeLost && pod.Annotations[annotationSettings] != settings
}

// madeFor reports whether the pod was made for this very claim, which may be nil.
func madeFor(pod *corev1.Pod, claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && pod.Labels[labelClaim] == string(claim.UID)
}

// attemptOf is zero for the pod of an earlier Import of the same name.
func attemptOf(im *v1alpha1.Import, pod *corev1.Pod) int32 {
	attempt, err := strconv.ParseUint(pod.Annotations[annotationAttempt], 10, 30)
	if err != nil || !metav1.IsControlledBy(pod, im) {
		return 0
	}
	return int32(attempt)
}

// adopt takes up a pod that a lost record does not know.
func adopt(record attempts.Record, im *v1alpha1.Import, pod *corev1.Pod) attempts.Record {
	if attempt := attemptOf(im, pod); attempt > record.Attempts {
		record.Attempts, record.Open = attempt, true
	}
	return record
}
