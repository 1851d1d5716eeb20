package explain

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/output"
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

	Waits     []podWait     `json:"waits"`
	Problems  []dataProblem `json:"problems,omitempty"`
	Placement podPlacement  `json:"placement"`
	Changes   []podChange   `json:"changes"`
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
	*reader
	pod *corev1.Pod
}

func explainPod(pod *corev1.Pod, r *reader) *explanation {
	x := &explainer{pod: pod, reader: r, explanation: &explanation{
		Namespace: pod.Namespace, Name: pod.Name, State: stateOfPod(pod), Node: pod.Spec.NodeName,
		Waits: []podWait{}, Changes: []podChange{}, NotRead: []unreadPart{}, age: r.now.Sub(pod.CreationTimestamp.Time),
	}}
	switch x.State {
	case podGated:
		x.explainGates()
	case podUnscheduled:
		x.explainScheduling()
	case podStarting, podRunning:
		x.explainCopiesOnNode()
		if !x.explainFailedImport() {
			x.explainContainers()
		}
	case podTerminating:
		x.explainTermination()
	case podFailed:
		if !x.explainFailedImport() {
			x.advise(strings.TrimSpace("See why it failed. "+pod.Status.Message), x.kubectl("describe pod "+pod.Name))
		}
	}
	x.explainImportedData()
	x.explainBlockedImports()
	x.explainPlacement()
	x.explainChanges()
	if !fencing.HasEnded(pod) {
		x.explainNodeLoss()
	}
	switch {
	case len(x.NotRead) > 0 && len(x.Advice) == 0:
		x.advise("Nothing, as far as could be read. The ClusterRole "+chart.InspectRole+" may read the rest.", "")
	case len(x.NotRead) > 0:
		x.advise("For what was not read, have someone with the ClusterRole "+chart.InspectRole+" run this command.", "")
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
		x.NotRead = append(x.NotRead, unreadPart{part, cluster.WhyUnread(err)})
	}
	return err == nil
}

func (x *explainer) advise(text, command string) {
	if r := (remedy{text, command}); !slices.Contains(x.Advice, r) {
		x.Advice = append(x.Advice, r)
	}
}

func (x *explainer) kubectl(args string) string { return "kubectl " + args + " -n " + x.pod.Namespace }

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
	return latest, output.Age(x.now.Sub(latestAt))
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

func (x *explainer) rules() (profile.Governing, error) {
	namespace, err := x.namespace(x.pod.Namespace)
	if err != nil {
		return profile.Governing{}, err
	}
	return profile.Of(namespace, x.profile)
}
