package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/cli/internal/disks"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/policy/profile"
)

// podPlacement is what a pod asks of its node, and how that node stands now.
type podPlacement struct {
	// Scheduler is absent for a pod that was created with a node.
	Scheduler string `json:"scheduler,omitempty"`
	// Ignored is set if KubeStow's scheduler is known to have no say, so that Group and Disks were not checked.
	Ignored  bool          `json:"ignored,omitempty"`
	Group    *replicaGroup `json:"group,omitempty"`
	Disks    []diskNeed    `json:"disks,omitempty"`
	Problems []string      `json:"problems,omitempty"`
}

type replicaGroup struct {
	Name         string `json:"name"`
	Required     bool   `json:"required"`
	SpreadBy     string `json:"spreadBy,omitempty"`
	MaxPerDomain int    `json:"maxPerDomain"`
	Domain       string `json:"domain,omitempty"`
	// Others are the replicas that have a node. It is null if they could not be listed.
	Others []placedReplica `json:"others"`
}

type placedReplica struct {
	Pod         string `json:"pod"`
	Node        string `json:"node"`
	Terminating bool   `json:"terminating,omitempty"`
}

type diskNeed struct {
	Pool string `json:"pool"`
	// Claim is set if the need is a claim's, and not the pod's own.
	Claim string `json:"claim,omitempty"`
	Bytes int64  `json:"bytes"`
	// Space is the pool on the pod's node as of now, as in kubectl stow nodes.
	Space *disks.Space `json:"space,omitempty"`
}

func (x *explainer) explainPlacement() {
	p := &x.Placement
	// A binding leaves no trace in managedFields, so this one came with the pod.
	if x.Node == "" || cluster.WrittenAt(x.pod, "nodeName", time.Time{}).IsZero() {
		p.Scheduler = x.pod.Spec.SchedulerName
	}
	spread, spreadErr := podintent.ParseSpread(&x.pod.ObjectMeta)
	need, needErr := headroom.Need(x.pod)
	if err := errors.Join(spreadErr, needErr); err != nil {
		p.Problems = strings.Split(err.Error(), "\n")
		x.advise("Correct the annotation in the pod and its workload.", "")
	}
	for _, n := range need {
		p.Disks = append(p.Disks, diskNeed{Pool: n.Pool, Bytes: n.Bytes})
	}
	if fencing.HasEnded(x.pod) {
		p.Disks = nil
		return
	}
	if spread.Group != "" {
		x.explainGroup(spread)
	}
	if x.Node != "" && len(need)+len(claims.OfPod(x.pod)) > 0 {
		x.explainDisks()
	}
	if p.Group == nil && len(p.Disks) == 0 {
		return
	}
	if p.Ignored = p.Scheduler == ""; !p.Ignored {
		ours, err := x.install().IsOurScheduler(p.Scheduler)
		p.Ignored = x.read("whether the scheduler "+p.Scheduler+" is KubeStow's", err) && !ours
	}
	if _, asked := x.pod.Annotations[v1alpha1.AnnotationDisk]; p.Ignored && (asked || p.Group != nil) {
		x.advise("To have spread and disk headroom checked, give the workload schedulerName: "+v1alpha1.DefaultSchedulerName+" and no nodeName, or opt its namespace in.", "")
	}
}

func (x *explainer) explainGroup(spread podintent.Spread) {
	group := &replicaGroup{Name: spread.Group, Required: spread.Required, SpreadBy: spread.By, MaxPerDomain: spread.MaxPerDomain}
	x.Placement.Group = group
	if spread.By == "" {
		group.Domain = x.Node
	} else if x.Node != "" {
		if node, err := x.node(x.Node); x.read("its domain", err) && node != nil {
			group.Domain = node.Labels[spread.By]
		}
	}
	replicas, err := x.replicas()
	if !x.read("its replica group", err) {
		return
	}
	group.Others = []placedReplica{}
	for i := range replicas {
		if other := &replicas[i]; other.Name != x.Name && other.Spec.NodeName != "" && !fencing.HasEnded(other) {
			group.Others = append(group.Others, placedReplica{other.Name, other.Spec.NodeName, other.DeletionTimestamp != nil})
		}
	}
	slices.SortFunc(group.Others, func(a, b placedReplica) int { return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Pod, b.Pod)) })
}

