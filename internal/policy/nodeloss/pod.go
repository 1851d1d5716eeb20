package nodeloss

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
	"kubestow.io/kubestow/internal/protocol/failoverapi"
)

// A Ruling is a decision on a pod, and what it rests on. It is zero for a pod that is none of our business.
type Ruling struct {
	Decision
	Result fencing.Result
	// Past is the streak of the pod's workload, if the pod could be failed over.
	Past failoverapi.Streak
}

// JudgePod decides on a pod of the lost node.
func (l Loss) JudgePod(pod *corev1.Pod) (r Ruling, err error) {
	// One that stopped just before the loss still waits for kubelet to remove it, and a StatefulSet waits for that.
	if fencing.HasEnded(pod) && (pod.DeletionTimestamp == nil || IsForced(pod)) {
		return r, nil
	}
	governing, err := l.Governing(pod.Namespace)
	if err != nil {
		return r, err
	}
	if _, wasSelected := pod.Annotations[v1alpha1.AnnotationFencing]; wasSelected && governing.Lost() != "" {
		r.Decision = Decide(ReasonNoProfile, "node %s is %s, but the pod is left alone, as the Profile %s does not exist; create it", l.Name, l.Condition(), governing.Lost())
	}
	settings := governing.Fencing()
	selected := fencing.Selects(settings, pod)
	if settings == nil || !selected && !fencing.WasHeld(pod) {
		return r, nil
	}
	if r.Result, err = fencing.Classify(pod, settings, l.Storage); err != nil || !selected && !fencing.NeedsEviction(pod, r.Result) {
		return r, err
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && r.Result.Action == fencing.FailOver {
		if r.Past, err = l.Streak(owner.UID); err != nil {
			return r, err
		}
	}
	r.Decision = l.judge(pod, settings, r.Result, r.Past)
	return r, nil
}

// judge decides on a pod that is selected, or needs eviction.
func (l Loss) judge(pod *corev1.Pod, settings *v1alpha1.Fencing, result fencing.Result, past failoverapi.Streak) Decision {
	lost, blamed := "node "+l.Name+" is "+l.Condition(), fencing.Describe(result.Blamed())
	switch {
	case l.Silent && result.Verdict != v1alpha1.VerdictSafe:
		// Only fencing makes it safe to be quicker than Kubernetes.
		return Decision{}
	case fencing.NeedsEviction(pod, result):
		return l.evict(pod, settings)
	case result.Action == fencing.LeaveToKubernetes:
		return Decide(ReasonLeftToKubernetes, "%s; the pod has no volume to fence, so Kubernetes evicts it when its tolerations say", lost)
	case result.Action == fencing.LeaveAlone:
		return Decide(ReasonPinned, "%s, and the pod cannot run elsewhere because of %.500s; bring the node back", lost, blamed)
	case result.Action == fencing.Hold && l.State == fencing.NodeOutOfService:
		return Decide(ReasonLeftToKubernetes, "node %s is out of service, so Kubernetes removes the pod unless it tolerates that taint, and its volumes are free", l.Name)
	case result.Action == fencing.Hold && !fencing.HasHold(pod):
		return Decide(ReasonNotHeld, "%s and may still write %.400s, but the pod has no hold, so Kubernetes will evict it. Its replacement waits if it has the gate; %s",
			lost, blamed, fencing.OutOfServiceAdvice(l.Name))
	case result.Action == fencing.Hold:
		return Decide(ReasonHeld, "%s and may still write %.400s, so this %s pod is held; %s", lost, blamed, result.Verdict, fencing.OutOfServiceAdvice(l.Name))
	}
	if why := fencing.Immovable(pod); why != "" {
		return Decide(ReasonNotMovable, "%s, but the pod is left alone: %s", lost, why)
	}
	if d, waits := l.wait(settings); waits {
		return d
	}
	pause := l.Limits.Backoff.Delay(past.Count)
	if due := past.Last.Add(pause); isRepeat(past, pod) && l.Now.Before(due) {
		owner := metav1.GetControllerOfNoCopy(pod)
		return Decide(ReasonBackingOff, "%s, but this is failover %d in a row of %s %s, which waits for %s after the last, until %s; look for what takes its nodes down",
			lost, past.Count+1, owner.Kind, owner.Name, pause, due.UTC().Format(time.RFC3339)).lasting(due.Sub(l.Now))
	}
	why := fmt.Sprintf("node %s has been %s for %s or more, and the pod is %s; its fenced volumes are %.400s", l.Name, l.Condition(),
		settings.FailoverAfter.Duration, result.Verdict, fencing.Describe(result.Of(fencing.Fenced)))
	if result.Verdict == v1alpha1.VerdictMixed {
		why += fmt.Sprintf("; evictMixedVolumeTypes accepts a second writer of %.200s", blamed)
	}
	if l.Limits.DryRun {
		return Decide(ReasonDryRun, "without failover.dryRun the pod would be deleted: %s", why)
	}
	return Decide(ReasonFailedOver, "deleted the pod: %s", why)
}

// evict decides on a pod whose hold has turned out to be needless.
func (l Loss) evict(pod *corev1.Pod, settings *v1alpha1.Fencing) Decision {
	if pod.DeletionTimestamp != nil {
		return Decision{}
	}
	if d, waits := l.wait(settings); waits {
		return d
	}
	why := fmt.Sprintf("node %s has been unreachable for %s or more, and the pod is Stateless, but has a hold from its creation that keeps Kubernetes from evicting it",
		l.Name, settings.FailoverAfter.Duration)
	if l.Limits.DryRun {
		return Decide(ReasonDryRun, "without failover.dryRun the pod would be evicted: %s", why)
	}
	return Decide(ReasonEvicted, "evicted the pod: %s", why)
}

// RateLimited is the decision on a pod that may be deleted once the limiter has a whole token.
func (l Loss) RateLimited(tokens float64) Decision {
	wait := time.Duration((1-tokens)*float64(time.Minute)/float64(l.Limits.PodsPerMinute)) + time.Millisecond
	return Decide(ReasonRateLimited, "node %s is %s; the pod waits for its turn, as failover.podsPerMinute is %d", l.Name, l.Condition(), l.Limits.PodsPerMinute).lasting(wait)
}

// IsForced reports a pod that only its finalizers keep.
func IsForced(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && ptr.Deref(pod.DeletionGracePeriodSeconds, 1) == 0
}

// AwaitFinalizers is the decision on such a pod.
func AwaitFinalizers(pod *corev1.Pod) Decision {
	return Decide(ReasonFinalizers, "the pod is deleted, but its volumes stay attached to node %s until its finalizers are removed: %.400s",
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

// MoversOf returns the movers that go with a pod. One on a claim that the pod only
// reads or shares stays, as nothing has been said to stop its writes.
func MoversOf(pods []corev1.Pod, pod *corev1.Pod, result fencing.Result) []*corev1.Pod {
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
