package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/pending"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// noCopyThere is how the scheduler refuses a node without a copy. It has checked the node's taints and free resources by then.
const noCopyThere = "PersistentVolume's node affinity"

// A usedDataset is one whose claim the pod names.
type usedDataset struct {
	*v1alpha1.Dataset
	status *transfer.Status
	// claim is nil until it has been made.
	claim *corev1.PersistentVolumeClaim
}

// owner names the Dataset whose spec decides where the copies are.
func (d usedDataset) owner() v1alpha1.DatasetReference {
	return *cmp.Or(d.Spec.Source.Dataset, &v1alpha1.DatasetReference{Namespace: d.Namespace, Name: d.Name})
}

func (d usedDataset) ownerTitle() string {
	if owner := d.Spec.Source.Dataset; owner != nil {
		return "Dataset " + owner.Name + " in namespace " + owner.Namespace
	}
	return "Dataset " + d.Name
}

func (d usedDataset) onOwner(verb, flags string) string {
	return fmt.Sprintf("kubectl %s dataset/%s%s -n %s", verb, d.owner().Name, flags, d.owner().Namespace)
}

func (d usedDataset) nodesWith(state string) (nodes []string) {
	for _, c := range d.Status.Copies {
		if c.State == state {
			nodes = append(nodes, c.Node)
		}
	}
	return nodes
}

// describeCopies has a line for each state that some copy is in.
func (d usedDataset) describeCopies() (lines []string) {
	for _, state := range []struct{ name, words string }{
		{v1alpha1.CopyReady, "ready"}, {v1alpha1.CopyCordoned, "cordoned"}, {v1alpha1.CopyUnreachable, "unreachable"},
		{v1alpha1.CopyDamaged, "damaged"}, {v1alpha1.CopyCopying, "being made"},
	} {
		if nodes := d.nodesWith(state.name); len(nodes) > 0 {
			lines = append(lines, state.words+": "+output.SomeOf(nodes))
		}
	}
	return lines
}

func isOfDataset(claim *corev1.PersistentVolumeClaim) bool {
	return strings.HasPrefix(claim.Spec.VolumeName, datasetdir.ReaderVolume("")) ||
		slices.ContainsFunc(claim.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == string(transfer.Dataset) })
}

func (x *explainer) usedDatasets() (used []usedDataset) {
	for _, name := range claims.OfPod(x.pod) {
		claim, err := x.storage.Claim(x.pod.Namespace, name)
		if !x.read("its claims", err) {
			return nil
		}
		if claim != nil && !isOfDataset(claim) {
			continue
		}
		if dataset, err := x.dataset(name); x.read("its Datasets", err) && dataset != nil {
			used = append(used, usedDataset{dataset, transfer.StatusOf(dataset), claim})
		}
	}
	return used
}

// explainDatasets is for a pod without a node.
func (x *explainer) explainDatasets() {
	for _, d := range x.usedDatasets() {
		if !x.explainDatasetClaim(d) {
			x.explainCopies(d)
		}
	}
}

// explainDatasetClaim reports whether the claim lets no new pod in, on any node.
func (x *explainer) explainDatasetClaim(d usedDataset) bool {
	switch {
	case d.DeletionTimestamp != nil:
		x.wait(podWait{Reason: waitDataset, Transfer: d.status, Message: "Dataset " + d.Name + " is being deleted, so no new pod gets its claim."})
		x.advise("Give the workload another claim, or create Dataset "+d.Name+" again once it has gone.", "")
	case d.status.Reason == transfer.ReasonNotShared:
		x.wait(podWait{Reason: waitDataset, Transfer: d.status,
			Message: fmt.Sprintf("Dataset %s names %s, which does not exist or is not shared with namespace %s.", d.Name, d.ownerTitle(), d.Namespace)})
		x.advise("Check that name, and have its owner add "+d.Namespace+" to spec.shareWith.", d.onOwner("edit", ""))
	case d.claim != nil && d.claim.DeletionTimestamp != nil:
		x.wait(podWait{Reason: waitDataset, Transfer: d.status, Message: "The claim of Dataset " + d.Name + " is being deleted, and is made again once no pod uses it."})
		x.advise("Stop the pods that still use the old claim. This one then starts by itself.", x.kubectl("describe pvc "+d.Name))
	case d.claim == nil || d.claim.Spec.VolumeName == "":
		x.awaitCopy(d, "Dataset "+d.Name+" has no copy to offer yet.")
	default:
		return false
	}
	return true
}

