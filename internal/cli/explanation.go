package cli

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/profile"
)

// An explanation is all that is to be said of one pod. Its JSON is a public format.
type explanation struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	State     podState `json:"state"`
	Node      string   `json:"node,omitempty"`
	Profile   string   `json:"profile,omitempty"`

	Waits     []podWait    `json:"waits"`
	Placement podPlacement `json:"placement"`
	Changes   []podChange  `json:"changes"`
	// NodeLoss is absent for a pod that has ended.
	NodeLoss *nodeLoss    `json:"nodeLoss,omitempty"`
	NotRead  []unreadPart `json:"notRead"`
	Advice   []remedy     `json:"advice"`

	age time.Duration
	// unchanged says why there are no Changes.
	unchanged string
}

type podState string

const (
	podGated       podState = "Gated"
	podUnscheduled podState = "Unscheduled"
	podStarting    podState = "Starting"
	podRunning     podState = "Running"
	podTerminating podState = "Terminating"
	podSucceeded   podState = "Succeeded"
	podFailed      podState = "Failed"
)

type podChange struct {
	// Name is as in the annotation kubestow.io/applied, or "sidecars".
	Name    string `json:"name"`
	Message string `json:"message"`
}

type unreadPart struct {
	Part   string `json:"part"`
	Reason string `json:"reason"`
}

// A remedy is something to do, with a command if one helps.
type remedy struct {
	Text    string `json:"text"`
	Command string `json:"command,omitempty"`
}

// An explainer fills in an explanation. It does no I/O of its own.
type explainer struct {
	*explanation
	*podSurroundings
	pod *corev1.Pod
}

func explainPod(pod *corev1.Pod, around *podSurroundings) *explanation {
	x := &explainer{pod: pod, podSurroundings: around, explanation: &explanation{
		Namespace: pod.Namespace, Name: pod.Name, State: stateOfPod(pod), Node: pod.Spec.NodeName,
		Waits: []podWait{}, Changes: []podChange{}, NotRead: []unreadPart{}, age: around.now.Sub(pod.CreationTimestamp.Time),
	}}
	switch x.State {
	case podGated:
		x.explainGates()
	case podUnscheduled:
		x.explainScheduling()
	case podStarting, podRunning:
		x.explainContainers()
	case podTerminating:
		x.explainTermination()
	case podFailed:
		x.advise(strings.TrimSpace("See why it failed. "+pod.Status.Message), x.kubectl("describe pod "+pod.Name))
	}
	x.explainPlacement()
	x.explainChanges()
	if !fencing.HasEnded(pod) {
		x.explainNodeLoss()
	}
	switch {
	case len(x.NotRead) > 0 && len(x.Advice) == 0:
		x.advise("Nothing, as far as could be read. The ClusterRole "+inspectRole+" may read the rest.", "")
	case len(x.NotRead) > 0:
		x.advise("For what was not read, have someone with the ClusterRole "+inspectRole+" run this command.", "")
	case len(x.Advice) == 0:
		x.advise("Nothing.", "")
	}
	return x.explanation
}

func stateOfPod(pod *corev1.Pod) podState {
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		return podSucceeded
	case pod.Status.Phase == corev1.PodFailed:
		return podFailed
	case pod.DeletionTimestamp != nil:
		return podTerminating
	case len(pod.Spec.SchedulingGates) > 0:
		return podGated
	case pod.Spec.NodeName == "":
		return podUnscheduled
	case pod.Status.Phase == corev1.PodRunning:
		return podRunning
	}
	return podStarting
}

// read reports whether a part could be read, and notes it if not.
func (x *explainer) read(part string, err error) bool {
	if err != nil && !slices.ContainsFunc(x.NotRead, func(u unreadPart) bool { return u.Part == part }) {
		x.NotRead = append(x.NotRead, unreadPart{part, whyUnread(err)})
	}
	return err == nil
}

func (x *explainer) advise(text, command string) {
	if r := (remedy{text, command}); !slices.Contains(x.Advice, r) {
		x.Advice = append(x.Advice, r)
	}
}

func (x *explainer) kubectl(args string) string { return "kubectl " + args + " -n " + x.pod.Namespace }

// governance is what a namespace's Profile says.
type governance struct {
	optedIn bool
	// fencing is nil if it is off.
	fencing *v1alpha1.Fencing
	// missing is the Profile's name, if there is no such object.
	missing string
}

func governanceOf(namespace *corev1.Namespace, get func(string) (*v1alpha1.Profile, error)) (governance, error) {
	if namespace == nil {
		return governance{}, nil
	}
	name, optedIn := namespace.Labels[v1alpha1.LabelProfile]
	if !optedIn {
		return governance{}, nil
	}
	stored, err := get(name)
	if stored == nil && err == nil && name != v1alpha1.DefaultProfileName {
		return governance{optedIn: true, missing: name}, nil
	}
	return governance{optedIn: true, fencing: profile.Effective(stored).Fencing}, err
}

func (x *explainer) governance() (governance, error) {
	namespace, err := x.namespace(x.pod.Namespace)
	if err != nil {
		return governance{}, err
	}
	return governanceOf(namespace, x.profile)
}

// latestEvent returns the pod's latest event of those that are wanted, and its age.
func (x *explainer) latestEvent(wanted func(*corev1.Event) bool) (latest *corev1.Event, age string) {
	events, err := x.events()
	x.read("the pod's events", err)
	var latestAt time.Time
	for i := range events {
		e := &events[i]
		at := e.LastTimestamp.Time
		if e.Series != nil {
			at = e.Series.LastObservedTime.Time
		} else if at.IsZero() {
			at = e.EventTime.Time
		}
		if wanted(e) && !at.Before(latestAt) {
			latest, latestAt = e, at
		}
	}
	return latest, humanAge(x.now.Sub(latestAt))
}

// managerSaid quotes the manager's latest event whose reason has one of these beginnings. It is empty if there is none.
func (x *explainer) managerSaid(reasons ...string) string {
	e, age := x.latestEvent(func(e *corev1.Event) bool {
		return e.ReportingController == v1alpha1.KeyPrefix+"manager" && slices.ContainsFunc(reasons, func(r string) bool { return strings.HasPrefix(e.Reason, r) })
	})
	if e == nil {
		return ""
	}
	return "The manager said " + age + " ago: " + e.Message
}
