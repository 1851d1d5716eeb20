package fencing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// Gate decides which pods of one namespace may pass the scheduling gate
// kubestow.io/fencing: one writer for each unfenced volume.
type Gate struct {
	// Settings are those of profile.Effective, and nil if fencing is off or the namespace has not opted in.
	Settings *v1alpha1.Fencing
	// MissingProfile is the name of the namespace's Profile, if there is no such
	// object. Every gated pod then counts as selected, and no storage as fenced.
	MissingProfile string
	Storage        Storage
	// Node gives the StateOfNode of a name.
	Node func(name string) (NodeState, error)
}

// Turn is what the Gate makes of one gated pod.
type Turn struct {
	Pod *corev1.Pod
	// OtherGates have to go first. A pod behind them must not keep a volume
	// from one that can run, such as the mover that it waits for.
	OtherGates []string
	// Blocker is the pod that it waits for, if any.
	Blocker *Blocker
	// Held is false for a pod that would not be gated today. It waits only for writers on lost nodes.
	Held bool

	missingProfile string
}

// Blocker is a pod that may write a volume that another needs for itself.
type Blocker struct {
	// Pod may itself be gated, if it passes first.
	Pod  *corev1.Pod
	Node NodeState
	// Volume is the name in the waiting pod's spec, and Identity what it stands for.
	Volume, Identity string
}

// Passes reports whether the gate may be removed.
func (t Turn) Passes() bool { return len(t.OtherGates) == 0 && t.Blocker == nil }

// IsGated reports whether a pod has the gate.
func IsGated(pod *corev1.Pod) bool { return podintent.HasGate(pod, v1alpha1.GateFencing) }

// HasEnded reports whether all of a pod's containers are known to have stopped for good.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Turns returns one for each gated pod, oldest first. pods must include all of the
// namespace that share an Identity with a gated one. The pods that pass can do so
// together. A pod gets all of its volumes or none, and reserves none while it waits.
func (g Gate) Turns(pods []*corev1.Pod) ([]Turn, error) {
	pods = slices.SortedFunc(slices.Values(pods), func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	// users are, by Identity, the pods that are past all gates or about to be.
	users := map[string][]*corev1.Pod{}
	admit := func(pod *corev1.Pod) {
		for _, identity := range Identities(pod) {
			users[identity] = append(users[identity], pod)
		}
	}
	for _, pod := range pods {
		if len(pod.Spec.SchedulingGates) == 0 && !HasEnded(pod) {
			admit(pod)
		}
	}
	var turns []Turn
	for _, pod := range pods {
		if !IsGated(pod) || HasEnded(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		turn, err := g.turn(pod, users)
		if err != nil {
			return nil, fmt.Errorf("pod %s: %w", pod.Name, err)
		}
		if turns = append(turns, turn); turn.Passes() {
			admit(pod)
		}
	}
	return turns, nil
}

func (g Gate) turn(pod *corev1.Pod, users map[string][]*corev1.Pod) (Turn, error) {
	turn := Turn{Pod: pod, missingProfile: g.MissingProfile}
	for _, gate := range pod.Spec.SchedulingGates {
		if gate.Name != v1alpha1.GateFencing {
			turn.OtherGates = append(turn.OtherGates, gate.Name)
		}
	}
	result, err := Classify(pod, cmp.Or(g.Settings, &v1alpha1.Fencing{}), g.Storage)
	if err != nil {
		return turn, err
	}
	turn.Held = result.Action == Hold && (g.MissingProfile != "" || Selects(g.Settings, pod))
	for i, volume := range result.Volumes {
		if volume.Class != Unfenced {
			continue
		}
		identity := Identity(pod, &pod.Spec.Volumes[i])
		for _, user := range users[identity] {
			blocks, state, err := g.blocks(user, identity, turn.Held)
			if err != nil {
				return turn, err
			}
			// One on a lost node is the one to tell of, as it takes a person.
			if blocks && (turn.Blocker == nil || state == NodeLost && turn.Blocker.Node != NodeLost) {
				turn.Blocker = &Blocker{Pod: user, Node: state, Volume: volume.Name, Identity: identity}
			}
		}
	}
	return turn, nil
}

// blocks reports whether user keeps another pod from a volume. Unless that one is exclusive, it does so only from a lost node.
func (g Gate) blocks(user *corev1.Pod, identity string, exclusive bool) (blocks bool, state NodeState, err error) {
	if user.Spec.NodeName != "" {
		if state, err = g.Node(user.Spec.NodeName); err != nil {
			return false, state, err
		}
	}
	if state == NodeOutOfService || state == NodeReporting && (!exclusive || isSender(user)) {
		return false, state, nil
	}
	blocks, err = writes(user, identity, g.Storage)
	return blocks, state, err
}

// writes does not ask for shared-volumes: a pod that is ready to share is still a second writer to one that is not.
func writes(pod *corev1.Pod, identity string, storage Storage) (bool, error) {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if Identity(pod, volume) != identity {
			continue
		}
		b, err := resolve(pod, volume, storage)
		if err != nil {
			return false, err
		}
		if class, _ := b.classify(mountedReadOnly(&pod.Spec, volume.Name), &v1alpha1.Fencing{}); class != Harmless {
			return true, nil
		}
	}
	return false, nil
}

// Why says what the pod waits for and what to do about it, or why it need not wait.
func (t Turn) Why() string {
	switch {
	case len(t.OtherGates) > 0:
		return "the gate " + v1alpha1.GateFencing + " is removed last, and the pod still has " + strings.Join(t.OtherGates, ", ")
	case t.Blocker == nil && t.Held:
		return "no other pod writes its unfenced volumes"
	case t.Blocker == nil:
		return "the pod is no longer held, and no pod on a lost node writes its unfenced volumes"
	}
	b := t.Blocker
	volume := fmt.Sprintf("volume %s (%.200s)", b.Volume, b.Identity)
	writer, where := "pod "+b.Pod.Name, "on node "+b.Pod.Spec.NodeName
	if b.Pod.Spec.NodeName == "" {
		where = "which has no node yet"
	}
	var why string
	switch {
	case b.Node == NodeLost:
		why = fmt.Sprintf("%s may still be written by %s %s, which is unreachable; %s", volume, writer, where, OutOfServiceAdvice(b.Pod.Spec.NodeName))
	case b.Pod.DeletionTimestamp != nil:
		why = fmt.Sprintf("%s is written by %s, %s, which is stopping; this pod starts once it has stopped", volume, writer, where)
	default:
		why = fmt.Sprintf("%s is taken by %s, %s; this pod starts once that one has stopped. If the volume is made for many writers, name it in the annotation %s",
			volume, writer, where, v1alpha1.AnnotationSharedVolumes)
	}
	if t.missingProfile != "" {
		why += ". No storage counts as fenced while the Profile " + t.missingProfile + " does not exist"
	}
	return why
}
