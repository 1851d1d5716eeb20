package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/pending"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/policy/scaleup"
)

type refusedNodes struct {
	Count  int    `json:"count"`
	Reason string `json:"reason"`
}

// String goes on from the count where the reason is worded for that, as most are.
func (r refusedNodes) String() string {
	if first, _ := utf8.DecodeRuneInString(r.Reason); unicode.IsLower(first) {
		return output.Count(r.Count, "node") + " " + r.Reason
	}
	return output.Count(r.Count, "node") + ": " + r.Reason
}

// schedulerRemedies go by a phrase of the scheduler's message. The last ones are about the stock plugins.
var schedulerRemedies = []struct {
	phrase string
	remedy
}{
	{"no slot left for the replica group", remedy{Text: "Add a node or a domain that the pod may use, run fewer replicas, or raise " + v1alpha1.AnnotationMaxPerDomain + "."}},
	{"to spread by", remedy{Text: "Give the nodes the label that " + v1alpha1.AnnotationSpreadBy + " names."}},
	{"too little disk headroom", remedy{"Free space in the pool, add a node, or ask for less. To see every node's room:", "kubectl stow nodes"}},
	{"too few free inodes", remedy{"Delete files on the nodes that are out of inodes.", "kubectl stow nodes"}},
	{"had no pool", remedy{Text: "Correct the pool's name in " + v1alpha1.AnnotationDisk + ", or add the pool to the chart."}},
	{"could not measure pool", agentRemedy},
	{"disk report", agentRemedy},
	{"had not reported their disks", agentRemedy},
	{"untolerated taint", remedy{Text: "If it should run on the tainted nodes, give it their tolerations."}},
	{"node affinity", remedy{Text: "If it should run on more nodes, widen its nodeSelector or affinity. A volume can also tie it to a node."}},
	{"Insufficient", remedy{Text: "Lower its requests, or add a node."}},
	{"were unschedulable", remedy{Text: "Uncordon the nodes that are back in service."}},
	{"ersistentVolumeClaim", remedy{Text: "Look at its claims: each must exist, and be bound or able to bind."}},
	{"persistentvolumeclaim", remedy{Text: "Look at its claims: each must exist, and be bound or able to bind."}},
}

var agentRemedy = remedy{"Get the agents of those nodes to report.", "kubectl stow doctor"}

func (x *explainer) explainScheduling() {
	name := x.pod.Spec.SchedulerName
	ours, err := x.install().IsOurScheduler(name)
	known := x.read("whether the scheduler "+name+" is KubeStow's", err)
	var down string
	if ours {
		if down, err = x.install().Leaderless(chart.Scheduler); x.read("whether the scheduler is running", err) && down != "" {
			x.wait(podWait{Reason: waitSchedulerDown, Message: "KubeStow's scheduler is not running: " + down + "."})
			x.advise("Get the scheduler running.", "kubectl stow doctor")
		}
	}
	provisioning := x.explainClaims()
	x.explainDatasets()
	answer := pending.SchedulerAnswer(x.pod)
	switch {
	case answer != nil:
		x.explainRefusal(answer.Message, known && !ours)
	case down != "" || x.awaitsData():
	case provisioning != "":
		x.wait(podWait{Reason: waitNoScheduler, Message: "It has been given a node, and waits there for a volume for its claim " + provisioning + "."})
		x.advise("If that lasts, see what the claim's provisioner says.", x.kubectl("describe pvc "+provisioning))
	case known && !ours && name != corev1.DefaultSchedulerName:
		names, _ := x.install().SchedulerNames()
		x.wait(podWait{Reason: waitNoScheduler, Message: fmt.Sprintf("It names the scheduler %s, which has not answered. KubeStow's answers to: %s.", name, strings.Join(names, ", "))})
		x.advise("Start that scheduler, or correct schedulerName in the workload or the Profile and replace the pod.", "")
	default:
		x.wait(podWait{Reason: waitNoScheduler, Message: "The scheduler " + name + " has not answered yet."})
		x.advise("If that lasts for more than a minute, have the scheduler "+name+" looked at.", "")
	}
}

// explainClaims looks behind a claim that the scheduler only knows to have no node.
// It returns one that has a node and waits for its provisioner, if there is any.
func (x *explainer) explainClaims() (provisioning string) {
	for _, name := range claims.OfPod(x.pod) {
		claim, err := x.storage.Claim(x.pod.Namespace, name)
		if !x.read("its claims", err) {
			return ""
		}
		if claim != nil && claim.Spec.VolumeName == "" && claim.Annotations[storagehelpers.AnnSelectedNode] != "" {
			provisioning = name
		}
		if claim != nil && claim.Spec.VolumeName == "" && claims.PopulatorOf(claim) != "" {
			x.explainPopulator(name, claims.PopulatorOf(claim))
		}
	}
	return provisioning
}

func (x *explainer) awaitsData() bool {
	return slices.ContainsFunc(x.Waits, func(w podWait) bool { return w.Reason == waitDataset || w.Reason == waitImport })
}

