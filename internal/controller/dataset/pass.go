package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/policy/profile"
)

// limitRecheck is how often a Dataset over maxDatasetStorage looks at what the others have freed.
const limitRecheck = 10 * time.Second

// refusalRecheck is how often a Node that could not be labelled is tried again.
const refusalRecheck = 10 * time.Second

// A pass is one look at a Dataset that is not being deleted.
type pass struct {
	*reconciler
	ds       *v1alpha1.Dataset
	now      time.Time
	settings *v1alpha1.ProfileSpec
	memory   memory
	record   attempts.Record
	// status is the stored one until the copies have been looked at.
	status v1alpha1.DatasetStatus
}

// run does each step only after those that must survive it: what is pinned and
// what has failed are stored before nodes are labelled and pods are replaced.
func (p *pass) run(ctx context.Context) (reconcile.Outcome, error) {
	ds, uid := p.ds, string(p.ds.UID)
	record, err := attempts.Read(ds, p.now)
	if err = cmp.Or(err, attempts.CheckVersion(ds.Annotations, annotationMemory, memoryVersion)); err != nil {
		return reconcile.Stalled(attempts.ReasonUnknownVersion, "%v", err), nil
	}
	p.memory, p.record = memoryOf(ds), record.For(ds, p.now)
	if err := p.store(ctx); err != nil {
		return reconcile.Outcome{}, err
	}
	// Consumers come first, but no copy waits for their claim once it is known to be ours.
	readerErr := p.open(ctx, ds, readerDoor(uid))
	if readerErr != nil && !slices.Contains([]string{reasonClaimPending, reasonWritableConsumer}, reconcile.Of(readerErr).Reason) {
		return reconcile.Outcome{}, readerErr
	}
	stagingErr := p.open(ctx, ds, stagingDoor(uid))
	if p.settings, err = p.movers.Profile(ctx, ds.Namespace); err != nil {
		return reconcile.Outcome{}, err
	}
	w, err := p.worldOf(ctx, ds)
	if err != nil {
		return reconcile.Outcome{}, err
	}
	pods, err := p.listPods(ctx, ds)
	if err != nil {
		return reconcile.Outcome{}, err
	}
	var again time.Duration
	w.pods, again = p.viewPods(ctx, ds, pods)
	policy := attempts.PolicyOf(ds.Spec.Retry, p.settings.Importer.Retry)
	w.backingOff = !p.record.Plan(policy, p.now).RetryAt.IsZero()

	next := decide(w)
	p.remember(w, &next)
	failures := next.failures
	retry := p.record.Plan(policy, p.now)
	if !retry.RetryAt.IsZero() {
		next.launches = p.memory.unaffected(w, &next)
	}
	halt, err := p.obstacle(ctx, w, &next, retry)
	if err != nil {
		return reconcile.Outcome{}, err
	}
	if halt != nil {
		w.halted = true
		next = decide(w)
	}
	switch {
	case stagingErr != nil:
		next.launches = nil
	case len(next.launches) > 0 && retry.RetryAt.IsZero():
		p.record = p.record.Begin()
	}

	if err := p.store(ctx); err != nil {
		return reconcile.Outcome{}, err
	}
	for _, f := range failures {
		p.warn(f.Reason, "the copy on %s failed: %s", f.node, f.Message)
	}
	refused := p.fleet.give(ctx, uid, next.orders)
	for i := range w.nodes {
		if n := &w.nodes[i]; refused[n.name] != "" && n.refusal == "" {
			// The plan has counted on this node, and the next one will not.
			return reconcile.Outcome{}, errors.New(refused[n.name])
		}
	}
	if len(refused) > 0 {
		again = reconcile.Sooner(again, refusalRecheck)
	}
	p.status = statusOf(w, &next)
	p.status.Attempts = p.record.Attempts
	if next.pinned.Source != w.source {
		// The schema freezes the source while there is a digest, and this one has to be put back.
		p.status.ContentDigest = ""
	}
	if err := p.deletePods(ctx, pods, next.deletePods); err != nil {
		return reconcile.Outcome{}, err
	}
	// Only now will no later pass find these failures again.
	for _, f := range failures {
		p.failed.WithLabelValues(knownReason(f.Reason)).Inc()
	}
	if err := p.launch(ctx, next.launches, retry.RejectVersion); err != nil {
		return reconcile.Outcome{}, err
	}

	outcome := next.outcome(ds.Spec.Replicas == nil)
	switch {
	case halt != nil:
		outcome = next.told(*halt)
	case readerErr != nil:
		outcome = next.told(reconcile.Of(readerErr))
	case next.complete():
	case stagingErr != nil:
		outcome = next.told(reconcile.Of(stagingErr))
	case !retry.RetryAt.IsZero():
		p.status.NextRetryTime = new(metav1.NewTime(retry.RetryAt).Rfc3339Copy())
		outcome = next.told(reconcile.Retrying(knownReason(p.record.Last.Reason), "%s", p.record.Last.Message)).After(retry.RetryAt.Sub(p.now))
	}
	if readerErr != nil {
		// Neither the claim nor the copies wait for the other.
		outcome = outcome.After(reconcile.Of(readerErr).RequeueAfter).After(retry.RetryAt.Sub(p.now))
	}
	return outcome.After(again).After(next.again).After(retry.UntilDeadline), nil
}

