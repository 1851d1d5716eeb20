package explain

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/nodeloss"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/pending"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// A podWait is one thing that a pod waits for.
type podWait struct {
	Reason  waitReason `json:"reason"`
	Message string     `json:"message"`
	// Nodes counts the nodes that the scheduler refused, by its reason.
	Nodes   []refusedNodes `json:"nodes,omitempty"`
	Details []string       `json:"details,omitempty"`
	// Transfer is the Import or the Dataset that is awaited.
	Transfer *transfer.Status `json:"transfer,omitempty"`
	Writer   *awaitedWriter   `json:"writer,omitempty"`
}

type waitReason string

const (
	waitImport         waitReason = "Import"
	waitInjectedImport waitReason = "InjectedImport"
	waitDataset        waitReason = "Dataset"
	waitWriter         waitReason = "Writer"
	waitGate           waitReason = "Gate"
	waitManagerDown    waitReason = "ManagerDown"
	waitSchedulerDown  waitReason = "SchedulerDown"
	waitNoScheduler    waitReason = "NoScheduler"
	waitUnschedulable  waitReason = "Unschedulable"
	waitKubelet        waitReason = "Kubelet"
	waitFinalizers     waitReason = "Finalizers"
)

type awaitedWriter struct {
	Pod      string `json:"pod"`
	Node     string `json:"node,omitempty"`
	NodeLost bool   `json:"nodeLost"`
	Volume   string `json:"volume"`
}

func (x *explainer) wait(w podWait) {
	w.Details = slices.DeleteFunc(w.Details, func(line string) bool { return line == "" })
	x.Waits = append(x.Waits, w)
}

func (x *explainer) explainGates() {
	if slices.ContainsFunc(x.pod.Spec.SchedulingGates, isOurGate) {
		if down, err := x.install().ManagerDown(); x.read("whether the manager is running", err) && down != "" {
			x.wait(podWait{Reason: waitManagerDown, Message: "The manager, which removes KubeStow's gates, is not running: " + down + "."})
			x.advise("Get the manager running.", "kubectl stow doctor")
		}
	}
	for _, gate := range x.pod.Spec.SchedulingGates {
		switch gate.Name {
		case v1alpha1.GateImport:
			x.explainImportGate()
		case v1alpha1.GateFencing:
			x.explainFencingGate()
		case v1alpha1.GateSync:
			x.wait(podWait{Reason: waitGate, Message: "It has the gate " + v1alpha1.GateSync + ", as a claim that it writes is a Sync's target or on standby.",
				Details: []string{x.managerSaid("WaitingForSync")}})
			x.advise("To switch over to this copy, run kubectl stow promote on its Sync. To only read it, mount the claim with readOnly: true.", x.kubectl("stow status syncs"))
		default:
			x.wait(podWait{Reason: waitGate, Message: "It has the scheduling gate " + gate.Name + ", which is not KubeStow's."})
			x.advise("Look at the controller that owns the gate "+gate.Name+".", "")
		}
	}
}

func isOurGate(gate corev1.PodSchedulingGate) bool {
	return gate.Name == v1alpha1.GateImport || gate.Name == v1alpha1.GateFencing || gate.Name == v1alpha1.GateSync
}

func (x *explainer) explainImportGate() {
	var awaited []*v1alpha1.Import
	imports, err := x.imports()
	if err == nil {
		awaited, err = pending.AwaitedImports(x.pod, imports, x.storage)
	}
	switch {
	case !x.read("which Import it waits for", err):
		x.wait(podWait{Reason: waitGate, Message: "It has the gate " + v1alpha1.GateImport + ".", Details: []string{x.managerSaid("WaitingForImport")}})
	case len(awaited) == 0:
		x.wait(podWait{Reason: waitGate, Message: "No Import of its claims is unfinished. The gate " + v1alpha1.GateImport + " goes once their movers have stopped."})
		x.advise("If the gate stays for more than a minute, look for an importer's pod that has not stopped.", x.kubectl("get pods -l "+moverpod.LabelKind+"=Import -o wide"))
	}
	for _, im := range awaited {
		x.awaitImport(transfer.StatusOf(im), fmt.Sprintf("Import %s has yet to fill its claim %s.", im.Name, im.Spec.Target.ClaimName))
	}
}

func (x *explainer) describeTransfer(t *transfer.Status) []string {
	state := slices.DeleteFunc([]string{string(t.State), t.Reason, t.DescribeProgress(x.now)}, func(part string) bool { return part == "" })
	return []string{strings.Join(state, ", "), t.Why(x.now)}
}

func (x *explainer) awaitImport(t *transfer.Status, message string) {
	x.wait(podWait{Reason: waitImport, Message: message, Transfer: t, Details: x.describeTransfer(t)})
	name := string(t.Kind) + " " + t.Name
	if t.State == transfer.Working {
		x.advise("Wait for "+name+". The pod then starts by itself.", x.kubectl("stow status "+t.Title()+" --watch"))
	} else {
		x.advise("Fix what blocks "+name+". The pod then starts by itself.", x.kubectl("describe "+t.Title()))
	}
}

