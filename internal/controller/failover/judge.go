package failover

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// A decision is what to do, or why not.
type decision struct {
	reason  reason
	message string
	// wait is how long it holds if nothing else changes, or zero.
	wait time.Duration
}

func decide(r reason, format string, args ...any) decision {
	return decision{reason: r, message: fmt.Sprintf(format, args...)}
}

// acts reports a decision to delete the pod.
func (d decision) acts() bool { return d.reason == reasonFailedOver || d.reason == reasonEvicted }

func (d decision) until(due, now time.Time) decision {
	d.wait = due.Sub(now)
	return d
}

// A loss is an unreachable node at one moment. Its methods do no I/O.
type loss struct {
	standing
	options *Options
	now     time.Time
}

// judge decides on a pod that is selected, or needs eviction.
func (l loss) judge(pod *corev1.Pod, settings *v1alpha1.Fencing, result fencing.Result, past streak) decision {
	lost, blamed := "node "+l.name+" is unreachable", fencing.Describe(result.Blamed())
	switch {
	case fencing.NeedsEviction(pod, result):
		return l.evict(pod, settings)
	case result.Action == fencing.LeaveToKubernetes:
		return decide(reasonLeftToKubernetes, "%s; the pod has no volume to fence, so Kubernetes evicts it when its tolerations say", lost)
	case result.Action == fencing.LeaveAlone:
		return decide(reasonPinned, "%s, and the pod cannot run elsewhere because of %.500s; bring the node back", lost, blamed)
	case result.Action == fencing.Hold && l.state == fencing.NodeOutOfService:
		return decide(reasonLeftToKubernetes, "node %s is out of service, so Kubernetes removes the pod unless it tolerates that taint, and its volumes are free", l.name)
	case result.Action == fencing.Hold && !fencing.HasHold(pod):
		return decide(reasonNotHeld, "%s and may still write %.400s, but the pod has no hold, so Kubernetes will evict it. Its replacement waits if it has the gate; %s",
			lost, blamed, fencing.OutOfServiceAdvice(l.name))
	case result.Action == fencing.Hold:
		return decide(reasonHeld, "%s and may still write %.400s, so this %s pod is held; %s", lost, blamed, result.Verdict, fencing.OutOfServiceAdvice(l.name))
	}
	if why := fencing.Immovable(pod); why != "" {
		return decide(reasonNotMovable, "%s, but the pod is left alone: %s", lost, why)
	}
	if d, waits := l.patience(settings); waits {
		return d
	}
	pause := l.options.backoff.Delay(past.Count)
	if due := past.Last.Add(pause); past.replacedBy(pod) && l.now.Before(due) {
		owner := metav1.GetControllerOfNoCopy(pod)
		return decide(reasonBackingOff, "%s, but this is failover %d in a row of %s %s, which waits for %s after the last, until %s; look for what takes its nodes down",
			lost, past.Count+1, owner.Kind, owner.Name, pause, due.UTC().Format(time.RFC3339)).until(due, l.now)
	}
	why := fmt.Sprintf("node %s has been unreachable for %s or more, and the pod is %s; its fenced volumes are %.400s", l.name,
		settings.FailoverAfter.Duration, result.Verdict, fencing.Describe(result.Of(fencing.Fenced)))
	if result.Verdict == v1alpha1.VerdictMixed {
		why += fmt.Sprintf("; evictMixedVolumeTypes accepts a second writer of %.200s", blamed)
	}
	if l.options.dryRun {
		return decide(reasonDryRun, "without failover.dryRun the pod would be deleted: %s", why)
	}
	return decide(reasonFailedOver, "deleted the pod: %s", why)
}

// evict decides on a pod whose hold has turned out to be needless.
func (l loss) evict(pod *corev1.Pod, settings *v1alpha1.Fencing) decision {
	if pod.DeletionTimestamp != nil {
		return decision{}
	}
	if d, waits := l.patience(settings); waits {
		return d
	}
	why := fmt.Sprintf("node %s has been unreachable for %s or more, and the pod is Stateless, but has a hold from its creation that keeps Kubernetes from evicting it",
		l.name, settings.FailoverAfter.Duration)
	if l.options.dryRun {
		return decide(reasonDryRun, "without failover.dryRun the pod would be evicted: %s", why)
	}
	return decide(reasonEvicted, "evicted the pod: %s", why)
}

// patience is the wait that comes before anything on the node is deleted.
func (l loss) patience(settings *v1alpha1.Fencing) (d decision, waits bool) {
	if l.braked() {
		return l.brake(), true
	}
	after := settings.FailoverAfter.Duration
	fresh := max(after, l.options.settleTime)
	due, settled := l.since.Add(after), l.calm.Add(fresh)
	if settled.After(due) && l.now.Before(settled) {
		return decide(reasonSettling, "node %s is unreachable, but the manager has just started, lost the API server or seen too many nodes lost; failover follows after %s of calm",
			l.name, fresh).until(settled, l.now), true
	}
	return decide(reasonPending, "node %s is unreachable; failover follows unless it returns within %s", l.name, after).until(due, l.now), l.now.Before(due)
}

func (l loss) brake() decision {
	return decide(reasonBraked, "%d of %d nodes are unreachable, and failover.maxLostNodes allows %d, so nothing is failed over; check the network and the control plane, "+
		"and give nodes that are really off the taint %s", l.lost, l.total, l.allowed, corev1.TaintNodeOutOfService)
}

// isForced reports a pod that only its finalizers keep.
func isForced(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && ptr.Deref(pod.DeletionGracePeriodSeconds, 1) == 0
}

func awaitFinalizers(pod *corev1.Pod) decision {
	return decide(reasonFinalizers, "the pod is deleted, but its volumes stay attached to node %s until its finalizers are removed: %.400s",
		pod.Spec.NodeName, strings.Join(pod.Finalizers, ", "))
}

// usersOf returns those of a node's pods that need a claim attached. Readers need it too.
func usersOf(pods []corev1.Pod, namespace, claim string) []*corev1.Pod {
	var users []*corev1.Pod
	for i := range pods {
		if pod := &pods[i]; pod.Namespace == namespace && !fencing.HasEnded(pod) && slices.Contains(claims.OfPod(pod), claim) {
			users = append(users, pod)
		}
	}
	return users
}

// moversOf returns the movers that go with a pod. One on a claim that the pod only
// reads or shares stays, as nothing has been said to stop its writes.
func moversOf(pods []corev1.Pod, pod *corev1.Pod, result fencing.Result) []*corev1.Pod {
	var movers []*corev1.Pod
	for _, volume := range result.Volumes {
		if volume.Claim == "" || volume.Class == fencing.Harmless {
			continue
		}
		for _, user := range usersOf(pods, pod.Namespace, volume.Claim) {
			// Of another claim that a mover has, nothing says that it is fenced.
			if fencing.IsMover(user) && len(fencing.Identities(user)) == 1 && !slices.Contains(movers, user) {
				movers = append(movers, user)
			}
		}
	}
	return movers
}
