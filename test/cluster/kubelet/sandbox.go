package kubelet

import (
	"context"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/test/cluster/process"
)

const (
	// retryInterval spaces out whatever reads the API: mounts, their refreshes, and failed starts.
	retryInterval = time.Second
	// minimumGrace is what kubelet gives even a pod that was deleted by force.
	minimumGrace = 2 * time.Second
)

// sandbox is what a node has of a pod that has a mover.
type sandbox struct {
	kubelet *Kubelet
	key     client.ObjectKey
	uid     types.UID
	node    string
	dir     string
	created metav1.Time

	mu sync.Mutex
	// pod is the last that was seen.
	pod        *corev1.Pod
	containers []*container
	network    network
	volumes    volumes
	mounted    bool
	mountAt    time.Time
	warned     map[string]bool
	// killAt is set once the pod is being stopped.
	killAt   time.Time
	timedOut bool
	// over means that nothing runs, or will again.
	over bool
}

func newSandbox(k *Kubelet, pod *corev1.Pod) *sandbox {
	s := &sandbox{
		kubelet: k, key: client.ObjectKeyFromObject(pod), uid: pod.UID, node: pod.Spec.NodeName, created: now(),
		dir: k.opts.HostPath(pod.Spec.NodeName, path.Join(k.opts.Root, "pods", string(pod.UID))),
		pod: pod.DeepCopy(), containers: newContainers(pod), warned: map[string]bool{},
	}
	s.volumes = volumes{kubelet: k, dir: s.dir, paths: map[string]string{}, written: map[string]files{}}
	return s
}

// now has the precision of the API, so that a status compares equal once it is stored.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }

// sync starts and stops what is due, and sets the pod's status.
func (s *sandbox) sync(ctx context.Context, pod *corev1.Pod, deleted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pod = pod.DeepCopy()
	if limit := pod.Spec.ActiveDeadlineSeconds; limit != nil && !s.over && time.Since(s.created.Time) > seconds(*limit) {
		s.timedOut = true
	}
	for _, c := range s.containers {
		c.reap()
	}
	if !s.over && !deleted && !s.timedOut && !workIsDone(s.containers) {
		s.mount(ctx)
		s.startDue(ctx)
	}
	if !s.over && (deleted || s.timedOut || workIsDone(s.containers)) {
		s.stop(seconds(ptr.Deref(pod.DeletionGracePeriodSeconds, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0))))
	}
	s.report(pod)
}

func seconds(n int64) time.Duration { return time.Duration(n) * time.Second }

func (s *sandbox) mount(ctx context.Context) {
	if time.Now().Before(s.mountAt) {
		return
	}
	s.mountAt = time.Now().Add(retryInterval)
	if err := s.volumes.setUp(ctx, s.pod); err != nil {
		s.warn(ctx, "FailedMount", err.Error())
	} else if !s.mounted {
		s.mounted = true
		s.network.open(randomLoopback)
	}
}

// startDue starts containers in order, as far as init containers let it.
func (s *sandbox) startDue(ctx context.Context) {
	if !s.mounted {
		return
	}
	for _, c := range s.containers {
		if c.status.State.Waiting != nil && !time.Now().Before(c.startAt) {
			if reason, err := s.start(ctx, c); err != nil {
				c.wait(reason, err.Error(), retryInterval)
				s.warn(ctx, "Failed", "Error: "+err.Error())
			}
		}
		if c.blocksLaterOnes() {
			return
		}
	}
}

// stop sends SIGTERM, and SIGKILL on a call after the grace period.
func (s *sandbox) stop(grace time.Duration) {
	first := s.killAt.IsZero()
	if deadline := time.Now().Add(max(grace, minimumGrace)); first || deadline.Before(s.killAt) {
		s.killAt = deadline
	}
	for _, c := range s.containers {
		if c.process != nil && first {
			c.process.Terminate()
		} else if c.process != nil && time.Now().After(s.killAt) {
			c.process.Kill()
		}
		c.policy = corev1.ContainerRestartPolicyNever
		c.reap()
	}
	if !slices.ContainsFunc(s.containers, func(c *container) bool { return c.process != nil }) {
		s.release()
	}
}

// release kills what still runs, and frees the pod's address and its own directories.
func (s *sandbox) release() {
	if s.over {
		return
	}
	s.over = true
	reached := true
	for _, c := range s.containers {
		blocks := c.blocksLaterOnes()
		// Those behind an unfinished init container are left waiting.
		if reached {
			c.finish()
		}
		reached = reached && !blocks
	}
	s.network.ports.Release()
	_ = os.RemoveAll(s.dir) // What stays goes with the node's directory.
}

func (s *sandbox) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release()
}

// abandon stops a pod that is gone from the API, and reports whether that is done.
func (s *sandbox) abandon() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop(0)
	return s.over
}

func (s *sandbox) isOver() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.over
}

func (s *sandbox) processes() (running []*process.Process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.containers {
		if c.process != nil {
			if _, ended := c.process.ExitCode(); !ended {
				running = append(running, c.process)
			}
		}
	}
	return running
}

func (s *sandbox) report(pod *corev1.Pod) {
	status := &pod.Status
	status.StartTime, status.HostIP, status.ObservedGeneration = &s.created, nodeIP, pod.Generation
	if ip := s.network.ip; ip != "" {
		status.PodIP, status.PodIPs = ip, []corev1.PodIP{{IP: ip}}
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	initialized, started, ready, succeeded := true, true, true, true
	for _, c := range s.containers {
		if c.kind == regular {
			status.ContainerStatuses = append(status.ContainerStatuses, *c.status.DeepCopy())
			started, succeeded = started && c.hasRun(), succeeded && c.succeeded()
		} else {
			status.InitContainerStatuses = append(status.InitContainerStatuses, *c.status.DeepCopy())
			initialized = initialized && (c.succeeded() || c.kind == sidecar && c.hasRun())
		}
		ready = ready && c.status.Ready
	}
	switch {
	case s.over && s.timedOut:
		status.Phase, status.Reason = corev1.PodFailed, "DeadlineExceeded"
	case s.over && succeeded:
		status.Phase = corev1.PodSucceeded
	case s.over:
		status.Phase = corev1.PodFailed
	case started:
		status.Phase = corev1.PodRunning
	}
	truth := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}
	setConditions(status, corev1.ConditionTrue, now(), corev1.PodScheduled)
	setConditions(status, truth[s.mounted && !s.over], now(), corev1.PodReadyToStartContainers)
	setConditions(status, truth[initialized], now(), corev1.PodInitialized)
	setConditions(status, truth[ready], now(), corev1.ContainersReady, corev1.PodReady)
}

// warn records an event on the pod, once for each message.
func (s *sandbox) warn(ctx context.Context, reason, message string) {
	if s.warned[message] {
		return
	}
	err := s.kubelet.client.Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: s.key.Namespace, GenerateName: s.key.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: s.key.Namespace, Name: s.key.Name, UID: s.uid},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: "kubelet", Host: s.node}, FirstTimestamp: now(), LastTimestamp: now(), Count: 1,
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Recording an event failed", "message", message)
	}
	s.warned[message] = true
}