func (x *explainer) explainPopulator(claim, name string) {
	imports, err := x.imports()
	if !x.read("which Import it waits for", err) {
		return
	}
	if i := slices.IndexFunc(imports, func(im v1alpha1.Import) bool { return im.Name == name }); i >= 0 {
		x.awaitImport(transfer.StatusOf(&imports[i]), fmt.Sprintf("Import %s has yet to fill its claim %s.", name, claim))
		return
	}
	x.wait(podWait{Reason: waitImport, Message: fmt.Sprintf("Its claim %s names the Import %s, which does not exist.", claim, name)})
	x.advise("Create Import "+name+", without target.claimName. The pod then starts by itself.", "")
}

func (x *explainer) explainRefusal(message string, foreign bool) {
	who := "The scheduler " + x.pod.Spec.SchedulerName
	if foreign {
		who += ", which is not KubeStow's,"
	}
	w := podWait{Reason: waitUnschedulable, Message: who + " says: " + message}
	if total, nodes, notes, ok := parseRefusal(message); ok {
		w.Message, w.Nodes, w.Details = fmt.Sprintf("%s found no place among %s.", who, output.Count(total, "node")), nodes, notes
	}
	if node := x.pod.Status.NominatedNodeName; node != "" {
		w.Details = append(w.Details, "It is nominated to node "+node+", where room is being made.")
	}
	if c := scaleup.Condition(x.pod); c != nil {
		w.Details = append(w.Details, c.Message)
	}
	awaitsData := x.awaitsData()
	x.wait(w)
	if awaitsData {
		return
	}
	reasons, _, _ := strings.Cut(message, "preemption: ")
	before := len(x.Advice)
	for _, r := range schedulerRemedies {
		if strings.Contains(reasons, r.phrase) {
			x.advise(r.Text, r.Command)
		}
	}
	if len(x.Advice) == before {
		x.advise("Remove the cause that the scheduler gives. It then tries again by itself.", x.kubectl("describe pod "+x.pod.Name))
	}
}

var (
	refusalPattern = regexp.MustCompile(`(?s)^0/(\d+) nodes are available: (.*?)\.(?: (.*))?$`)
	countedPattern = regexp.MustCompile(`(?:^|, )(\d+) `)
)

// parseRefusal takes kube-scheduler's message apart, and puts the commonest reason
// first. What it says of preemption and of devices comes with every refusal, and is left out.
func parseRefusal(message string) (total int, nodes []refusedNodes, notes []string, ok bool) {
	parts := refusalPattern.FindStringSubmatch(message)
	if parts == nil {
		return 0, nil, nil, false
	}
	total, _ = strconv.Atoi(parts[1])
	reasons := parts[2]
	if starts := countedPattern.FindAllStringSubmatchIndex(reasons, -1); len(starts) > 0 && starts[0][0] == 0 {
		for i, at := range starts {
			end := len(reasons)
			if i+1 < len(starts) {
				end = starts[i+1][0]
			}
			n, _ := strconv.Atoi(reasons[at[2]:at[3]])
			nodes = append(nodes, refusedNodes{n, strings.TrimPrefix(reasons[at[1]:end], "node(s) ")})
		}
		slices.SortStableFunc(nodes, func(a, b refusedNodes) int { return cmp.Compare(b.Count, a.Count) })
	} else {
		notes = []string{reasons}
	}
	rest, _, _ := strings.Cut(parts[3], "preemption: ")
	rest = strings.NewReplacer("no new claims to deallocate, ", "", "no new claims to deallocate", "", "), ", ")\n").Replace(rest)
	for note := range strings.Lines(rest) {
		if note = strings.Trim(note, ", \n"); note != "" {
			notes = append(notes, note)
		}
	}
	return total, nodes, notes, true
}

// explainContainers tells what keeps the containers of a placed pod from running.
func (x *explainer) explainContainers() {
	w := podWait{Reason: waitKubelet, Message: "It has a node, but not all of its containers run."}
	for _, c := range slices.Concat(x.pod.Status.InitContainerStatuses, x.pod.Status.ContainerStatuses) {
		if c.Name == profile.ImportContainer && (c.State.Running != nil || c.State.Waiting != nil && c.RestartCount > 0) {
			w.Details = append(w.Details, fmt.Sprintf("its injected import has not finished, after %s", output.Count(int(c.RestartCount), "restart")))
			x.advise("Follow the import. It retries by itself.", x.kubectl("logs "+x.pod.Name+" -c "+c.Name))
		} else if waiting := c.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			w.Details = append(w.Details, strings.TrimSuffix(fmt.Sprintf("container %s: %s: %s", c.Name, waiting.Reason, waiting.Message), ": "))
		}
	}
	if x.State == podRunning && len(w.Details) == 0 {
		return
	}
	if e, age := x.latestEvent(func(e *corev1.Event) bool { return e.Type == corev1.EventTypeWarning && e.Reason != "FailedScheduling" }); e != nil {
		w.Details = append(w.Details, fmt.Sprintf("%s, %s ago: %s", e.Reason, age, e.Message))
	}
	if x.wait(w); len(x.Advice) == 0 {
		x.advise("If that lasts, see what its node reports.", x.kubectl("describe pod "+x.pod.Name))
	}
}

func (x *explainer) explainTermination() {
	if finalizers := x.pod.Finalizers; len(finalizers) > 0 {
		x.wait(podWait{Reason: waitFinalizers, Message: "It stays until its finalizers are removed: " + strings.Join(finalizers, ", ") + "."})
		x.advise("If that lasts, look at the controllers that own those finalizers.", "")
	}
}