func (x *explainer) explainFencingGate() {
	const gate = "the gate " + v1alpha1.GateFencing
	if len(x.pod.Spec.SchedulingGates) > 1 {
		x.wait(podWait{Reason: waitGate, Message: "It also has " + gate + ", which goes last, once no other pod writes its unfenced volumes."})
		return
	}
	turn, err := x.turn()
	if !x.read("which writer it waits for", err) {
		x.wait(podWait{Reason: waitGate, Message: "It has " + gate + ", which stays while another pod may write one of its unfenced volumes.",
			Details: []string{x.managerSaid("WaitingForWriter", "WaitingForLostNode")}})
		x.advise("Do not force-delete the other pod: it may still be writing.", "")
		return
	}
	b := turn.Blocker
	if turn.Unbound != "" {
		x.wait(podWait{Reason: waitGate, Message: "It has " + gate + ": " + turn.Why() + "."})
		x.advise("See why the claim is not bound.", x.kubectl("describe pvc "+turn.Unbound))
		return
	}
	if b == nil {
		x.wait(podWait{Reason: waitGate, Message: "It is due to pass " + gate + ": " + turn.Why() + "."})
		// Only the manager sees all of a volume's names, and other namespaces.
		x.advise("If the gate stays, another pod may have the same storage by another name. The pod's events say so.", x.kubectl("events --for pod/"+x.Name))
		x.advise("If they do not, check the manager.", "kubectl stow doctor")
		return
	}
	node := b.Pod.Spec.NodeName
	x.wait(podWait{
		Reason: waitWriter, Message: output.Sentence(strings.Replace(turn.Why(), "; "+fencing.OutOfServiceAdvice(node), "", 1)),
		Writer: &awaitedWriter{Pod: b.Pod.Name, Node: node, NodeLost: b.Node == fencing.NodeLost, Volume: b.Volume},
	})
	switch {
	case b.Node == fencing.NodeLost:
		x.adviseOnLostWriter(node, true)
	case b.Pod.DeletionTimestamp != nil:
		x.advise("Wait for pod "+b.Pod.Name+" to stop. Do not force-delete it: it may still be writing.", "")
	case fencing.IsMover(b.Pod):
		x.advise("Wait for the mover "+b.Pod.Name+" to stop.", x.kubectl("stow status"))
	case areSiblings(x.pod, b.Pod):
		x.advise("The two pods have one owner, and only one of them can run. Scale it to one replica, or give each its own volume.", "")
	case metav1.GetControllerOfNoCopy(b.Pod) == nil:
		x.advise("Pod "+b.Pod.Name+" has no controller, so nothing would bring it back. If it is no longer needed:", x.deletion(b.Pod))
	default:
		x.advise("If a rollout led here, give the workload the strategy Recreate. To stop the other pod and let this one take over:", x.deletion(b.Pod))
	}
}

func areSiblings(a, b *corev1.Pod) bool {
	one, other := metav1.GetControllerOfNoCopy(a), metav1.GetControllerOfNoCopy(b)
	return one != nil && other != nil && one.UID == other.UID
}

func (x *explainer) deletion(pod *corev1.Pod) string {
	return x.kubectl("delete pod " + pod.Name + nodeloss.GraceFlag(pod))
}

// adviseOnLostWriter takes whether the next writer waits for the one on that node.
func (x *explainer) adviseOnLostWriter(node string, awaited bool) {
	if stored, err := x.node(node); stored == nil && err == nil {
		x.advise("The Node "+node+" was deleted, but its machine may still run. Only once you know that it is off:", "kubectl stow release "+node)
		return
	}
	if awaited {
		x.advise("Bring node "+node+" back, and work goes on by itself. Until then its pods may still be writing.", "")
	} else {
		x.advise("Power node "+node+" off, or bring it back, now. Nothing holds this pod, so a replacement can start while it still writes.", "")
	}
	x.advise("If it will not return, power it off. Only once you know that it is off:", "kubectl stow release "+node)
}

// turn asks the gate's own rule.
func (x *explainer) turn() (fencing.Turn, error) {
	rules, err := x.rules()
	if err != nil {
		return fencing.Turn{}, err
	}
	neighbours, err := x.neighbours()
	if err != nil {
		return fencing.Turn{}, err
	}
	turns, err := fencing.Gate{Namespace: x.pod.Namespace, Settings: rules.Fencing(), MissingProfile: rules.Lost(), Storage: x.storage, Node: func(name string) (fencing.NodeState, error) {
		node, err := x.node(name)
		return fencing.StateOfNode(node), err
	}}.Turns(contendersWith(x.pod, neighbours))
	if err != nil {
		return fencing.Turn{}, err
	}
	// A gated pod that has not ended and is not being deleted has a turn.
	return turns[slices.IndexFunc(turns, func(t fencing.Turn) bool { return t.Pod == x.pod })], nil
}

// contendersWith returns a pod and those that bear on its turn: the users of its volumes and, where they are gated too, of theirs.
func contendersWith(pod *corev1.Pod, neighbours []corev1.Pod) []*corev1.Pod {
	users := map[string][]*corev1.Pod{}
	for i := range neighbours {
		for _, identity := range fencing.Identities(&neighbours[i]) {
			users[identity] = append(users[identity], &neighbours[i])
		}
	}
	found, seen := []*corev1.Pod{pod}, sets.New(pod.Name)
	for i := 0; i < len(found); i++ {
		if !fencing.IsGated(found[i]) {
			continue
		}
		for _, identity := range fencing.Identities(found[i]) {
			for _, user := range users[identity] {
				if !seen.Has(user.Name) {
					seen.Insert(user.Name)
					found = append(found, user)
				}
			}
			delete(users, identity)
		}
	}
	return found
}
