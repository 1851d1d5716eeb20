package switchover

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/sides"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

// A reversal gives the old source the next turn as the target, in one write, and then brings the Syncs into line.
type reversal struct {
	*switchover
	overwrite bool
	address   string
}

func (r reversal) run(ctx context.Context) error {
	if _, _, err := net.SplitHostPort(r.address); r.address != "" && err != nil {
		return fmt.Errorf("--address %q must be a host and a port, such as sync.example:9181", r.address)
	}
	if err := r.findEnds(ctx, true); err != nil {
		return err
	}
	if err := errors.Join(r.from.needClaim(), r.to.needClaim()); err != nil {
		return err
	}
	if r.followTurns(); r.to.receives == nil {
		return errors.New("neither side receives; check the contexts and namespaces")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	f := r.newFollower()
	switch mark, promoted := r.to.promotion(); {
	case r.to.inUse() && !mark.Finishing:
		r.swap()
		if err := r.turnAround(ctx, f); err != nil {
			return err
		}
	case promoted || r.to.turn() <= r.from.turn() || !r.from.inUse():
		return fmt.Errorf("%s has not been promoted, or its promotion has not ended; run kubectl stow promote first", r.to)
	}
	r.say("Copying %s back to %s.", r.from, r.to)
	if err := errors.Join(r.to.suspend(ctx, r.to.sends), r.from.suspend(ctx, r.from.receives)); err != nil {
		return err
	}
	if err := r.startSyncs(ctx, f); err != nil {
		return err
	}
	syncs := f.watch(ctx, r.from, &v1alpha1.Sync{}, nil)
	err := f.await(ctx, func() (bool, error) {
		sync := find[v1alpha1.Sync](syncs, r.from.sends.Name)
		f.report(sync)
		ready := readyOf(sync)
		return ready != nil && ready.Status == metav1.ConditionTrue, tripped(sync)
	})
	if err == nil {
		r.say("Sync %s has made a pass. To move the application back, run kubectl stow promote again%s.", r.from.sends.Name, r.swapHint())
	}
	return err
}

func (r reversal) swapHint() string {
	if r.isLocal() {
		return ""
	}
	return ", with " + r.to.place() + " as the receiver's"
}

// turnAround lets the old source be overwritten.
func (r reversal) turnAround(ctx context.Context, f *follower) error {
	if r.to.sends == nil {
		return fmt.Errorf("no Sync in %s sent to %s; check the contexts and namespaces", r.to.place(), r.from)
	}
	if !r.overwrite {
		if err := r.checkUnchanged(ctx); err != nil {
			return err
		}
	}
	if r.to.receives == nil {
		// Its Sync must be known to be possible before the claim is given up.
		if other, err := cluster.Get[v1alpha1.Sync](ctx, r.to.client, r.to.namespace, reverseName(r.to.sends.Name)); err != nil || other != nil {
			return cmp.Or(err, fmt.Errorf("the Sync %s in %s has the name of the way back, and other claims; rename or delete it", reverseName(r.to.sends.Name), r.to.place()))
		}
	}
	if _, err := f.awaitNoWriters(ctx, r.to, f.watchWriters(ctx, r.to), func() error { return nil }); err != nil {
		return err
	}
	return r.to.change(ctx, func() (annotations, error) {
		receiving := cmp.Or(r.to.receives, &v1alpha1.Sync{ObjectMeta: metav1.ObjectMeta{Name: reverseName(r.to.sends.Name)}})
		return annotations{
			claimmark.PromotionKey: nil, claimmark.StandbyKey: r.to.onStandby(receiving, "", false),
			claimmark.TurnKey: turnOf(max(r.from.turn(), r.to.turn()) + 1),
		}, nil
	})
}

// checkUnchanged fails unless the old source is known to be as the last pass read it.
func (r reversal) checkUnchanged(ctx context.Context) error {
	writing, _, err := r.to.listWriters(ctx)
	mark, _ := r.from.promotion()
	why := r.to.whyUnvouched(mark)
	switch {
	case err != nil:
		return err
	case why != "":
	case len(writing) > 0:
		why = "pod " + output.SomeOf(writing) + " writes it"
	case r.to.lacksLock(ctx):
		why = "its namespace lacks the label " + v1alpha1.LabelProfile + ", so nothing has kept pods from it"
	default:
		return nil
	}
	return fmt.Errorf("%s may have changes that never reached the copy, as %s; save them, and then give --overwrite", r.to, why)
}

// startSyncs creates those of the way back that are missing, and resumes the others.
func (r reversal) startSyncs(ctx context.Context, f *follower) (err error) {
	if (r.to.receives == nil || r.from.sends == nil) && (r.to.sends == nil || r.from.receives == nil) {
		return errors.New("the Syncs that were promoted are gone, so those of the way back cannot be made from them")
	}
	if r.isLocal() {
		r.from.sends, err = r.start(ctx, r.from, r.from.sends, "", r.localSync)
		return err
	}
	if r.to.receives == nil {
		if err := r.makePair(ctx); err != nil {
			return err
		}
	}
	if r.to.receives, err = r.start(ctx, r.to, r.to.receives, "", r.receivingSync); err != nil {
		return err
	}
	address := r.address
	if address == "" && r.from.sends == nil {
		if address, err = r.awaitAddress(ctx, f); err != nil {
			return err
		}
	}
	r.from.sends, err = r.start(ctx, r.from, r.from.sends, address, func() *v1alpha1.Sync { return r.sendingSync(address) })
	return err
}

// start creates a Sync that is nil. Any other it resumes, with the address if there is one.
func (r reversal) start(ctx context.Context, e *end, sync *v1alpha1.Sync, address string, build func() *v1alpha1.Sync) (*v1alpha1.Sync, error) {
	if sync == nil {
		sync = build()
		r.renewToken(sync)
		if err := e.client.Create(ctx, sync); err != nil {
			return nil, err
		}
		r.say("Created Sync %s in %s.", sync.Name, e.place())
		return sync, nil
	}
	resumed := sync.DeepCopy()
	resumed.Spec.Suspend = false
	r.renewToken(resumed)
	if address != "" {
		resumed.Spec.Target.Remote.Address = address
	}
	before, beforeErr := json.Marshal(sync)
	after, afterErr := json.Marshal(resumed)
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return nil, err
	}
	return cluster.Patch(ctx, e.client, sync, patch)
}

