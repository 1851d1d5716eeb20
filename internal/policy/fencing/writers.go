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
	Namespace string
	// Settings are those of profile.Effective, and nil if fencing is off or the namespace has not opted in.
	Settings *v1alpha1.Fencing
	// MissingProfile is the name of the namespace's Profile, if there is no such
	// object. Every gated pod then counts as selected, and no storage as fenced.
	MissingProfile string
	Storage        Storage
	// Catalog is nil where only the namespace can be read. Storage then has one name each.
	Catalog Catalog
	// Node gives the StateOfNode of a name.
	Node func(name string) (NodeState, error)
}

func (g Gate) isOn() bool { return g.Settings != nil || g.MissingProfile != "" }

func (g Gate) settings() *v1alpha1.Fencing { return cmp.Or(g.Settings, &v1alpha1.Fencing{}) }

// Turn is what the Gate makes of one gated pod.
type Turn struct {
	Pod *corev1.Pod
	// OtherGates have to go first. A pod behind them must not keep a volume
	// from one that can run, such as the mover that it waits for.
	OtherGates []string
	// Blocker is the pod that it waits for, if any.
	Blocker *Blocker
	// Unbound is a claim that has to get its storage first, if any.
	Unbound string
	// Held is false for a pod that may run beside any writer that is not held itself.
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
	// Foreign is set for a pod of another namespace. The one that waits is told nothing about it.
	Foreign bool

	// unbound is set if the claim has no storage yet, and elsewhere if Pod has what it could get by another name.
	unbound, elsewhere bool
}

// weight picks the blocker to tell of. One on a lost node takes a person.
func (b *Blocker) weight() int {
	switch {
	case b == nil:
		return 0
	case b.Foreign:
		return 1
	case b.Node != NodeLost:
		return 2
	}
	return 3
}

// Passes reports whether the gate may be removed.
func (t Turn) Passes() bool { return len(t.OtherGates) == 0 && t.Blocker == nil && t.Unbound == "" }

// IsGated reports whether a pod has the gate.
func IsGated(pod *corev1.Pod) bool { return podintent.HasGate(pod, v1alpha1.GateFencing) }

