package switchover

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

const (
	reverseSuffix = "-reverse"
	maxSyncName   = 47
)

// reverseName is that of the Sync which goes the other way.
func reverseName(name string) string {
	return name[:min(len(name), maxSyncName-len(reverseSuffix))] + reverseSuffix
}

// An end is one of the two claims, with the Syncs of both directions that use it.
type end struct {
	client             *cluster.Client
	namespace, context string
	// name is the Sync's that the user gave.
	name string

	// claim is nil if it does not exist, and so is a Sync.
	claim           *corev1.PersistentVolumeClaim
	sends, receives *v1alpha1.Sync
}

func (e *end) place() string {
	if e.context == "" {
		return "namespace " + e.namespace
	}
	return fmt.Sprintf("namespace %s of context %s", e.namespace, e.context)
}

func (e *end) claimName() string {
	if e.receives != nil {
		return e.receives.Spec.Target.ClaimName
	}
	return e.sends.Spec.Source.ClaimName
}

func (e *end) String() string { return fmt.Sprintf("claim %s in %s", e.claimName(), e.place()) }

// The records of another release have been refused by readClaim.

func (e *end) promotion() (claimmark.Promotion, bool) {
	mark, promoted, _ := claimmark.ReadPromotion(e.claim)
	return mark, promoted
}

func (e *end) standby() (claimmark.Standby, bool) {
	standby, onStandby, _ := claimmark.ReadStandby(e.claim)
	return standby, onStandby
}

func (e *end) turn() int {
	turn, _ := claimmark.ReadTurn(e.claim)
	return turn.Number
}

// inUse reports whether the claim was a target and is the application's now.
func (e *end) inUse() bool {
	_, promoted := e.promotion()
	_, onStandby := e.standby()
	return promoted && !onStandby
}

// handedOver reports whether the claim was the source of a promotion, and has not been a target since.
func (e *end) handedOver() bool {
	standby, onStandby := e.standby()
	return onStandby && standby.Sync != e.receives.Name
}

// heldByAnother reports whether a source is on standby for a Sync that is not the one which sends it.
func (e *end) heldByAnother() bool {
	standby, onStandby := e.standby()
	return onStandby && standby.Sync != e.sends.Name
}

// lacksLock is false for whoever may not read the namespace.
func (e *end) lacksLock(ctx context.Context) bool {
	namespace, _ := cluster.Get[corev1.Namespace](ctx, e.client, "", e.namespace)
	return namespace != nil && namespace.Labels[v1alpha1.LabelProfile] == ""
}

func isLocal(sync *v1alpha1.Sync) bool {
	return sync.Spec.Source.ClaimName != "" && sync.Spec.Target.ClaimName != ""
}

