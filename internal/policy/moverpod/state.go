package moverpod

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubestow.io/kubestow/internal/protocol/attempts"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// Phase is how far a mover pod has come.
type Phase int

// The phases. A pod may still write in all but the last two, even if it is being deleted.
const (
	// Starting has no known obstacle. If it lasts, the pod's events may name one: see StuckByEvents.
	Starting Phase = iota
	// Stuck goes on by itself once its cause is fixed.
	Stuck
	Running
	Succeeded
	Failed
)

// The causes that are not the mover's own.
const (
	ReasonOOMKilled     = "OOMKilled"
	ReasonEvicted       = "Evicted"
	ReasonPodFailed     = "PodFailed"
	ReasonPodRefused    = "PodRefused"
	ReasonUnschedulable = "Unschedulable"
	ReasonImagePull     = "ImagePullFailed"
	ReasonSecretMissing = "SecretNotFound"
	ReasonMountFailed   = "MountFailed"
	ReasonCannotStart   = "CannotStart"
	ReasonNodeLost      = "NodeLost"
	// ReasonSnapshotFailed is for a Sync's pass that could not read a snapshot of its source.
	ReasonSnapshotFailed = "SnapshotFailed"
	// ReasonCopyDamaged is an agent's verdict on what a Dataset's mover wrote.
	ReasonCopyDamaged = "CopyDamaged"
)

// State is what a pod's status says.
type State struct {
	Phase Phase
	// Cause is set for Stuck and Failed. Its reason is one of a fixed set, and
	// its message has no query string.
	Cause attempts.Failure
	// Result is set for Succeeded, and for a mover that reported its own failure.
	Result moverapi.Result
	// SyncResult is the same, as a sender or a receiver means it.
	SyncResult moverapi.SyncResult
	// Started and Finished are set once the mover has ended, by the node's clock.
	Started, Finished time.Time
}

// Ended reports whether the mover is known to have stopped.
func (s State) Ended() bool { return s.Phase == Succeeded || s.Phase == Failed }

// Ran is how long a mover that has ended ran, or zero if that is not known.
func (s State) Ran() time.Duration {
	if s.Started.IsZero() {
		return 0
	}
	return s.Finished.Sub(s.Started)
}

func because(phase Phase, reason, format string, args ...any) State {
	return State{Phase: phase, Cause: attempts.Failure{Reason: reason, Message: Redact(fmt.Sprintf(format, args...))}}
}

// StateOf goes by the mover's container, as an injected sidecar may keep the pod running.
func StateOf(pod *corev1.Pod) State {
	var mover corev1.ContainerState
	if i := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == ContainerName }); i >= 0 {
		mover = pod.Status.ContainerStatuses[i].State
	}
	if mover.Terminated != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		state := ended(pod, mover.Terminated)
		if end := mover.Terminated; end != nil {
			// The cause has already explained a missing result.
			state.SyncResult, _ = moverapi.ParseSyncResult(end.Message)
			state.Started, state.Finished = end.StartedAt.Time, end.FinishedAt.Time
		}
		return state
	}
	// Only the node controller takes readiness from a pod whose containers have it.
	ready, containers := condition(pod, corev1.PodReady), condition(pod, corev1.ContainersReady)
	if ready.Status == corev1.ConditionFalse && containers.Status == corev1.ConditionTrue && len(pod.Spec.ReadinessGates) == 0 {
		return because(Stuck, ReasonNodeLost, "node %s is not ready, and pod %s may still be writing there; if the node is off for good, delete it or taint it %s",
			pod.Spec.NodeName, pod.Name, corev1.TaintNodeOutOfService)
	}
	if mover.Running != nil {
		return State{Phase: Running}
	}
	if scheduled := condition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return because(Stuck, ReasonUnschedulable, "pod %s has no node: %s", pod.Name, scheduled.Message)
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{}); {
		case strings.Contains(waiting.Reason, "Image"):
			return because(Stuck, ReasonImagePull, "pod %s cannot get the image %s; a private registry needs a pull secret in this namespace: %s", pod.Name, status.Image, waiting.Message)
		case waiting.Message != "":
			return obstacle(pod, ReasonCannotStart, waiting.Message)
		}
	}
	return State{Phase: Starting}
}

var moverReasons = []moverapi.Reason{
	moverapi.ReasonInvalidSpec, moverapi.ReasonNotFound, moverapi.ReasonUnauthorized, moverapi.ReasonNetwork,
	moverapi.ReasonChecksumMismatch, moverapi.ReasonVersionRejected, moverapi.ReasonContentChanged, moverapi.ReasonSourceUnstable,
	moverapi.ReasonNoSpace, moverapi.ReasonTooLarge, moverapi.ReasonTargetNotEmpty, moverapi.ReasonTargetUnwritable, moverapi.ReasonTargetBusy,
	moverapi.ReasonBadArchive, moverapi.ReasonBadKey, moverapi.ReasonInterrupted, moverapi.ReasonInternal,
}