func (x *explainer) explainDisks() {
	const part = "its node's disks"
	p := &x.Placement
	disk, err := x.nodeDisk(x.Node)
	if !x.read(part, err) {
		return
	}
	if disk == nil {
		if len(p.Disks) > 0 {
			x.doubtDisks("node " + x.Node + " has no disk report")
		}
		return
	}
	if x.addPoolClaims(disk); len(p.Disks) == 0 {
		return
	}
	state, err := x.promises()
	if !x.read(part, err) {
		return
	}
	node := disks.Summarize(state, x.now)[0]
	if node.Report == disks.ReportStale {
		x.doubtDisks("the figures of node " + x.Node + " are " + output.Age(x.now.Sub(node.ReportedAt.Time)) + " old")
	}
	for i := range p.Disks {
		need := &p.Disks[i]
		switch at := slices.IndexFunc(node.Pools, func(pool disks.Pool) bool { return pool.Name == need.Pool }); {
		case at < 0:
			p.Problems = append(p.Problems, "node "+x.Node+" has no pool "+need.Pool)
		case node.Pools[at].Space == nil:
			x.doubtDisks("pool " + need.Pool + " is not measured: " + node.Pools[at].Problem)
		default:
			if need.Space = node.Pools[at].Space; need.Space.HeadroomBytes < 0 {
				x.advise("Free space in pool "+need.Pool+" of its node, which cannot keep all its promises.", "kubectl stow nodes "+x.Node)
			}
		}
	}
}

func (x *explainer) doubtDisks(problem string) {
	x.Placement.Problems = append(x.Placement.Problems, problem)
	x.advise("See why the agent of node "+x.Node+" does not report its disks.", "kubectl stow doctor")
}

func (x *explainer) addPoolClaims(disk *v1alpha1.NodeDisk) {
	for _, name := range claims.OfPod(x.pod) {
		stored, err := x.storage.Claim(x.pod.Namespace, name)
		if !x.read("its claims", err) || stored == nil {
			continue
		}
		claim := headroom.ClaimOf(stored)
		for _, filesystem := range disk.Status.Filesystems {
			for _, pool := range filesystem.Pools {
				if slices.Contains(pool.StorageClasses, claim.Class) {
					x.Placement.Disks = append(x.Placement.Disks, diskNeed{Pool: pool.Name, Claim: name, Bytes: claim.Bytes})
				}
			}
		}
	}
}

func (x *explainer) explainChanges() {
	for name := range strings.SplitSeq(x.pod.Annotations[v1alpha1.AnnotationApplied], ",") {
		if name != "" {
			x.Changes = append(x.Changes, podChange{name, describeChange(x.pod, name)})
		}
	}
	if names := x.pod.Annotations[v1alpha1.AnnotationInjectedSidecars]; names != "" {
		x.Changes = append(x.Changes, podChange{"sidecars", "added the OnDemandSidecars " + names})
	}
	x.unchanged = "Nothing is recorded on the pod."
	if namespace, err := x.namespace(x.pod.Namespace); x.read("its namespace's Profile", err) && namespace != nil {
		if x.Profile = namespace.Labels[v1alpha1.LabelProfile]; x.Profile == "" {
			x.unchanged = "Nothing: namespace " + x.pod.Namespace + " has not opted in."
		}
	}
}

// describeChange gives a value only where the pod shows which one the webhook wrote.
func describeChange(pod *corev1.Pod, name string) string {
	switch name {
	case "schedulerName":
		return "sent it to the scheduler " + pod.Spec.SchedulerName
	case "priorityClassName":
		return "gave it the PriorityClass " + pod.Spec.PriorityClassName
	case "imagePullPolicy":
		return "set the Profile's pull policy"
	case "resources":
		return "filled in the Profile's requests and limits"
	case "tolerations", "nodeSelector", "env":
		return "added the Profile's entries"
	case profile.AppliedImport:
		return fmt.Sprintf("added the init container %s, which fills volume %s", profile.ImportContainer, pod.Annotations[v1alpha1.AnnotationImportInto])
	case profile.AppliedFSGroup:
		return "set an fsGroup, so that the import can write its volume"
	case profile.AppliedGate:
		return "added the gate " + v1alpha1.GateImport + ", as a claim had an unfinished Import"
	case profile.AppliedLock:
		return "added the gate " + v1alpha1.GateSync + ", as a claim that it writes was a Sync's target or on standby"
	case profile.AppliedHold:
		return "made it wait for other writers of its volumes, and stay on a lost node"
	case profile.AppliedTurn:
		return "added the gate " + v1alpha1.GateFencing + ", as a held pod may have one of its volumes, or a claim was not bound yet"
	}
	return "a change that this version of the plugin does not know"
}
