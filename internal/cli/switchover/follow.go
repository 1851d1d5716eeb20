package switchover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/policy/synclock"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// remindEvery is how often a wait with no news says that it goes on.
const remindEvery = 15 * time.Second

// A follower watches objects, so that a wait ends the moment that its cause does.
type follower struct {
	*switchover
	changed chan struct{}
	// troubles are failed lists, which are tried again, and refusal a watch that is forbidden.
	troubles, refusal chan error
	// said is the last that was printed about each Sync.
	said map[string]string
	// sent is what the movers of the last Sync that was reported have sent.
	sent int64
}

func (s *switchover) newFollower() *follower {
	return &follower{switchover: s, changed: make(chan struct{}, 1), troubles: make(chan error, 1), refusal: make(chan error, 1), said: map[string]string{}}
}

func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}

// A view has the objects of one kind in an end's namespace.
type view struct {
	cache.Store
	namespace string
	changed   chan struct{}
	listed    atomic.Bool
	// matches counts the versions of objects that matched. A new listing counts too, as it may have missed one.
	match   func(object any) bool
	matches atomic.Int64
}

func (v *view) note(object any, err error) error {
	if v.match != nil && v.match(object) {
		v.matches.Add(1)
	}
	offer(v.changed, struct{}{})
	return err
}

func (v *view) Add(object any) error    { return v.note(object, v.Store.Add(object)) }
func (v *view) Update(object any) error { return v.note(object, v.Store.Update(object)) }
func (v *view) Delete(object any) error { return v.note(nil, v.Store.Delete(object)) }

func (v *view) Replace(objects []any, version string) error {
	err := v.Store.Replace(objects, version)
	v.matches.Add(1)
	v.listed.Store(true)
	return v.note(nil, err)
}

// find returns nil for an object that the view does not have.
func find[T any](v *view, name string) *T {
	object, _, _ := v.GetByKey(v.namespace + "/" + name)
	found, _ := object.(*T)
	return found
}

// watch goes on until ctx ends. match may be nil.
func (f *follower) watch(ctx context.Context, e *end, example runtime.Object, match func(any) bool) *view {
	v := &view{Store: cache.NewStore(cache.MetaNamespaceKeyFunc), namespace: e.namespace, changed: f.changed, match: match}
	go func() {
		if err := e.client.Watch(ctx, example, e.namespace, "", v, func(err error) { offer(f.troubles, err) }); err != nil {
			offer(f.refusal, err)
		}
	}()
	return v
}

// await asks check after each change, until it is done or fails.
func (f *follower) await(ctx context.Context, check func() (done bool, err error)) error {
	began, remind := time.Now(), time.NewTicker(remindEvery)
	defer remind.Stop()
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-f.changed:
		case <-remind.C:
			progress := "  still waiting, after " + output.Age(time.Since(began))
			if f.sent > 0 {
				progress += "; the movers have sent " + podintent.FormatBytes(f.sent) + " since they started"
			}
			f.say("%s", progress)
		case err := <-f.troubles:
			if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
				return err
			}
			f.sayOnce("trouble", fmt.Sprintf("  %v; trying again", err))
		case err := <-f.refusal:
			return err
		case <-ctx.Done():
			if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
				return cause
			}
			return output.ErrInterrupted
		}
	}
}

func (f *follower) sayOnce(topic, text string) {
	if f.said[topic] != text {
		f.said[topic] = text
		f.say("%s", text)
	}
}

// readyOf is nil until the status is that of the spec.
func readyOf(sync *v1alpha1.Sync) *metav1.Condition {
	if sync == nil || sync.Status.ObservedGeneration != sync.Generation {
		return nil
	}
	return meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady)
}

// report prints what keeps a Sync from being Ready, whenever that changes.
func (f *follower) report(sync *v1alpha1.Sync) {
	if sync != nil {
		f.sent = sync.Status.BytesSent
	}
	// That a target is promoted is either the goal, or a status that is about to change.
	if ready := readyOf(sync); ready != nil && ready.Status != metav1.ConditionTrue && ready.Reason != "TargetPromoted" {
		f.sayOnce(string(sync.UID), fmt.Sprintf("  Sync %s: %s: %s", sync.Name, ready.Reason, ready.Message))
	}
}

// tripped is the error for a guard, for which no wait is of any use.
func tripped(sync *v1alpha1.Sync) error {
	if ready := readyOf(sync); ready != nil && moverapi.Reason(ready.Reason).IsGuard() {
		return fmt.Errorf("the guard %s has stopped Sync %s: %s", ready.Reason, sync.Name, ready.Message)
	}
	return nil
}

// watchWriters has a view count the pods that write an end's claim, also those that come and go between two looks.
func (f *follower) watchWriters(ctx context.Context, e *end) *view {
	claim := e.claimName()
	return f.watch(ctx, e, &corev1.Pod{}, func(object any) bool {
		pod, ok := object.(*corev1.Pod)
		return ok && synclock.Writes(pod, claim)
	})
}

func writersIn(pods *view) (names []string) {
	for _, object := range pods.List() {
		if pods.match(object) {
			names = append(names, object.(*corev1.Pod).Name)
		}
	}
	slices.Sort(names)
	return names
}

// awaitNoWriters returns the view's count from before the look that found none. It calls first before it says that it waits.
func (f *follower) awaitNoWriters(ctx context.Context, e *end, pods *view, first func() error) (matches int64, err error) {
	first = sync.OnceValue(first)
	delete(f.said, "writers")
	err = f.await(ctx, func() (bool, error) {
		listed := pods.listed.Load()
		matches = pods.matches.Load()
		names := writersIn(pods)
		if len(names) == 0 {
			return listed, nil
		}
		if err := first(); err != nil {
			return false, err
		}
		f.sayOnce("writers", fmt.Sprintf("Waiting for pod %s to stop writing %s. Stop the application there.", output.SomeOf(names), e))
		return false, nil
	})
	return matches, err
}

// listWriters asks the API server for the pods that write the claim, and for those that wait at its lock.
func (e *end) listWriters(ctx context.Context) (writing, gated []string, err error) {
	err = cluster.Each(ctx, e.client, e.namespace, cluster.Where(cluster.LivePods), func(pod *corev1.Pod) {
		switch claim := e.claimName(); {
		case synclock.Writes(pod, claim):
			writing = append(writing, pod.Name)
		case slices.Contains(synclock.Guarded(pod), claim):
			gated = append(gated, pod.Name)
		}
	})
	return writing, gated, err
}