var syncReasons = []moverapi.Reason{
	moverapi.ReasonSourceUnreadable, moverapi.ReasonRsyncUnusable, moverapi.ReasonIncompatiblePeer, moverapi.ReasonTransferFailed,
	moverapi.ReasonOwnersNotKept, moverapi.ReasonBadState, moverapi.ReasonTooManyDeletions, moverapi.ReasonSourceEmpty, moverapi.ReasonSourceSwapped,
	moverapi.ReasonPeerTooOld, moverapi.ReasonTargetTooSmall, moverapi.ReasonVolumeModeMismatch,
}

// KnownReason returns reason if it is one that this package gives, and else
// ReasonPodFailed. Reasons become labels of metrics, and tenants can write them.
func KnownReason(reason string) string {
	if slices.Contains(moverReasons, moverapi.Reason(reason)) || slices.Contains(syncReasons, moverapi.Reason(reason)) || slices.Contains([]string{
		ReasonOOMKilled, ReasonEvicted, ReasonPodRefused, ReasonUnschedulable, ReasonImagePull,
		ReasonSecretMissing, ReasonMountFailed, ReasonCannotStart, ReasonNodeLost, ReasonSnapshotFailed, ReasonCopyDamaged,
	}, reason) {
		return reason
	}
	return ReasonPodFailed
}

func ended(pod *corev1.Pod, end *corev1.ContainerStateTerminated) State {
	exit := cmp.Or(end, &corev1.ContainerStateTerminated{})
	result, err := moverapi.ParseResult(exit.Message)
	disruption := condition(pod, corev1.DisruptionTarget)
	switch {
	case err == nil && result.Succeeded:
		// The result is written last, so it stands even if a kill followed.
		return State{Phase: Succeeded, Result: result}
	case err == nil && slices.Contains(syncReasons, result.Reason):
		// An eviction that follows must not hide a guard that has tripped.
		return because(Failed, string(result.Reason), "%s", result.Message)
	case exit.Reason == "OOMKilled":
		return because(Failed, ReasonOOMKilled, "the mover ran out of memory; raise spec.pod.resources.limits.memory")
	case pod.Status.Reason == "Evicted":
		return because(Failed, ReasonEvicted, "node %s evicted the pod: %s", pod.Spec.NodeName, pod.Status.Message)
	case disruption.Status == corev1.ConditionTrue && (err != nil || result.Reason == moverapi.ReasonInterrupted):
		return because(Failed, ReasonEvicted, "the pod was stopped (%s): %s", disruption.Reason, disruption.Message)
	case err == nil:
		state := because(Failed, KnownReason(string(result.Reason)), "%s", result.Message)
		state.Cause.SourceVersion, state.Cause.ObservedDigest = result.SourceVersion, result.ObservedDigest
		state.Cause.Paused, state.Result = time.Duration(result.PausedSeconds)*time.Second, result
		return state
	case end == nil:
		return because(Failed, ReasonPodFailed, "the pod ended before its mover did: %s", cmp.Or(strings.TrimSpace(pod.Status.Reason+" "+pod.Status.Message), "no reason was given"))
	}
	return because(Failed, ReasonPodFailed, "the mover ended with status %d and no result: %s", exit.ExitCode, strings.TrimSpace(exit.Reason+" "+exit.Message))
}

// StuckByEvents explains a pod that stays Starting. Kubelet tells of a missing
// Secret or a failed mount only in events.
func StuckByEvents(pod *corev1.Pod, events []corev1.Event) State {
	state, newest := State{Phase: Starting}, time.Time{}
	for i := range events {
		e := &events[i]
		reason, known := map[string]string{
			"FailedMount": ReasonMountFailed, "FailedAttachVolume": ReasonMountFailed, "FailedMapVolume": ReasonMountFailed,
			"FailedCreatePodSandBox": ReasonCannotStart,
		}[e.Reason]
		if at := cmp.Or(e.LastTimestamp.Time, e.EventTime.Time); known && e.InvolvedObject.UID == pod.UID && !at.Before(newest) {
			state, newest = obstacle(pod, reason, e.Message), at
		}
	}
	return state
}

var missingSecret = regexp.MustCompile(`secrets? "([^"]+)" not found`)

func obstacle(pod *corev1.Pod, reason, message string) State {
	if m := missingSecret.FindStringSubmatch(message); m != nil {
		return because(Stuck, ReasonSecretMissing, "Secret %s does not exist; pod %s starts once it does", m[1], pod.Name)
	}
	return because(Stuck, reason, "pod %s cannot start: %s", pod.Name, message)
}

// Refusal reports whether an error from creating a pod is admission's verdict on
// it, as from Pod Security or a quota, and not a passing fault.
func Refusal(err error) (attempts.Failure, bool) {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) {
		return attempts.Failure{}, false
	}
	return because(Failed, ReasonPodRefused, "%v", status).Cause, true
}

var (
	queryText = regexp.MustCompile(`\?[^\s"]+`)
	userText  = regexp.MustCompile(`://[^/\s"]*@`)
)

// Redact drops the query and the user from every URL in a text. Others, such as
// an admission webhook, may quote the mover's arguments.
func Redact(text string) string {
	return userText.ReplaceAllString(queryText.ReplaceAllString(text, "?[redacted]"), "://")
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}
