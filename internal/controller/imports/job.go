package imports

import (
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/claimmark"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	podPrefix      = "import-"
	annotationPath = moverpod.KeyPrefix + "path"
	reasonImported = "Imported"
)

// job is all that decides whether an Import's mover may run, and how. It does no I/O.
type job struct {
	im *v1alpha1.Import
	// claim is nil if it does not exist.
	claim   *corev1.PersistentVolumeClaim
	profile *v1alpha1.ProfileSpec
	image   moverpod.Image
	tenancy moverpod.Tenancy
	// users are the claim's pods, as far as they are known.
	users []*mounts.Pod
	// revision points into the record.
	revision *attempts.Revision
}

// decide has the mover take its next step. The outcome is zero while it runs.
func (j *job) decide(m *moverrun.Mover, missteered bool) reconcile.Outcome {
	m.Settle(j.judge)
	busy, inUse := j.inUse(false)
	*m.Identity = m.Identity.At(m.Now, inUse)
	if why, halted := j.halted(m); halted {
		m.Halt(why)
		return why
	}
	outcome := m.Advance(missteered)
	if m.Start && inUse {
		m.Start = false
		return busy
	}
	return outcome
}

// judge takes the mover's revision, and looks for another identity if it was denied.
func (j *job) judge(pod *moverrun.Pod) moverrun.Verdict {
	if result := pod.State.Result; result.RulesOutRevision() {
		*j.revision = attempts.Revision{}
	} else {
		j.learn(result.Revision)
	}
	denial := moverpod.DenialOf(pod.Pod, j.im.Spec.Pod.SecurityContext, j.tenancy)
	denial.Target = pod.State.Result.Target
	return moverrun.Verdict{Remedy: denial.OfImporter()}
}

// learn records the revision that the current mover reports, if it does.
func (j *job) learn(revision string) {
	if revision != "" {
		*j.revision = attempts.Resolved(j.im.Spec.Source.URL, revision)
	}
}

// halted says why no mover may run, not even one that has begun.
func (j *job) halted(m *moverrun.Mover) (reconcile.Outcome, bool) {
	if why, givenUp := m.GivenUp(); givenUp {
		return why, true
	}
	if err := j.sourceError(); err != nil && j.profile.Mode == v1alpha1.ModeEnforce {
		return reconcile.Stalled(moverrun.ReasonSourceNotAllowed, "%v", err), true
	}
	if why, unfit := moverrun.UnfitClaim(kind, j.im.Spec.Target.ClaimName, j.claim, true); unfit {
		return why, true
	}
	spec := j.spec()
	if claims.IsBlock(j.claim) {
		spec.Device = j.claim.Name
	}
	if err := spec.Validate(); err != nil {
		return moverrun.InvalidSpec(err), true
	}
	// A transfer gives way only to a pod that has surely mounted the claim.
	busy, inUse := j.inUse(true)
	return busy, inUse && m.Current()
}

// inUse reports whether any pod but the Import's own has the claim or, without
// onlyRunning, may get it at any moment. A gated one cannot.
func (j *job) inUse(onlyRunning bool) (reconcile.Outcome, bool) {
	users := slices.DeleteFunc(slices.Clone(j.users), func(pod *mounts.Pod) bool {
		return pod.Gated || onlyRunning && !pod.Running || pod.Mover == kind && pod.Name == podPrefix+j.im.Name
	})
	if len(users) == 0 {
		return reconcile.Outcome{}, false
	}
	who, fix := "pod "+users[0].Name, "the import waits until no other pod uses it"
	if len(users) > 1 {
		who += fmt.Sprintf(" and %d more", len(users)-1)
	} else if users[0].Mover == kind {
		fix = "the Imports of one claim take turns"
	}
	return reconcile.Waiting(moverrun.ReasonClaimInUse, "claim %s is in use by %s; %s", j.im.Spec.Target.ClaimName, who, fix), true
}

func (j *job) sourceError() error {
	spec := moverpod.SpecOf(j.im.Spec.Source)
	return profile.AllowsSource(j.profile, spec.URL, spec.S3.Endpoint)
}

func (j *job) spec() moverapi.ImportSpec {
	target := j.im.Spec.Target
	spec := moverpod.SpecOf(j.im.Spec.Source)
	// With no UID and no namespace, the volume's marker lasts through a restore
	// from a backup. With the claim's name, it does not bind a clone.
	spec.Owner = "import/" + j.im.Name + "/" + target.ClaimName
	spec.Path, spec.Overwrite = target.Path, target.Overwrite && !claims.Doubtful(j.claim, j.im.Name)
	spec.BandwidthLimit = profile.Bandwidth(&j.profile.Importer.MoverSettings)
	return spec
}

// pod builds the mover's next, for a claim that this application uses.
func (j *job) pod(m *moverrun.Mover, app moverpod.Application, managerCert string) *corev1.Pod {
	own, block := j.im.Spec.Pod.SecurityContext, claims.IsBlock(j.claim)
	identity := m.Identity.Next(j.claim.UID, app, own, j.tenancy)
	spec := j.spec()
	spec.RejectVersion, spec.ManagerCert = m.Plan().RejectVersion, managerCert
	spec.AwaitCredentials = m.Plan().AwaitCredentials
	spec.Revision, spec.AllowedSources = j.revision.For(spec.URL), profile.EndpointBounds(j.profile, j.im.Spec.Source)
	spec.AnyUser = own == nil && !j.tenancy.AssignsUsers && !block && (identity.Root || identity.User != app.User)
	pod := moverpod.Importer{
		Name: m.PodName, Owner: j.im, OwnerKind: kind, Image: j.image, Spec: spec,
		SecretRef: j.im.Spec.Source.SecretRef, ClaimName: j.claim.Name, Block: block, Settings: j.im.Spec.Pod,
		Identity: identity, Tenancy: j.tenancy,
	}.Pod()
	pod.Annotations[annotationPath] = spec.Path
	return pod
}

func (j *job) digests() moverrun.Digests {
	return moverrun.Digests{
		Spec:     moverrun.Digest(j.im.Spec.Source, j.im.Spec.Pod, j.profile.Importer.BandwidthLimit),
		Settings: moverrun.Digest(j.profile.Importer.MoverSettings, j.profile.Scheduling.SchedulerName, j.profile.Scheduling.Pods, j.image),
	}
}

// finished is the outcome of an Import whose name has filled the claim.
func (j *job) finished(c claimmark.Completion) reconcile.Outcome {
	target := j.im.Spec.Target
	if path.Clean(c.Path) != path.Clean(target.Path) {
		return reconcile.Stalled("AlreadyImported", "an Import of this name has filled claim %s, with the path %.200q, and never runs again; use another name",
			target.ClaimName, c.Path)
	}
	files := "files"
	if c.Files == 1 {
		files = "file"
	}
	return reconcile.Ready(reasonImported, "filled claim %s with %d %s, %s", target.ClaimName, c.Files, files, size(c.Bytes))
}
