package dataset

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// The reasons of conditions and events, beside those of movers and their pods.
const (
	reasonCopied          = "Copied"
	reasonCopying         = "Copying"
	reasonTooFewNodes     = "TooFewNodes"
	reasonNoMatchingNodes = "NoMatchingNodes"
	reasonNodeNotReady    = "NodeNotReady"
	reasonNodeNotLabelled = "NodeNotLabelled"
	reasonAgentFailing    = "AgentFailing"
	reasonClaimPending    = "ClaimPending"
	// The chart's admission policies leave a claim alone while this is the reason.
	reasonClaimExists      = "ClaimExists"
	reasonWritableConsumer = "WritableConsumer"
	reasonNoDataPool       = "NoDataPool"
	reasonPoolMoved        = "PoolMoved"
	reasonSourceChanged    = "SourceChanged"
	reasonStorageLimit     = "StorageLimitExceeded"
	reasonSizeRequired     = "SizeRequired"
	reasonReadingOrigin    = "ReadingOrigin"
	reasonRepairing        = "Repairing"
	reasonDeleting         = "Deleting"
)

const maxListedCopies = 100

// statusOf describes the copies once the plan's orders have been given.
func statusOf(f *facts, p *plan) v1alpha1.DatasetStatus {
	status := v1alpha1.DatasetStatus{Replicas: int32(p.wanted), ReadyReplicas: int32(p.ready), ContentDigest: p.pinned.Digest}
	status.WaitingPods = f.demand.waiting
	status.Size = *resource.NewQuantity(f.size, resource.BinarySI)
	var unfinished, written, whole int64
	var ready []v1alpha1.DatasetCopy
	for i := range f.nodes {
		n := &f.nodes[i]
		order := p.orderFor(n)
		c := v1alpha1.DatasetCopy{Node: n.name, Bytes: n.bytes()}
		switch {
		case order.State == "":
			continue
		case order.State == datasetdir.Removing:
			c.State = v1alpha1.CopyRemoving
		case !n.up():
			c.State = v1alpha1.CopyUnreachable
		case order.State == datasetdir.Ready && n.cordoned:
			c.State, whole = v1alpha1.CopyCordoned, c.Bytes
		case order.State == datasetdir.Ready:
			c.State, whole = v1alpha1.CopyReady, c.Bytes
			ready = append(ready, c)
			continue
		default:
			c.State, unfinished, written = v1alpha1.CopyCopying, unfinished+1, written+max(c.Bytes, n.progress.BytesDone)
			if c.Message = n.damage(); c.Message != "" {
				c.State = v1alpha1.CopyDamaged
			}
			from := n.progress.Sources
			c.From = v1alpha1.CopySources{OriginBytes: max(from.Origin, 0), PeerBytes: max(from.Peers, 0), LocalBytes: max(from.Base, 0)}
			c.Progress, whole = progressOf(n), cmp.Or(whole, n.progress.BytesTotal)
		}
		status.Copies = append(status.Copies, c)
	}
	status.Copies = slices.Concat(status.Copies, ready)
	status.Copies = status.Copies[:min(len(status.Copies), maxListedCopies)]
	if unfinished > 0 && whole > 0 {
		status.Progress = percent(written/unfinished, whole)
	} else if unfinished > 0 {
		status.Progress = podintent.FormatBytes(written)
	}
	return status
}

// percent never says 100%, which is for a copy that is ready.
func percent(part, whole int64) string {
	return fmt.Sprintf("%d%%", int(max(0, min(99, 100*float64(part)/float64(whole)))))
}

// progressOf is empty if the node's mover has not answered.
func progressOf(n *node) string {
	switch p := n.progress; {
	case n.is(v1alpha1.NodeCopyFilled):
		return "Verifying"
	case p.Phase != moverapi.PhaseDownloading:
		return string(p.Phase)
	case p.BytesTotal == 0:
		return podintent.FormatBytes(p.BytesDone)
	default:
		return percent(p.BytesDone, p.BytesTotal)
	}
}

func (p *plan) complete() bool { return p.ready >= p.wanted }

func (p *plan) tally() string { return fmt.Sprintf("%d of %d copies are ready", p.ready, p.wanted) }

// outcome is that of a Dataset that waits for nothing but its copies.
func (p *plan) outcome(everyNode bool) reconcile.Outcome {
	switch {
	case everyNode && p.wanted == 0:
		return reconcile.Waiting(reasonNoMatchingNodes, "no ready node matches nodeSelector and has only taints that spec.pod tolerates")
	case p.complete():
		return reconcile.Ready(reasonCopied, "%s", p.tally())
	case len(p.waits) == 0:
		return reconcile.Waiting(reasonCopying, "%s", p.tally())
	}
	var waits []reconcile.Outcome
	for _, w := range p.waits {
		waits = append(waits, reconcile.Waiting(cmp.Or(w.Reason, reasonCopying), "%s", w.Message))
	}
	return p.told(reconcile.Worst(waits[0], waits[1:]...))
}

// told puts the count before an outcome's message.
func (p *plan) told(o reconcile.Outcome) reconcile.Outcome {
	o.Message = p.tally() + "; " + o.Message
	return o
}