func knownReason(reason string) string {
	if reason == reasonCopyDamaged {
		return reason
	}
	return moverpod.KnownReason(reason)
}

// worldOf has no pods yet.
func (p *pass) worldOf(ctx context.Context, ds *v1alpha1.Dataset) (*world, error) {
	sample := copyPod(ds, p.settings, podFacts{launch: launch{need: 1}})
	if err := p.movers.ApplyProfile(ctx, sample, p.settings); err != nil {
		return nil, err
	}
	remembered := memoryOf(ds)
	w := &world{
		now: p.now, replicas: ds.Spec.Replicas, size: podintent.QuantityBytes(ds.Spec.Size), deleting: ds.DeletionTimestamp != nil,
		source: fingerprint(ds.Spec.Source), pinned: remembered.Pinned, nodes: p.fleet.view(string(ds.UID), selectorOf(ds), &sample.Spec),
	}
	for i := range w.nodes {
		w.nodes[i].fruitless = remembered.fruitless(&w.nodes[i])
	}
	return w, nil
}

// remember brings the records up to a plan.
func (p *pass) remember(w *world, next *plan) {
	p.memory.Pinned = next.pinned
	switch {
	case next.whole >= next.wanted:
		p.record, p.memory.Avoid, p.memory.Setbacks = p.record.Succeed(), nil, nil
		return
	case next.made || p.record.Done:
		p.record = p.record.Restart(p.now)
	}
	p.memory.noteNodes(w, next)
	for _, f := range next.failures {
		// A straggler of an earlier attempt has had its backoff.
		if f.attempt == 0 || f.attempt >= p.record.Attempts {
			f.Message = fmt.Sprintf("on %s: %s", f.node, f.Message)
			p.record = p.record.Fail(f.Failure, p.now)
		}
	}
}

// obstacle says why no copy may be made, if so. Those that exist stay in service.
func (p *pass) obstacle(ctx context.Context, w *world, next *plan, retry attempts.Plan) (*reconcile.Outcome, error) {
	switch {
	case next.pinned.Source != "" && next.pinned.Source != w.source:
		return new(reconcile.Stalled(reasonSourceChanged, "the content is pinned to an earlier url, checksum or unpack; put that back, or make a new Dataset for a new version")), nil
	case next.whole >= next.wanted:
		return nil, nil
	case retry.GiveUp.Reason == attempts.ReasonLimitReached && next.working > 0:
		// Copies that have not failed go on, and the first to be ready renews the limit.
		next.launches = nil
	case retry.GiveUp.Reason != "":
		return new(reconcile.Stalled(retry.GiveUp.Reason, "%s", retry.GiveUp.Message)), nil
	}
	if len(next.launches) > 0 {
		var err error
		if p.settings, err = p.movers.LiveProfile(ctx, p.ds.Namespace); err != nil {
			return nil, err
		}
	}
	violation, err := p.violation(ctx)
	if violation == nil || p.settings.Mode != v1alpha1.ModeWarn {
		return violation, err
	}
	if len(next.launches) > 0 {
		p.warn(violation.Reason, "allowed only because the Profile's mode is Warn: %s", violation.Message)
	}
	return nil, nil
}