// explainCopies goes by what the manager says of the pod. That lists only so many, and may be behind.
func (x *explainer) explainCopies(d usedDataset) {
	var said v1alpha1.WaitingPod
	if i := slices.IndexFunc(d.Status.WaitingPods, func(p v1alpha1.WaitingPod) bool { return p.UID == x.pod.UID }); i >= 0 {
		said = d.Status.WaitingPods[i]
	}
	answer := pending.SchedulerAnswer(x.pod)
	fitsElsewhere := answer != nil && strings.Contains(answer.Message, noCopyThere)
	incomplete := d.Status.ReadyReplicas < d.Status.Replicas || d.status.State != transfer.Ready
	misfit := "It fits no node that has a copy of Dataset " + d.Name + "."
	if d.Status.ReadyReplicas == 0 {
		misfit = "Dataset " + d.Name + " has no copy to offer yet."
		if len(d.Status.Copies) > len(d.nodesWith(v1alpha1.CopyCopying)) {
			misfit = "Dataset " + d.Name + " has no whole copy on a node that takes pods."
		}
	}
	refused := podWait{Reason: waitDataset, Transfer: d.status, Message: misfit, Details: append(d.describeCopies(), said.Message)}

	switch {
	case d.Status.ReadyReplicas > 0 && !fitsElsewhere:
		// A copy on another node would not help, so the scheduler's reasons are the ones.
		return
	case said.Reason == v1alpha1.WaitingForNode:
		x.wait(refused)
		x.advise("Make room for the pod on a node that may have a copy, or let the nodeSelector and pod.tolerations of "+d.ownerTitle()+" include a node where it fits.", d.onOwner("edit", ""))
	case said.Reason == v1alpha1.WaitingForCopy, said.Reason == "" && incomplete:
		x.awaitCopy(d, misfit)
	case said.Reason == "" && d.Spec.Source.Dataset == nil && d.Spec.Replicas == nil:
		x.wait(refused)
		x.advise("Let the nodeSelector and pod.tolerations of "+d.ownerTitle()+" include a node where the pod fits.", d.onOwner("edit", ""))
	default:
		x.wait(refused)
		x.advise("Let "+d.ownerTitle()+" have more copies. They are made where the waiting pods fit.",
			d.onOwner("patch", fmt.Sprintf(` --type=merge -p '{"spec":{"maxReplicas":%d}}'`, d.enoughCopies())))
	}
	if nodes := d.nodesWith(v1alpha1.CopyCordoned); len(nodes) > 0 {
		x.advise("Or, if node "+nodes[0]+" is back in service, use the copy that it has.", "kubectl uncordon "+nodes[0])
	}
}

// enoughCopies allows one more for each pod that waits for a higher limit.
func (d usedDataset) enoughCopies() int32 {
	var waiting int32
	for _, p := range d.Status.WaitingPods {
		if p.Reason == v1alpha1.WaitingForReplicas {
			waiting++
		}
	}
	return max(d.Status.Replicas, *cmp.Or(d.Spec.MaxReplicas, new(int32))) + max(1, waiting)
}

func (x *explainer) awaitCopy(d usedDataset, message string) {
	x.wait(podWait{Reason: waitDataset, Transfer: d.status, Message: message, Details: append(x.describeTransfer(d.status), d.describeCopies()...)})
	switch {
	case d.status.State == transfer.Working || d.status.State == transfer.Ready:
		x.advise("Wait for Dataset "+d.Name+". The pod then starts by itself.", x.kubectl("stow status "+d.status.Title()+" --watch"))
	case d.status.Reason == transfer.ReasonOwnerNotReady:
		x.advise("Have its owner fix what blocks "+d.ownerTitle()+". The pod then starts by itself.", d.onOwner("describe", ""))
	default:
		x.advise("Fix what blocks Dataset "+d.Name+". The pod then starts by itself.", x.kubectl("describe "+d.status.Title()))
	}
}

// explainCopiesOnNode is for a pod that has a node, whose copy may since have been damaged or withdrawn.
func (x *explainer) explainCopiesOnNode() {
	for _, d := range x.usedDatasets() {
		if x.State == podStarting && x.explainDatasetClaim(d) {
			continue
		}
		i := slices.IndexFunc(d.Status.Copies, func(c v1alpha1.DatasetCopy) bool { return c.Node == x.Node })
		switch {
		case d.DeletionTimestamp != nil || d.status.Reason == transfer.ReasonNotShared:
			x.Problems = append(x.Problems, dataProblem{"DatasetWithdrawn", "Dataset " + d.Name + " is being deleted or is no longer shared. The pod keeps its files, but a replacement will not start."})
			x.advise("Give the workload another claim before this pod ends.", "")
		case i >= 0 && d.Status.Copies[i].State == v1alpha1.CopyDamaged:
			x.Problems = append(x.Problems, dataProblem{"CopyDamaged",
				output.Sentence(strings.TrimSuffix(fmt.Sprintf("the copy of Dataset %s on its node is damaged: %s", d.Name, d.Status.Copies[i].Message), ": "))})
			x.advise("The copy is repaired by itself. If the pod may have read the damaged files, replace it.", x.kubectl("stow status "+d.status.Title()+" --watch"))
		}
	}
}