// HasEnded reports whether all of a pod's containers are known to have stopped for good.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Turns returns one for each gated pod of the namespace, oldest first. pods must include
// all that have a Ref in the Reach of a gated one. The pods that pass can do so
// together. A pod gets all of its volumes or none, and reserves none while it waits.
func (g Gate) Turns(pods []*corev1.Pod) ([]Turn, error) {
	pods = slices.SortedFunc(slices.Values(pods), func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	// users are, by Ref, the pods that are past all gates or about to be.
	users := map[Ref][]*corev1.Pod{}
	admit := func(pod *corev1.Pod) {
		for _, ref := range Refs(pod) {
			users[ref] = append(users[ref], pod)
		}
	}
	for _, pod := range pods {
		if len(pod.Spec.SchedulingGates) == 0 && !HasEnded(pod) {
			admit(pod)
		}
	}
	var turns []Turn
	for _, pod := range pods {
		if pod.Namespace != g.Namespace || !IsGated(pod) || HasEnded(pod) || pod.DeletionTimestamp != nil {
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

func (g Gate) turn(pod *corev1.Pod, users map[Ref][]*corev1.Pod) (Turn, error) {
	turn := Turn{Pod: pod, missingProfile: g.MissingProfile}
	for _, gate := range pod.Spec.SchedulingGates {
		if gate.Name != v1alpha1.GateFencing {
			turn.OtherGates = append(turn.OtherGates, gate.Name)
		}
	}
	result, err := Classify(pod, g.settings(), g.Storage)
	if err != nil {
		return turn, err
	}
	selected := g.MissingProfile != "" || Selects(g.Settings, pod)
	turn.Held = result.Action == Hold && selected
	for i, volume := range result.Volumes {
		unbound := volume.Binding != Settled && g.isOn()
		if unbound && volume.Binding == BindsFirst {
			turn.Unbound = cmp.Or(turn.Unbound, volume.Claim)
		}
		if volume.Class != Unfenced && !unbound {
			continue
		}
		aliases, err := g.Aliases(pod, &pod.Spec.Volumes[i])
		if err != nil {
			return turn, err
		}
		for _, alias := range aliases {
			for _, user := range users[alias] {
				b, err := g.blocker(pod, user, alias, turn.Held || unbound && selected)
				if err != nil {
					return turn, err
				}
				if b.weight() > turn.Blocker.weight() {
					b.Volume, b.Identity, b.unbound = volume.Name, aliases[0].Identity, volume.Class != Unfenced
					b.elsewhere = unbound && alias != aliases[0]
					turn.Blocker = b
				}
			}
		}
	}
	return turn, nil
}

// blocker is nil unless user keeps a pod from the storage that it has as ref. It keeps one that is
// not exclusive only if it insists on the volume itself, or from a lost node if that one once was held.
func (g Gate) blocker(pod, user *corev1.Pod, ref Ref, exclusive bool) (b *Blocker, err error) {
	var insists bool
	if !exclusive {
		if ref.Nested {
			return nil, nil
		}
		if insists, err = g.insists(user, ref); err != nil || !insists && IsMarkedForTurn(pod) {
			return nil, err
		}
	}
	b = &Blocker{Pod: user, Foreign: user.Namespace != g.Namespace}
	if user.Spec.NodeName != "" {
		if b.Node, err = g.Node(user.Spec.NodeName); err != nil {
			return nil, err
		}
	}
	if b.Node == NodeOutOfService || b.Node == NodeReporting && (isSender(user) || !exclusive && !insists) {
		return nil, nil
	}
	if writes, err := g.writes(user, ref); !writes {
		return nil, err
	}
	return b, nil
}

// Heeds returns a test of whether a pod could keep one of these waiting. It spares reading
// the thousands of a DaemonSet that have the same hostPath, when none is held.
func (g Gate) Heeds(waiting []*corev1.Pod) func(*corev1.Pod) bool {
	all := g.MissingProfile != "" || slices.ContainsFunc(waiting, func(pod *corev1.Pod) bool { return !IsMarkedForTurn(pod) || Selects(g.Settings, pod) })
	return func(pod *corev1.Pod) bool {
		return all || IsMarkedHeld(pod) || pod.Annotations[v1alpha1.AnnotationFencing] != ""
	}
}

// writes reports whether a pod may write the storage, however long it has failed to start. It does
// not ask for shared-volumes: a pod that is ready to share is still a second writer to one that is not.
func (g Gate) writes(pod *corev1.Pod, ref Ref) (bool, error) {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if !refOf(pod, volume).goesBy(ref) {
			continue
		}
		b, err := resolve(pod, volume, g.Storage)
		if err != nil {
			return false, err
		}
		if class, _ := b.classify(useOf(&pod.Spec, volume.Name), &v1alpha1.Fencing{}); class != Harmless {
			return true, nil
		}
	}
	return false, nil
}

// insists reports whether a pod is held for the storage, or may turn out to be. For one of another namespace it goes by the mark.
func (g Gate) insists(pod *corev1.Pod, ref Ref) (bool, error) {
	_, judged := pod.Annotations[v1alpha1.AnnotationFencing]
	selected, settings := judged && Selects(g.Settings, pod), g.settings()
	if pod.Namespace != g.Namespace || g.MissingProfile != "" {
		selected, settings = IsMarkedHeld(pod), &v1alpha1.Fencing{}
	}
	if !selected || !g.isOn() {
		return false, nil
	}
	result, err := Classify(pod, settings, g.Storage)
	for i, volume := range result.Volumes {
		if refOf(pod, &pod.Spec.Volumes[i]) == ref && (volume.Class == Unfenced && result.Action == Hold || volume.Binding != Settled) {
			return true, nil
		}
	}
	return false, err
}

// Why says what the pod waits for and what to do about it, or why it need not wait.
func (t Turn) Why() string {
	switch {
	case len(t.OtherGates) > 0:
		return "the gate " + v1alpha1.GateFencing + " is removed last, and the pod still has " + strings.Join(t.OtherGates, ", ")
	case t.Unbound != "":
		return "claim " + t.Unbound + " has no storage yet, so it is not known who else writes that; this pod starts once the claim is bound"
	case t.Blocker == nil && t.Held:
		return "no other pod writes its unfenced volumes"
	case t.Blocker == nil && IsMarkedForTurn(t.Pod):
		return "no held pod writes its volumes"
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
	case b.Foreign:
		why = fmt.Sprintf("%s is storage that is in use in another namespace; this pod starts once it is free, and the manager's log tells an admin who has it. "+
			"If the volume is made for many writers, name it in the annotation %s", volume, v1alpha1.AnnotationSharedVolumes)
	case b.elsewhere:
		why = fmt.Sprintf("%s is not bound, and could get a PersistentVolume whose storage is taken by %s, %s; this pod starts once that one has stopped. "+
			"If the claim is meant for other storage, give it a volumeName", volume, writer, where)
	case b.unbound:
		why = fmt.Sprintf("%s may yet bind to storage that nothing fences, and %s has it first; this pod starts once the claim is bound. If that pod cannot be scheduled, delete it", volume, writer)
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
