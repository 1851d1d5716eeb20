package failover

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/internal/policy/fencing"
)

// foreignWaits has, by namespace and pod, the pod of another namespace that it waits for.
// A tenant's events must not name that one, so the log does. Only the gate's one worker touches it.
type foreignWaits map[string]map[types.UID]types.UID

// note takes all the turns of a namespace, and reports whether one waits for another.
func (f foreignWaits) note(ctx context.Context, namespace string, turns []fencing.Turn) bool {
	waits := map[types.UID]types.UID{}
	for _, turn := range turns {
		b := turn.Blocker
		if b == nil || !b.Foreign {
			continue
		}
		if waits[turn.Pod.UID] = b.Pod.UID; f[namespace][turn.Pod.UID] != b.Pod.UID {
			log.FromContext(ctx).Info("A pod waits for storage that one of another namespace has", "pod", client.ObjectKeyFromObject(turn.Pod),
				"volume", b.Volume, "writer", client.ObjectKeyFromObject(b.Pod), "node", b.Pod.Spec.NodeName)
		}
	}
	if f[namespace] = waits; len(waits) == 0 {
		delete(f, namespace)
	}
	return len(waits) > 0
}
