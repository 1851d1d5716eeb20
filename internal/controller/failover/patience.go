package failover

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// maxDoubt is how long a pod waits for those of other namespaces that name its storage and do not mount it.
const maxDoubt = 2 * time.Minute

// patience follows the pods that wait for another namespace, by their own. Only the
// gate's one worker touches it, and each wait starts anew with a new leader.
type patience struct {
	waits map[string]map[types.UID]foreignWait
}

type foreignWait struct {
	blocker types.UID
	// doubted is since when every blocker has been doubtful, or zero.
	doubted time.Time
}

func (p *patience) isOver(pod *corev1.Pod, now time.Time) bool {
	since := p.waits[pod.Namespace][pod.UID].doubted
	return !since.IsZero() && now.Sub(since) >= maxDoubt
}

// note takes all the turns of a namespace, and reports whether one waits for another.
func (p *patience) note(ctx context.Context, namespace string, turns []fencing.Turn, now time.Time) bool {
	waits := map[types.UID]foreignWait{}
	for _, turn := range turns {
		wait, waited := p.waits[namespace][turn.Pod.UID]
		switch b := turn.Blocker; {
		case turn.Passes() && waited && p.isOver(turn.Pod, now):
			// The API server has yet to agree.
		case b == nil || !b.Foreign:
			continue
		default:
			if wait.blocker != b.Pod.UID {
				log.FromContext(ctx).Info("A pod waits for storage that one of another namespace has", "pod", client.ObjectKeyFromObject(turn.Pod),
					"volume", b.Volume, "writer", client.ObjectKeyFromObject(b.Pod), "node", b.Pod.Spec.NodeName)
			}
			if wait.blocker = b.Pod.UID; !b.Doubtful || len(turn.OtherGates) > 0 || turn.Unbound != "" {
				wait.doubted = time.Time{}
			} else if wait.doubted.IsZero() {
				wait.doubted = now
			}
		}
		waits[turn.Pod.UID] = wait
	}
	if delete(p.waits, namespace); len(waits) == 0 {
		return false
	}
	if p.waits == nil {
		p.waits = map[string]map[types.UID]foreignWait{}
	}
	p.waits[namespace] = waits
	return true
}
