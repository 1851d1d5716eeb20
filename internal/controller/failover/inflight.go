package failover

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/internal/mounts"
)

// maxFlight is the API server's default --request-timeout, after which it drops a request.
const maxFlight = time.Minute

// inFlight has the gated pods whose gate may yet go: a request to remove it got no
// answer, or the last leader may have sent one. Until that can no longer arrive, such
// a pod keeps its volumes from others. Only the gate's one worker touches it.
type inFlight struct {
	byPod map[types.UID]flight
	// inherited is set once it has the pods that the last leader left.
	inherited bool
}

type flight struct {
	// version is the only one that the request can change, and empty if it is not known.
	version string
	until   time.Time
}

// inherit takes the pods that are gated when this leader first knows them.
func (f *inFlight) inherit(index *mounts.FencingIndex, now time.Time) error {
	if f.inherited {
		return nil
	}
	waiting, err := index.AllWaiting()
	for _, pod := range waiting {
		f.add(pod, now)
	}
	f.inherited = err == nil
	return err
}

func (f *inFlight) add(pod *corev1.Pod, now time.Time) {
	if f.byPod == nil {
		f.byPod = map[types.UID]flight{}
	}
	f.byPod[pod.UID] = flight{pod.ResourceVersion, now.Add(maxFlight)}
}

// expire must come before the pods are read, as a request may arrive just after that.
func (f *inFlight) expire(now time.Time) {
	maps.DeleteFunc(f.byPod, func(_ types.UID, one flight) bool { return now.After(one.until) })
}

// land takes the gate off a copy of a pod, if a request under way could.
func (f *inFlight) land(pod *corev1.Pod) {
	if one, found := f.byPod[pod.UID]; found && (one.version == "" || one.version == pod.ResourceVersion) {
		pod.Spec.SchedulingGates = slices.DeleteFunc(pod.Spec.SchedulingGates, func(g corev1.PodSchedulingGate) bool { return g.Name == v1alpha1.GateFencing })
	}
}
