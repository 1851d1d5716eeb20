package syncs

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/scaledown"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// worthANode reports whether a pass is under way that an autoscaler should wait for.
// After its first, a continuous Sync's passes are small and may never stop.
func (r reading) worthANode(continuous bool) bool {
	return r.phase == moverapi.PhaseSyncing && (!continuous || r.passes == 0)
}

// onePass reports whether the sender ends with its pass.
func (f *facts) onePass() bool { return f.sync.Spec.Trigger.Manual != "" || f.method.bySnapshot }

// guardMovers tells autoscalers whether the movers may be evicted. A failure must not stop the Sync.
func (p *pass) guardMovers(ctx context.Context, pods [len(sides)]*corev1.Pod) {
	p.memory.Lock()
	latest := p.memory.Known.latest
	p.memory.Unlock()
	copying := p.onePass() && p.ends[sender].pod.Live()
	if reporting := p.reporting(); !copying && reporting.UID != "" {
		if latest.Pod == "" {
			return // A new leader has yet to hear from the mover.
		}
		copying = latest.Fresh(reporting) && latest.worthANode(isContinuous(&p.sync.Spec))
	}
	for _, s := range sides {
		if !p.ends[s].pod.Live() {
			continue
		}
		if changes := scaledown.Mover(pods[s].Annotations, copying); len(changes) > 0 {
			err := p.Client.Patch(ctx, &corev1.Pod{ObjectMeta: identity(pods[s])}, reconcile.MetadataPatch{ResourceVersion: pods[s].ResourceVersion, Annotations: changes})
			if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				log.FromContext(ctx).Error(err, "Cannot annotate a mover for autoscalers", "pod", pods[s].Name)
			}
		}
	}
}