// renewToken gives a manual trigger one pass for each turn.
func (r reversal) renewToken(sync *v1alpha1.Sync) {
	if sync.Spec.Trigger.Manual != "" {
		sync.Spec.Trigger.Manual = "reverse-" + strconv.Itoa(r.to.turn())
	}
}

// makePair replaces what an interrupted run has left, as no Sync uses that yet.
func (r reversal) makePair(ctx context.Context) error {
	pair, err := sides.NewPair(r.pairName(), nil, 0)
	if err != nil {
		return err
	}
	for side, e := range [2]*end{sides.Sender: r.from, sides.Receiver: r.to} {
		secret := pair.Secret(side, e.namespace)
		old, err := cluster.Get[corev1.Secret](ctx, e.client, e.namespace, secret.Name)
		switch {
		case err != nil || old == nil:
		case !sides.IsOurs(old):
			err = fmt.Errorf("the Secret %s in %s is in the way, and kubectl stow did not make it", secret.Name, e.place())
		default:
			err = e.client.Delete(ctx, old)
		}
		if err == nil {
			err = e.client.Create(ctx, secret)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r reversal) awaitAddress(ctx context.Context, f *follower) (address string, err error) {
	r.say("Waiting for the address of Sync %s in %s.", r.to.receives.Name, r.to.place())
	syncs := f.watch(ctx, r.to, &v1alpha1.Sync{}, nil)
	err = f.await(ctx, func() (bool, error) {
		if sync := find[v1alpha1.Sync](syncs, r.to.receives.Name); sync != nil {
			f.report(sync)
			address = sync.Status.Address
		}
		return address != "", nil
	})
	if host, port, _ := net.SplitHostPort(address); err == nil && host == "" {
		err = fmt.Errorf("the new receiver has a NodePort; run the command again with --address NODE:%s, for a node of its cluster", port)
	}
	return address, err
}
