package doctor

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
)

// ordinaryWaits are the reasons under which an object may rest for any length of time,
// or wait for something that is reported in its own right.
var ordinaryWaits = []string{"WaitingForConsumer", "WaitingForApplication", "WaitingForImport", "PeerSuspended", "Finishing", transfer.ReasonOwnerNotReady}

func checkImports(e *evaluation) string {
	all, err := e.imports()
	e.read(err)
	for i := range all {
		e.judgeTransfer(transfer.StatusOf(&all[i]))
	}
	return output.Count(len(all), "Import") + ", and none is stalled or stuck"
}

func checkDatasets(e *evaluation) string {
	count := 0
	e.read(e.eachDataset(func(ds *v1alpha1.Dataset) {
		count++
		// One that reads another's copies shows the same faults as their owner.
		if t := transfer.StatusOf(ds); !e.judgeTransfer(t) && ds.Spec.Source.Dataset == nil {
			e.judgeCopies(ds, t)
		}
	}))
	return output.Count(count, "Dataset") + ", and none is stalled, stuck or damaged"
}

func checkSyncs(e *evaluation) string {
	count := 0
	e.read(e.eachSync(func(s *v1alpha1.Sync) {
		count++
		t := transfer.StatusOf(s)
		snapshotted := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionSnapshotted)
		if !e.judgeTransfer(t) && t.SnapshotProblem != "" && snapshotted.Reason != "NoSnapshotYet" {
			e.found(transferObject(t), describeTransfer(t), "its snapshots fail: %s", t.SnapshotProblem)
		}
	}))
	return output.Count(count, "Sync") + ", and none is stalled or stuck"
}

func transferObject(t *transfer.Status) string {
	return string(t.Kind) + " " + t.Namespace + "/" + t.Name
}

func describeTransfer(t *transfer.Status) string {
	return "do what the message says; for more: kubectl describe " + t.Title() + " -n " + t.Namespace
}

// judgeTransfer reports whether it found a problem. What may pass by itself is one only once it has lasted.
func (e *evaluation) judgeTransfer(t *transfer.Status) bool {
	age := e.now().Sub(t.Since)
	switch {
	case t.State == transfer.Stalled:
		e.found(transferObject(t), describeTransfer(t), "it is stalled, for the reason %s: %s", t.Reason, t.Message)
	case age < e.stuckAfter:
		return false
	case t.State == transfer.Deleting:
		e.found(transferObject(t), describeTransfer(t), "it was deleted %s ago, and is still there: %s", output.Age(age), t.Message)
	case t.State == transfer.Retrying, t.State == transfer.Waiting && !slices.Contains(ordinaryWaits, t.Reason):
		e.found(transferObject(t), describeTransfer(t), "it has not been ready for %s, now for the reason %s: %s", output.Age(age), t.Reason, t.Message)
	default:
		return false
	}
	return true
}

// judgeCopies finds what can be wrong with a Dataset that is ready, or is at work.
func (e *evaluation) judgeCopies(ds *v1alpha1.Dataset, t *transfer.Status) {
	for _, c := range ds.Status.Copies {
		if c.State == v1alpha1.CopyDamaged {
			e.found(transferObject(t), "it is repaired by itself; replace the pods that read it, and check the node's disk", "its copy on %s is damaged: %s", c.Node, c.Message)
		}
	}
	if c := meta.FindStatusCondition(ds.Status.Conditions, v1alpha1.ConditionPeersUnreachable); c != nil && c.Status == metav1.ConditionTrue {
		e.found(transferObject(t), describeTransfer(t), "its copies cannot feed each other: %s", c.Message)
	}
	unserved := slices.DeleteFunc(slices.Clone(ds.Status.WaitingPods), func(p v1alpha1.WaitingPod) bool { return p.Reason == v1alpha1.WaitingForCopy })
	if len(unserved) > 0 {
		e.found(transferObject(t), describeTransfer(t), "no copy is coming for %s: %s", output.Count(len(unserved), "waiting pod"), unserved[0].Message)
	}
}
