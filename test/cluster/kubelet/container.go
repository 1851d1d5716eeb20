package kubelet

import (
	"os"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/test/cluster/process"
)

// MoverCommand is the command of the containers that really run.
const MoverCommand = "stow-mover"

const (
	maxMessageBytes = 4096
	// Restarts back off from firstBackoff to 16 times that: far sooner than kubelet's.
	firstBackoff = 500 * time.Millisecond
	maxDoublings = 4
)

func isMover(c corev1.Container) bool {
	return len(c.Command) > 0 && path.Base(c.Command[0]) == MoverCommand
}

type containerKind int

const (
	regular containerKind = iota
	initial
	sidecar
)

// container is one of a sandbox. Only a running mover has a process.
type container struct {
	spec    corev1.Container
	kind    containerKind
	policy  corev1.ContainerRestartPolicy
	status  corev1.ContainerStatus
	startAt time.Time

	process              *process.Process
	logPath, messagePath string
}

// newContainers lists a pod's containers in the order in which they start.
func newContainers(pod *corev1.Pod) (all []*container) {
	reason := "ContainerCreating"
	if len(pod.Spec.InitContainers) > 0 {
		reason = "PodInitializing"
	}
	for i, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		c := &container{
			spec: *spec.DeepCopy(), status: corev1.ContainerStatus{Name: spec.Name, Image: spec.Image},
			policy: ptr.Deref(spec.RestartPolicy, corev1.ContainerRestartPolicy(pod.Spec.RestartPolicy)),
		}
		switch {
		case i >= len(pod.Spec.InitContainers):
		case c.policy != corev1.ContainerRestartPolicyAlways:
			c.kind = initial
		case spec.RestartPolicy == nil:
			c.kind, c.policy = initial, corev1.ContainerRestartPolicyOnFailure
		default:
			c.kind = sidecar
		}
		c.wait(reason, "", 0)
		all = append(all, c)
	}
	return all
}

// workIsDone reports whether an init container has failed, or all regular ones have ended, for good.
func workIsDone(containers []*container) bool {
	for _, c := range containers {
		ended := c.status.State.Terminated != nil
		if c.kind == initial && ended && !c.succeeded() {
			return true
		}
		if c.kind == regular && !ended {
			return false
		}
	}
	return true
}

func (c *container) hasRun() bool {
	return c.status.State.Waiting == nil || c.status.LastTerminationState.Terminated != nil
}

func (c *container) succeeded() bool {
	return c.status.State.Terminated != nil && c.status.State.Terminated.ExitCode == 0
}

func (c *container) blocksLaterOnes() bool {
	return c.kind == initial && !c.succeeded() || c.kind == sidecar && !c.hasRun()
}

func (c *container) set(state corev1.ContainerState) {
	c.status.State, c.status.Started = state, ptr.To(state.Running != nil)
	if c.status.Ready = state.Running != nil; c.kind == initial {
		c.status.Ready = c.succeeded()
	}
}

func (c *container) wait(reason, message string, delay time.Duration) {
	c.set(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
	c.startAt = time.Now().Add(delay)
}

func (c *container) started() {
	if c.hasRun() {
		c.status.RestartCount++
	}
	c.set(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now()}})
}

// reap records the end of the process, if it has ended.
func (c *container) reap() {
	if c.process == nil {
		return
	}
	code, ended := c.process.ExitCode()
	if !ended {
		return
	}
	c.process = nil
	message, _ := os.ReadFile(c.messagePath) // No file is no message.
	if len(message) == 0 && code != 0 && c.spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		message = []byte(process.Tail(c.logPath))
	}
	// JSON would replace what is not UTF-8, and the stored status then never equal ours.
	c.exited(code, string([]rune(string(message[max(0, len(message)-maxMessageBytes):]))))
}

func (c *container) exited(code int, message string) {
	end := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: int32(code), Reason: "Completed", Message: message, StartedAt: c.status.State.Running.StartedAt, FinishedAt: now(),
	}}
	if code != 0 {
		end.Terminated.Reason = "Error"
	}
	if c.policy == corev1.ContainerRestartPolicyAlways || c.policy == corev1.ContainerRestartPolicyOnFailure && code != 0 {
		c.status.LastTerminationState = end
		c.wait("CrashLoopBackOff", "", firstBackoff<<min(c.status.RestartCount, maxDoublings))
	} else {
		c.set(end)
	}
}

// finish leaves the container terminated, whatever it was doing.
func (c *container) finish() {
	c.policy = corev1.ContainerRestartPolicyNever
	switch {
	case c.process != nil:
		c.process.Kill()
		c.reap()
	case c.status.State.Running != nil:
		c.exited(0, "")
	case c.status.State.Terminated != nil:
	case c.hasRun():
		c.set(c.status.LastTerminationState)
	default:
		c.set(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "ContainerStatusUnknown"}})
	}
}
