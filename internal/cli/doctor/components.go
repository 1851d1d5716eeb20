package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/disks"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/protocol/version"
)

const (
	reinstall    = "install the chart again: make deploy, helm upgrade --install, or kubectl apply of install.yaml"
	versionLabel = "app.kubernetes.io/version"

	// The chart refuses an older Kubernetes, and kube-scheduler supports an API server one minor version newer than itself.
	oldestKubernetes, builtOnKubernetes = 34, 37
)

var ourResources = []string{"datasets", "imports", "nodedisks", "ondemandsidecars", "profiles", "syncs"}

func checkAPI(e *evaluation) string {
	served, err := e.served(v1alpha1.GroupVersion.String())
	if !e.read(err) {
		return ""
	}
	if len(served) == 0 {
		e.found(v1alpha1.GroupVersion.String(), "check --context, or "+reinstall, "it is not served, so KubeStow is not installed here")
		return ""
	}
	for _, resource := range ourResources {
		if !served.Has(resource) {
			e.found("CustomResourceDefinition "+resource+"."+v1alpha1.GroupVersion.Group, reinstall, "it is not served")
		}
	}
	return fmt.Sprintf("all %d kinds are served", len(ourResources))
}

func checkDeployment(e *evaluation, c chart.Component) string {
	object := "Deployment " + e.Namespace + "/" + c.Workload()
	d, err := e.Deployment(c.Workload())
	var summary string
	switch {
	case !e.read(err):
	case d == nil:
		e.found(object, reinstall, "it does not exist")
		return ""
	case ptr.Deref(d.Spec.Replicas, 1) == 0:
		e.found(object, fmt.Sprintf("set the chart's %s.replicas, or run: kubectl -n %s scale deployment %s --replicas 2", c, e.Namespace, d.Name), "it is scaled to zero")
		return ""
	default:
		wanted := ptr.Deref(d.Spec.Replicas, 1)
		if summary = fmt.Sprintf("%d of %d pods ready", d.Status.ReadyReplicas, wanted); d.Status.ReadyReplicas < wanted {
			e.found(object, e.lookAt(c), "%s%s", summary, creationFailure(d))
		}
	}
	if unelected, _ := e.ManagerHas("leader-elect", "false"); unelected && c == chart.Manager {
		return summary + ", with no election"
	}
	if down, err := e.Leaderless(c); e.read(err) && down != "" {
		e.found(object, e.lookAt(c), "no %s is at work: %s", c, down)
	}
	return summary + ", and the lease is fresh"
}

func creationFailure(d *appsv1.Deployment) string {
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return ": " + c.Message
		}
	}
	return ""
}

func checkAgents(e *evaluation) string {
	object := "DaemonSet " + e.Namespace + "/" + chart.Agent.Workload()
	d, err := e.DaemonSet(chart.Agent.Workload())
	if !e.read(err) {
		return ""
	}
	if d == nil {
		e.found(object, reinstall, "it does not exist")
		return ""
	}
	s := d.Status
	summary := fmt.Sprintf("%d of %d pods ready", s.NumberReady, s.DesiredNumberScheduled)
	switch {
	case s.DesiredNumberScheduled == 0:
		e.found(object, "correct the chart's agent.nodeSelector, agent.affinity and agent.tolerations", "it runs on no node")
	case s.CurrentNumberScheduled < s.DesiredNumberScheduled:
		e.found(object, fmt.Sprintf("kubectl -n %s describe daemonset %s; its namespace must allow Pod Security privileged", e.Namespace, d.Name),
			"only %d of %d pods were created", s.CurrentNumberScheduled, s.DesiredNumberScheduled)
	case s.NumberReady < s.DesiredNumberScheduled:
		e.found(object, e.lookAt(chart.Agent), "%s", summary)
	}
	return summary
}

// A release is what one workload runs.
type release struct {
	version, image string
	// outdated counts its pods of an earlier template.
	outdated int32
}

func releaseOf(template *corev1.PodTemplateSpec, c chart.Component, outdated int32) release {
	r := release{version: template.Labels[versionLabel], outdated: outdated}
	for _, container := range template.Spec.Containers {
		if container.Name == string(c) {
			r.image = container.Image
		}
	}
	return r
}

