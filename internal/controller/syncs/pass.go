package syncs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/attempts"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// pass is one look at a Sync: it gathers facts, has them decided on, and acts. It
// stores the record first, with the Sync's resource version as a precondition.
type pass struct {
	*reconciler
	facts
	plan
	memory *memory
	// lookAgain is for pods that are slow to start.
	lookAgain time.Duration
}

func (p *pass) run(ctx context.Context) error {
	if err := p.gather(ctx); err != nil {
		return err
	}
	if err := p.checkVersions(); err != nil {
		// A receiver that no guard watches over must not run.
		return errors.Join(reconcile.Stalled(attempts.ReasonUnknownVersion, "%v", err), p.remove(ctx, p.ends[receiver].pod), p.remove(ctx, p.ends[sender].pod))
	}
	p.record = recordOf(p.sync, p.now)
	p.mayRoll = p.awaitsTurn() && p.turns.take(p.sync.UID, p.now)
	// Without its Service no pod starts, but the guards must still act.
	serviceErr := p.ensureService(ctx)
	p.plan = decide(&p.facts, p.record)
	p.outcome = p.outcome.After(p.lookAgain)
	if p.hasRolled() {
		p.turns.leave(p.sync.UID)
	}

	err := p.markTarget(ctx)
	if p.promoted != "" && p.ends[receiver].live() {
		// This waits for no other write to succeed.
		err = errors.Join(err, p.remove(ctx, p.ends[receiver].pod))
	}
	if err != nil {
		return err
	}
	secretErr := p.ensureSecret(ctx)
	if err := p.store(ctx); err != nil {
		return err
	}
	for _, s := range sides {
		if p.steps[s].remove {
			err = errors.Join(err, p.remove(ctx, p.ends[s].pod))
		}
	}
	if err := errors.Join(err, serviceErr, secretErr); err != nil {
		return err
	}
	for _, s := range sides {
		if p.steps[s].launch {
			if err := p.launch(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) gather(ctx context.Context) (err error) {
	if p.profile, err = p.Profile(ctx, p.sync.Namespace); err != nil {
		if !errors.As(err, &p.noProfile) {
			return err
		}
	}
	if p.tenancy, err = p.Tenancy(ctx, p.sync.Namespace); err != nil {
		return err
	}
	if p.service, err = findService(ctx, p.Cache, p.sync); err != nil {
		return err
	}
	if target := p.sync.Spec.Target.ClaimName; target != "" {
		var list v1alpha1.SyncList
		if err := p.Cache.List(ctx, &list, client.InNamespace(p.sync.Namespace), client.MatchingFields{byTarget: target}, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		p.rival = rivalOf(p.sync, list.Items)
	}
	p.usersKnown = true
	nodes := map[types.UID]string{}
	for _, s := range sides {
		e := &p.ends[s]
		if e.pod != nil {
			state, again := p.State(ctx, e.pod)
			e.exit, e.state = moverpod.SyncEndOf(e.pod, state)
			p.lookAgain = reconcile.Sooner(p.lookAgain, again)
		}
		if e.claim, e.imports, err = readClaim(ctx, p.Cache, p.sync, s); err != nil {
			return err
		}
		if e.claim != nil {
			if err := p.findUsers(ctx, s, nodes); err != nil {
				return err
			}
		}
		if e.claim != nil && e.live() && e.pod.Annotations[annotationNode] == "" {
			if e.missteered, err = p.Missteered(ctx, e.pod, e.claim); err != nil {
				return err
			}
		}
	}
	p.memory.nodes = nodes
	return nil
}

func readClaim(ctx context.Context, reader client.Reader, sync *v1alpha1.Sync, s side) (claim *corev1.PersistentVolumeClaim, unfinished []string, err error) {
	name := s.claimName(sync)
	if name == "" {
		return nil, nil, nil
	}
	var imports v1alpha1.ImportList
	if err := reader.List(ctx, &imports, client.InNamespace(sync.Namespace), client.MatchingFields{claims.ImportsByClaim: name}); err != nil {
		return nil, nil, fmt.Errorf("listing the Imports of claim %s: %w", name, err)
	}
	claim, err = moverrun.Find[corev1.PersistentVolumeClaim](ctx, reader, sync.Namespace, name)
	return claim, claims.Unfinished(name, claim, imports.Items), err
}

// findUsers asks the API server for a pod's node until it has one, as that never changes.
func (p *pass) findUsers(ctx context.Context, s side, nodes map[types.UID]string) error {
	e := &p.ends[s]
	pods, err := p.Mounts.Pods(client.ObjectKeyFromObject(e.claim))
	p.usersKnown = p.usersKnown && err == nil
	e.app, e.hasApp = mounts.ApplicationOf(e.claim.Name, pods)
	for _, pod := range pods {
		if pod.Gated || pod.Mover == kind && pod.Name == s.podName(p.sync.Name) {
			continue
		}
		node := p.memory.nodes[pod.UID]
		if node == "" && oneNode(e.claim) {
			live, err := moverrun.Find[corev1.Pod](ctx, p.Live, p.sync.Namespace, pod.Name)
			if err != nil {
				return err
			}
			if live != nil && live.UID == pod.UID {
				node = live.Spec.NodeName
			}
		}
		nodes[pod.UID] = node
		e.users = append(e.users, user{Pod: pod, node: node})
	}
	return nil
}

// metadataPatch is a merge patch, in which nil removes a key.
type metadataPatch struct {
	UID             types.UID          `json:"uid,omitempty"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Annotations     map[string]*string `json:"annotations"`
}

func (m metadataPatch) patch() client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(`{"metadata":`+encode(m)+`}`))
}

// markTarget sets the mark whatever else has changed, and clears only the one that it read.
func (p *pass) markTarget(ctx context.Context) error {
	claim := p.ends[receiver].claim
	if claim == nil || claim.Annotations[annotationPromoted] == p.promoted {
		return nil
	}
	change := metadataPatch{UID: claim.UID, Annotations: map[string]*string{annotationPromoted: &p.promoted}}
	if p.promoted == "" {
		change.ResourceVersion, change.Annotations[annotationPromoted] = claim.ResourceVersion, nil
	}
	if err := p.client.Patch(ctx, claim, change.patch()); err != nil {
		return fmt.Errorf("marking claim %s: %w", claim.Name, err)
	}
	return nil
}

func (p *pass) store(ctx context.Context) error {
	if value := encode(p.record); p.sync.Annotations[v1alpha1.AnnotationAttempts] != value {
		change := metadataPatch{ResourceVersion: p.sync.ResourceVersion, Annotations: map[string]*string{v1alpha1.AnnotationAttempts: &value}}
		if err := p.client.Patch(ctx, p.sync, change.patch()); err != nil {
			return fmt.Errorf("recording the attempts: %w", err)
		}
	}
	for _, failure := range p.failures {
		p.metrics.failures.WithLabelValues(failure.Reason).Inc()
	}
	p.failures = nil
	return nil
}

// remove never forces: the pod's name stays taken until kubelet has seen it stop.
func (r *reconciler) remove(ctx context.Context, pod *corev1.Pod) error {
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	if err := r.client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting pod %s: %w", pod.Name, err)
	}
	return nil
}

func (p *pass) launch(ctx context.Context, s side) error {
	defer p.LockClaim(p.ends[s].claim.UID)()
	defer p.LockBinding(p.ends[s].claim)()
	if err := p.confirm(ctx, s); err != nil {
		return err
	}
	certificate, err := p.Status.Certificate(ctx)
	if err != nil {
		return err
	}
	pod := p.pod(s, p.record, p.steps[s], certificate)
	if p.steps[s].node == "" {
		if err := p.Steer(ctx, p.sync, pod, p.ends[s].claim); err != nil {
			return err
		}
	}
	if err := p.ApplyProfile(ctx, pod, p.profile); err != nil {
		return err
	}
	err = p.client.Create(ctx, pod)
	if refusal, refused := moverpod.Refusal(err); refused {
		after := planner{facts: &p.facts, plan: p.plan}
		if next, wasRoot := p.steps[s].identity.Refused(); wasRoot {
			after.record.Identities[s] = next
		} else {
			after.fail(s, refusal)
		}
		p.record, p.failures = after.record, after.failures
		// The new record brings another pass, which reports the backoff.
		return errors.Join(p.store(ctx), reconcile.ErrStale)
	}
	if apierrors.IsAlreadyExists(err) {
		return reconcile.Retrying("PodNameTaken", "pod %s is not this Sync's mover; delete it, or give the Sync another name", pod.Name).After(moverrun.MaxRetry)
	} else if err != nil {
		return fmt.Errorf("creating pod %s: %w", pod.Name, err)
	}
	return nil
}

// confirm asks the API server about all that the cache said in favour of a new pod.
func (p *pass) confirm(ctx context.Context, s side) error {
	e, namespace := p.ends[s], p.sync.Namespace
	var pods corev1.PodList
	listErr := p.Live.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{moverpod.LabelKind: kind, labelClaim: string(e.claim.UID), labelSide: s.String()})
	claim, imports, claimErr := readClaim(ctx, p.Live, p.sync, s)
	sync, syncErr := moverrun.Find[v1alpha1.Sync](ctx, p.Live, namespace, p.sync.Name)
	profile, profileErr := p.LiveProfile(ctx, namespace)
	if err := errors.Join(listErr, claimErr, syncErr, profileErr); err != nil {
		return err
	}
	inTheWay := func(pod corev1.Pod) bool {
		return pod.Name == s.podName(p.sync.Name) || s == receiver && !moverpod.StateOf(&pod).Ended()
	}
	if sync == nil || sync.ResourceVersion != p.sync.ResourceVersion || claim == nil || claim.UID != e.claim.UID || len(imports) > 0 ||
		s == receiver && claim.Annotations[annotationPromoted] != "" || moverrun.Digest(profile) != moverrun.Digest(p.profile) || slices.ContainsFunc(pods.Items, inTheWay) {
		return reconcile.ErrStale
	}
	return nil
}