func (p *pass) allowsSource(ds *v1alpha1.Dataset) error {
	return profile.AllowsSource(p.settings, ds.Spec.Source.URL, moverpod.SpecOf(ds.Spec.Source).S3.Endpoint)
}

func (p *pass) violation(ctx context.Context) (*reconcile.Outcome, error) {
	if err := p.allowsSource(p.ds); err != nil {
		return new(reconcile.Stalled(reasonSourceNotAllowed, "%v", err)), nil
	}
	limit := p.settings.Importer.MaxDatasetStorage
	if limit == nil {
		return nil, nil
	}
	var all v1alpha1.DatasetList
	if err := p.live.List(ctx, &all, client.InNamespace(p.ds.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the namespace's Datasets: %w", err)
	}
	var shares []share
	for i := range all.Items {
		ds := &all.Items[i]
		w, err := p.worldOf(ctx, ds)
		if err != nil {
			return nil, err
		}
		s := shareOf(ds.UID, ds.CreationTimestamp.Time, w)
		if p.allowsSource(ds) != nil && p.settings.Mode != v1alpha1.ModeWarn {
			s.asked = 0
		}
		shares = append(shares, s)
	}
	if err := checkQuota(podintent.QuantityBytes(*limit), shares, p.ds.UID); err != nil {
		return new(reconcile.Stalled(reasonStorageLimit, "%v", err).After(limitRecheck)), nil
	}
	return nil, nil
}

// store writes the records and the finalizer, unless the Dataset has changed since it was read.
func (p *pass) store(ctx context.Context) error {
	ds := p.ds
	memory, record := p.memory.encode(), p.record.Encode(ds)
	patch := metadataPatch{ResourceVersion: ds.ResourceVersion, Annotations: map[string]*string{annotationMemory: &memory, v1alpha1.AnnotationAttempts: &record}}
	if !slices.Contains(ds.Finalizers, finalizer) {
		patch.Finalizers = new(append(slices.Clone(ds.Finalizers), finalizer))
	} else if ds.Annotations[annotationMemory] == memory && ds.Annotations[v1alpha1.AnnotationAttempts] == record {
		return nil
	}
	return patchMetadata(ctx, p.client, ds, patch)
}

func (p *pass) launch(ctx context.Context, launches []launch, rejectVersion string) error {
	tenancy, err := p.movers.Tenancy(ctx, p.ds.Namespace)
	if err != nil {
		return err
	}
	for _, l := range launches {
		pod := copyPod(p.ds, p.settings, podFacts{
			launch: l, image: p.movers.Image, tenancy: tenancy, memory: p.memory, attempt: p.record.Attempts, rejectVersion: rejectVersion,
		})
		if err := p.movers.ApplyProfile(ctx, pod, p.settings); err != nil {
			return err
		}
		err := p.client.Create(ctx, pod)
		if refusal, refused := moverpod.Refusal(err); refused {
			// Storing the failure brings the next pass, which finds the backoff.
			p.record = p.record.Fail(refusal, p.now)
			if err := p.store(ctx); err != nil {
				return err
			}
			p.failed.WithLabelValues(refusal.Reason).Inc()
			return reconcile.Retrying(refusal.Reason, "%s", refusal.Message).After(time.Second)
		} else if err != nil {
			return fmt.Errorf("creating a pod: %s", moverpod.Redact(err.Error()))
		}
	}
	return nil
}

func (p *pass) warn(reason, format string, args ...any) {
	// The API server refuses a note of more than 1024 bytes.
	note := []rune(fmt.Sprintf(format, args...))
	for len(string(note)) > 1024 {
		note = note[:len(note)*3/4]
	}
	p.events.Eventf(p.ds, nil, corev1.EventTypeWarning, reason, "Copy", "%s", string(note))
}
