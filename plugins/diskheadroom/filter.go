package diskheadroom

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	fwk "k8s.io/kube-scheduler/framework"

	"kubestow.io/kubestow/api/config"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// PreFilter works out the pod's need, or skips a pod that has none.
func (p *plugin) PreFilter(ctx context.Context, cycle fwk.CycleState, pod *corev1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	// The scheduler does not wait for a plugin's event handlers.
	select {
	case <-p.tracker.filled:
	case <-ctx.Done():
		return nil, fwk.AsStatus(context.Cause(ctx))
	}
	need, claims, err := p.needOf(pod)
	if err != nil {
		p.rejections.WithLabelValues(string(invalidPod)).Inc()
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, err.Error())
	}
	if len(need) == 0 {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	w := &waiter{pod: pod, need: need, staleAfter: p.args.StaleAfter.Duration, allowUnknown: p.args.OnUnknown == config.UnknownAllow}
	w.trust = w.trustAt(time.Now())
	p.tracker.wait(w)
	// If the pod's deletion came first, no later event would remove the waiter.
	if current, err := p.pods.Pods(pod.Namespace).Get(pod.Name); err != nil || current.UID != pod.UID {
		p.tracker.stopWaiting(pod.UID)
	}
	stateKey.Write(cycle, &state{waiter: w, claims: claims})
	return nil, nil
}

// needOf appends to the pod's own need one entry for each of its claims that still needs a place in a pool.
func (p *plugin) needOf(pod *corev1.Pod) ([]podintent.PoolBytes, []headroom.Claim, error) {
	need, err := headroom.Need(pod)
	if err != nil {
		return nil, nil, err
	}
	var claims []headroom.Claim
	seen := map[string]bool{}
	for i := range pod.Spec.Volumes {
		name := claimName(pod, &pod.Spec.Volumes[i])
		if name == "" || seen[name] {
			continue
		}
		seen[name] = true
		// VolumeBinding refuses a pod whose claim is missing.
		pvc, err := p.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil || pvc.Spec.VolumeName != "" {
			continue
		}
		claim := headroom.ClaimOf(pvc)
		if pool, ok := p.poolOf[claim.Class]; ok && !p.tracker.placed(claim.UID) {
			need = append(need, podintent.PoolBytes{Pool: pool, Bytes: claim.Bytes})
			claims = append(claims, claim)
		}
	}
	return need, claims, nil
}

func claimName(pod *corev1.Pod, volume *corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, volume)
	}
	return ""
}

// Filter refuses a node whose disks lack room, or are not known to have it.
func (p *plugin) Filter(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	return statusOf(p.fit(stateKey.Read(cycle), node.Node().Name))
}

func (p *plugin) fit(s *state, node string) headroom.Verdict {
	return s.fit(p.tracker.budget(node), s.others[node], s.trust)
}

func (p *plugin) PreFilterExtensions() fwk.PreFilterExtensions { return p }

// AddPod charges the node for a nominated pod, or for a victim that is spared.
func (p *plugin) AddPod(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, other fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	s, pod := stateKey.Read(cycle), other.GetPod()
	amounts, promised := p.tracker.freed(pod.UID)
	switch {
	case pod.Spec.NodeName != "":
	case promised: // Nominated while it is being bound: Reserve has charged it.
		return nil
	default:
		// A pod with a malformed annotation is never bound, so it needs nothing.
		if amounts, _, _ = p.needOf(pod); len(amounts) > 0 {
			s.crowded.Store(true)
		}
	}
	s.adjust(node.Node().Name, amounts, 1)
	return nil
}

// RemovePod credits the node with what the victim's removal really frees.
func (p *plugin) RemovePod(_ context.Context, cycle fwk.CycleState, _ *corev1.Pod, victim fwk.PodInfo, node fwk.NodeInfo) *fwk.Status {
	if victim.GetPod().DeletionTimestamp != nil {
		p.tracker.countOn(victim.GetPod())
	}
	amounts, _ := p.tracker.freed(victim.GetPod().UID)
	if s, name := stateKey.Read(cycle), node.Node().Name; len(amounts) > 0 {
		s.adjust(name, amounts, -1)
		// Before Filter looks, so that no report can come between unnoticed.
		s.freeable.Store(name, s.others[name])
	}
	return nil
}

func (s *state) adjust(node string, amounts []podintent.PoolBytes, sign int64) {
	if s.others == nil {
		s.others = map[string][]podintent.PoolBytes{}
	}
	for _, a := range amounts {
		s.others[node] = append(s.others[node], podintent.PoolBytes{Pool: a.Pool, Bytes: sign * a.Bytes})
	}
}
