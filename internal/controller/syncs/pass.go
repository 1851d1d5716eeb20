package syncs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
	"kubestow.io/kubestow/internal/controller/moverrun"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// pass is one look at a Sync: it gathers facts, has them decided on, and acts.
type pass struct {
	*reconciler
	facts
	*plan
	memory *memory
}

func (p *pass) run(ctx context.Context, pods [len(sides)]*corev1.Pod) error {
	for _, s := range sides {
		p.ends[s].pod = p.Observe(ctx, p.sync, pods[s])
	}
	if err := p.gather(ctx); err != nil {
		return err
	}
	// The API server's answers go into the object as it is stored, whose spec a promotion may stand in for.
	object := p.sync
	defer func() { p.sync.ObjectMeta = object.ObjectMeta }()
	p.memory.Lock()
	p.readPromotion(p.memory.Known.last)
	p.memory.Unlock()
	stored, err := p.readRecord()
	if err != nil {
		// A receiver that no guard watches over must not run.
		return errors.Join(moverrun.UnknownVersion(err), p.deletePods(ctx, pods))
	}
	sourceErr := p.gatherSource(ctx, stored)
	p.mayRoll = p.awaitsTurn() && p.turns.take(p.sync.UID, p.now)
	// Without its Service no pod starts, but the guards must still act.
	serviceErr := p.ensureService(ctx)
	decided := decide(&p.facts, stored)
	// Only the plan for a promoted target does not rest on the source, whose storage may be what has failed.
	if sourceErr != nil && decided.promoted == "" {
		return sourceErr
	}
	p.plan = decided
	if p.hasRolled() {
		p.turns.leave(p.sync.UID)
	}

	err = p.markTarget(ctx)
	if p.promoted != "" && !p.settling && p.ends[receiver].pod.Live() {
		// This waits for no other write to succeed.
		err = errors.Join(err, p.DeletePod(ctx, pods[receiver]))
	}
	if err != nil {
		return err
	}
	linkErr := errors.Join(serviceErr, p.ensureSecret(ctx))
	owner := &moverrun.Owner{Runtime: p.Runtime, Object: object, Record: &p.record, Failures: failures}
	if err := owner.Apply(ctx, &p.movers[receiver], &p.movers[sender]); err != nil {
		return errors.Join(err, linkErr)
	}
	if linkErr == nil || p.step == removeTemporary {
		err = p.applyTemporary(ctx, owner)
	}
	// An application waits for a receiver that settles, and that has no use for the source or for a peer.
	if err = errors.Join(sourceErr, linkErr, err); err != nil && !p.settling {
		return err
	}
	for _, s := range sides {
		if p.movers[s].Start {
			if err := p.start(ctx, owner, s); err != nil {
				return err
			}
		}
	}
	return err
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
	return errors.Join(p.gatherEnd(ctx, receiver), p.gatherEnd(ctx, sender))
}

// gatherSource finds what the next pass reads, which depends on the record.
func (p *pass) gatherSource(ctx context.Context, stored attempts.Record) error {
	if err := p.gatherMethod(ctx, stored.Source.Proven); err != nil {
		return err
	}
	p.sourcePass = p.passOf(stored)
	return p.gatherTemporary(ctx)
}

func (p *pass) gatherEnd(ctx context.Context, s side) (err error) {
	e, key := &p.ends[s], client.ObjectKey{Namespace: p.sync.Namespace, Name: s.claimName(p.sync)}
	if key.Name == "" {
		return nil
	}
	if e.claim, e.imports, err = moverrun.ReadClaim(ctx, p.Cache, key); err != nil || e.claim == nil {
		return err
	}
	pods, err := p.Mounts.Pods(key)
	p.usersKnown = p.usersKnown && err == nil
	e.app, e.hasApp = mounts.ApplicationOf(key.Name, pods)
	e.writers = writersOf(key.Name, pods)
	e.users = slices.DeleteFunc(pods, func(pod *mounts.Pod) bool {
		return pod.Gated || isSyncMover(pod) && pod.Name == s.podName(p.sync.Name)
	})
	if e.pod == nil || e.pod.Annotations[annotationNode] != "" {
		return nil
	}
	e.missteered, err = p.Missteered(ctx, e.pod, e.claim)
	return err
}

// markTarget changes only the mark that it read, but notes a writer that no lock stops whatever else has changed.
func (p *pass) markTarget(ctx context.Context) error {
	claim := p.ends[receiver].claim
	if claim == nil || claim.Annotations[claimmark.PromotionKey] == p.promoted {
		return nil
	}
	change := reconcile.MetadataPatch{UID: claim.UID, Annotations: map[string]*string{claimmark.PromotionKey: &p.promoted}}
	if writer := p.ends[receiver].promoter(); writer == nil || writer.SyncGate {
		change.ResourceVersion = claim.ResourceVersion
	}
	if p.promoted == "" {
		change.Annotations[claimmark.PromotionKey] = nil
	}
	if err := p.Client.Patch(ctx, claim, change); err != nil {
		return fmt.Errorf("marking claim %s: %w", claim.Name, err)
	}
	return nil
}

func (p *pass) start(ctx context.Context, owner *moverrun.Owner, s side) error {
	if s == receiver {
		if err := p.ensureStateClaim(ctx); err != nil {
			return err
		}
	}
	p.starting.RLock()
	defer p.starting.RUnlock()
	return owner.Start(ctx, &p.movers[s], moverrun.Launch{
		Profile: p.profile, Writes: s == receiver,
		Pod: func(managerCert string) *corev1.Pod {
			return p.pod(s, *p.movers[s].Identity, p.record.Approved, managerCert)
		},
		Confirm: func(claim *corev1.PersistentVolumeClaim, imports []string) bool {
			return len(imports) == 0 && (s == sender || p.mayReceive(ctx, claim))
		},
	})
}