// findSyncs takes the named Sync and the one that reverses it, which count as one.
func (e *end) findSyncs(ctx context.Context) error {
	all, err := cluster.List[v1alpha1.Sync](ctx, e.client, e.namespace, metav1.ListOptions{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(sync v1alpha1.Sync) bool { return sync.Name == e.name })
	if i < 0 {
		return fmt.Errorf("there is no Sync %s in %s", e.name, e.place())
	}
	named := &all[i]
	var other *v1alpha1.Sync
	for i := range all {
		sync := &all[i]
		related := sync != named && (sync.Name == reverseName(named.Name) || reverseName(sync.Name) == named.Name)
		if related && sync.Spec.Source.ClaimName == named.Spec.Target.ClaimName && sync.Spec.Target.ClaimName == named.Spec.Source.ClaimName {
			other = sync
		}
	}
	if e.receives, e.sends = named, other; named.Spec.Target.ClaimName == "" {
		e.receives, e.sends = other, named
	}
	return e.readClaim(ctx)
}

func (e *end) readClaim(ctx context.Context) (err error) {
	if e.claim, err = cluster.Get[corev1.PersistentVolumeClaim](ctx, e.client, e.namespace, e.claimName()); err != nil {
		return err
	}
	return claimmark.CheckSyncRecords(e.claim)
}

func (e *end) needClaim() error {
	if e.claim == nil {
		return fmt.Errorf("%s does not exist", e)
	}
	return nil
}

// findEnds reads both ends as the flags have them. A source elsewhere is read only if it is needed.
func (s *switchover) findEnds(ctx context.Context, needSource bool) (err error) {
	if err := s.to.findSyncs(ctx); err != nil {
		return err
	}
	if s.isLocal() {
		s.from = &end{client: s.to.client, namespace: s.to.namespace, context: s.to.context, sends: s.to.receives, receives: s.to.sends}
		return s.from.readClaim(ctx)
	}
	if !needSource {
		return nil
	}
	if s.from, err = s.connectSender(); err == nil {
		err = s.from.findSyncs(ctx)
	}
	switch {
	case err != nil:
		return fmt.Errorf("the sender's side: %w", err)
	case s.from.claim != nil && s.to.claim != nil && s.from.claim.UID == s.to.claim.UID, isLocal(cmp.Or(s.from.sends, s.from.receives)):
		return fmt.Errorf("the other side of Sync %s is not in %s; say where both are with --sender-context and --receiver-context, or with --sender-namespace and --receiver-namespace",
			s.to.name, s.from.place())
	}
	return nil
}

func (s *switchover) isLocal() bool { return isLocal(cmp.Or(s.to.receives, s.to.sends)) }

func (s *switchover) swap() { s.from, s.to = s.to, s.from }

// followTurns makes the direction that which was started last.
func (s *switchover) followTurns() {
	if s.from.receives != nil && (s.to.receives == nil || s.from.turn() > s.to.turn()) {
		s.swap()
	}
}

// findDirection is for a promotion. Between two places it goes by the flags alone, as they name the side that takes over.
func (s *switchover) findDirection(ctx context.Context, needSource bool) error {
	if err := s.findEnds(ctx, needSource); err != nil {
		return err
	}
	if s.isLocal() {
		s.followTurns()
	}
	switch {
	case s.to.receives == nil:
		return fmt.Errorf("the Sync %s in %s sends, and has no copy to promote; name the side that receives with --receiver-context or --receiver-namespace", s.to.name, s.to.place())
	case needSource && s.from.sends == nil:
		return fmt.Errorf("the Sync %s in %s does not send; check --sender-context and --sender-namespace", s.from.name, s.from.place())
	case needSource && s.from.claim == nil:
		return fmt.Errorf("%w; to take the copy as it is, use --force", s.from.needClaim())
	}
	return s.to.needClaim()
}

// annotations are changes to a claim's. Nil removes one.
type annotations map[string]*string

// change writes what decide makes of the claim, unless that has changed since: it then decides again.
func (e *end) change(ctx context.Context, decide func() (annotations, error)) error {
	for uid := e.claim.UID; ; {
		changes, err := decide()
		if err != nil {
			return err
		}
		patch, err := metadataPatch(e.claim.ResourceVersion, changes)
		if err != nil {
			return err
		}
		patched, err := cluster.Patch(ctx, e.client, e.claim, patch)
		if err == nil {
			e.claim = patched
		}
		if !apierrors.IsConflict(err) {
			return err
		}
		if err := e.readClaim(ctx); err != nil {
			return err
		}
		if e.claim == nil || e.claim.UID != uid {
			return errors.New(e.String() + " has been deleted")
		}
	}
}

func metadataPatch(resourceVersion string, changes annotations) ([]byte, error) {
	type metadata struct {
		ResourceVersion string      `json:"resourceVersion"`
		Annotations     annotations `json:"annotations"`
	}
	return json.Marshal(map[string]metadata{"metadata": {resourceVersion, changes}})
}

// onStandby is the value that puts the claim on standby for one of its Syncs.
func (e *end) onStandby(sync *v1alpha1.Sync, request string, force bool) *string {
	return new(claimmark.Standby{ClaimUID: e.claim.UID, Sync: sync.Name, Request: request, Force: force}.Encode())
}

func turnOf(number int) *string { return new(claimmark.Turn{Number: number}.Encode()) }

// setStandby takes nil for none.
func (e *end) setStandby(ctx context.Context, value *string) error {
	return e.change(ctx, func() (annotations, error) { return annotations{claimmark.StandbyKey: value}, nil })
}

// suspend passes over a Sync that is nil.
func (e *end) suspend(ctx context.Context, sync *v1alpha1.Sync) error {
	if sync == nil || sync.Spec.Suspend {
		return nil
	}
	_, err := cluster.Patch(ctx, e.client, sync, []byte(`{"spec":{"suspend":true}}`))
	return err
}