// checkKubernetes finds where the API server and the scheduler that we build on do not match.
func checkKubernetes(e *evaluation) {
	object := "Kubernetes " + e.kubernetes.GitVersion
	if minor, err := version.KubernetesMinor(&e.kubernetes); e.read(err) && (minor < oldestKubernetes || minor > builtOnKubernetes+1) {
		e.found(object, "upgrade whichever of the two is behind", "it serves the API of 1.%d, and this KubeStow is for 1.%d to 1.%d", minor, oldestKubernetes, builtOnKubernetes+1)
	}
	for _, apiVersion := range []string{"v1", "v1beta2", "v1alpha3"} {
		if served, err := e.served("resource.k8s.io/" + apiVersion); !e.read(err) || !served.Has("devicetaintrules") {
			continue
		}
		if apiVersion != "v1" {
			e.found(object, "upgrade Kubernetes to 1.37, or leave pods that claim devices to the stock scheduler",
				"it serves DeviceTaintRules as %s, and stow-scheduler reads only v1, so it may give pods tainted devices", apiVersion)
		}
		return
	}
}

func checkVersions(e *evaluation) string {
	checkKubernetes(e)
	releases := map[chart.Component]release{}
	for _, c := range []chart.Component{chart.Manager, chart.Scheduler} {
		if d, err := e.Deployment(c.Workload()); e.read(err) && d != nil {
			releases[c] = releaseOf(&d.Spec.Template, c, d.Status.Replicas-d.Status.UpdatedReplicas)
		}
	}
	if d, err := e.DaemonSet(chart.Agent.Workload()); e.read(err) && d != nil {
		releases[chart.Agent] = releaseOf(&d.Spec.Template, chart.Agent, d.Status.CurrentNumberScheduled-d.Status.UpdatedNumberScheduled)
	}
	manager, installed := releases[chart.Manager]
	if !installed {
		if len(e.NotChecked) == 0 {
			e.read(errors.New("there is no manager to compare with"))
		}
		return ""
	}
	for _, c := range slices.Sorted(maps.Keys(releases)) {
		r := releases[c]
		if r.image != manager.image || r.version != manager.version {
			e.found(c.Workload(), reinstall, "it runs %s (%s), and the manager %s (%s)", r.image, r.version, manager.image, manager.version)
		}
		if r.outdated > 0 {
			e.found(c.Workload(), "let the rollout finish; if it does not, "+e.lookAt(c), "it still has %s of an earlier revision", output.Count(int(r.outdated), "pod"))
		}
	}
	plugin, pluginErr := utilversion.ParseGeneric(version.Version)
	deployed, deployedErr := utilversion.ParseGeneric(manager.version)
	if cmp.Or(pluginErr, deployedErr) != nil {
		e.read(fmt.Errorf("the plugin's version %q cannot be compared with the chart's %q", version.Version, manager.version))
	} else if plugin.Major() != deployed.Major() || plugin.Minor() != deployed.Minor() {
		e.found("kubectl-stow", "use the plugin of the installed release, as this one may judge by other rules", "it is %s, and the chart is %s", version.Version, manager.version)
	}
	return fmt.Sprintf("KubeStow %s on Kubernetes %s", manager.version, e.kubernetes.GitVersion)
}

func checkDisks(e *evaluation) string {
	// A node that the agent is kept from is meant to have no report.
	var agentPod corev1.Pod
	d, err := e.DaemonSet(chart.Agent.Workload())
	selectionKnown := e.read(err)
	if d != nil {
		agentPod.Spec = d.Spec.Template.Spec
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(&agentPod)
	nodes, lost := sets.New[string](), sets.New[string]()
	err = e.eachNode(func(node *corev1.Node) {
		if matches, _ := affinity.Match(node); matches {
			nodes.Insert(node.Name)
		}
		if fencing.StateOfNode(node) != fencing.NodeReporting {
			lost.Insert(node.Name)
		}
	})
	if !e.read(err) {
		return ""
	}
	silent := func(node, what string) {
		if lost.Has(node) {
			e.found("Node "+node, "bring the node back, or remove it once it is off", "it is unreachable, and %s", what)
		} else {
			e.found("Node "+node, fmt.Sprintf("look at its agent: kubectl -n %s get pods -l app.kubernetes.io/component=agent -o wide", e.Namespace), "%s", what)
		}
	}
	unheard := nodes.Clone()
	err = e.eachNodeDisk(func(disk *v1alpha1.NodeDisk) {
		at := disks.ReportedAt(disk)
		if !nodes.Has(disk.Name) || at.IsZero() {
			return
		}
		if unheard.Delete(disk.Name); e.now().Sub(at.Time) > disks.StaleAfter {
			silent(disk.Name, "its disk report is "+output.Age(e.now().Sub(at.Time))+" old")
		}
		for _, problem := range disk.Status.Problems {
			e.found("Node "+disk.Name, "mend the directory on the node, or the pool's path in the chart", "pool %s: %s", problem.Pool, strings.TrimSpace(problem.Message))
		}
	})
	if e.read(err) && selectionKnown {
		for _, node := range sets.List(unheard) {
			silent(node, "it has no disk report")
		}
	}
	return "fresh reports from " + output.Count(len(nodes), "node")
}
