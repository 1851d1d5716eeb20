package placeholder

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/scaleup"
)

const (
	// patience lets a preemption begin, or a report show freed space, before a node is asked for.
	patience = 5 * time.Second
	// recheck is for what no event tells of: a node's age, a report, a failed write.
	recheck        = 15 * time.Second
	leastPause     = 250 * time.Millisecond
	requestTimeout = 30 * time.Second
)

type controller struct {
	Options
	*reader
	namespace string
	poolOf    map[string]string
	waiters   *waiters
	// stored has the placeholders that exist, by name.
	stored sync.Map

	// Only passes use these.
	histories map[types.UID]scaleup.History
	setting   setting
}

func (c *controller) run(ctx context.Context) {
	if !watch.Fill(ctx, watch.Feed{Informer: c.Informers.Core().V1().Pods().Informer(), Handler: watch.Handler(c.setPod, c.deletePod)}) {
		return
	}
	for {
		began := time.Now()
		again, err := c.pass(ctx)
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot keep the placeholders up to date")
		}
		// Placing pods comes first, so passes take at most a fifth of the time.
		pause := min(max(4*time.Since(began), leastPause), recheck)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		select {
		case <-ctx.Done():
		case <-c.waiters.changed:
		case <-time.After(again - pause):
		}
	}
}

func (c *controller) isPlaceholder(pod *corev1.Pod) bool {
	return pod.Namespace == c.namespace && pod.Spec.SchedulerName == scaleup.SchedulerName
}

func (c *controller) setPod(_, pod *corev1.Pod) {
	if c.isPlaceholder(pod) {
		c.stored.Store(pod.Name, pod)
		c.waiters.wake()
		return
	}
	// A Dataset's pods may be any scheduler's, so no cycle of ours need tell of them.
	c.waiters.touch(pod, isMarked(pod) || c.Image != "" && isRefused(pod) && scaleup.ReadsDataset(c.volumesOf(pod, nil)))
}

func (c *controller) deletePod(pod *corev1.Pod, _ bool) {
	if c.isPlaceholder(pod) {
		c.stored.Delete(pod.Name)
		c.waiters.wake()
	}
	c.waiters.touch(pod, false)
}

func isRefused(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

// pass looks at every waiter, and returns how soon to do so again.
func (c *controller) pass(ctx context.Context) (again time.Duration, _ error) {
	var waits []scaleup.Wait
	var errs []error
	again = recheck
	for uid, w := range c.waiters.all() {
		pod, err := c.pods.Pods(w.name.Namespace).Get(w.name.Name)
		gone := err != nil || pod.UID != uid
		if gone || pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || c.Image == "" {
			delete(c.histories, uid)
			if gone || !isMarked(pod) {
				c.waiters.forget(uid)
			} else {
				errs = append(errs, c.mark(ctx, pod, scaleup.Answer{}, false))
			}
			continue
		}
		wait := scaleup.Wait{Pod: pod, Volumes: c.volumesOf(pod, c.poolOf), History: c.histories[uid]}
		reads := scaleup.ReadsDataset(wait.Volumes)
		switch left := patience - time.Since(w.since); {
		case reads && pod.Annotations[scaleup.DelayKey] == "":
			// This must not wait for anything to be read.
			errs = append(errs, c.mark(ctx, pod, scaleup.Answer{}, true))
		case reads:
			waits = append(waits, wait)
		case left > 0:
			again = min(again, left)
		case w.standing.Reason != "":
			errs = append(errs, c.mark(ctx, pod, w.standing, false))
		default:
			wait.Sighting = w.sighting
			waits = append(waits, wait)
		}
	}
	return again, errors.Join(append(errs, c.answer(ctx, waits))...)
}

func (c *controller) answer(ctx context.Context, waits []scaleup.Wait) (err error) {
	var cluster scaleup.Cluster
	if c.rest(); len(waits) > 0 {
		if cluster, err = c.cluster(ctx, c.waiters.wake); err != nil {
			// Nothing is known to be wanted, and a placeholder that is not must not stay.
			return errors.Join(err, c.deleteOthers(ctx, nil))
		}
	}
	var errs []error
	wanted := map[string]bool{}
	for i, answer := range scaleup.Plan(cluster, waits) {
		pod := waits[i].Pod
		c.histories[pod.UID] = answer.History
		if answer.Hopeless() {
			c.waiters.settle(pod.UID, waits[i].Sighting, answer)
		}
		if answer.Request != nil {
			if err := c.provide(ctx, answer.Request, wanted); err != nil {
				answer, errs = failed(err), append(errs, err)
			}
		}
		errs = append(errs, c.mark(ctx, pod, answer, scaleup.ReadsDataset(waits[i].Volumes)))
	}
	return errors.Join(append(errs, c.deleteOthers(ctx, wanted))...)
}
