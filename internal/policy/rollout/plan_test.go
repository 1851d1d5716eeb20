package rollout

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/injection"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

var (
	start          = time.Unix(1_800_000_000, 0)
	target, others = packLabels(labels.Set{"app": "a"}), packLabels(labels.Set{"app": "ab", "my-app": "a"})
)

func wanted() *injection.Sidecar {
	s := &injection.Sidecar{OnDemandSidecar: &v1alpha1.OnDemandSidecar{}, Revision: "r2", Fingerprint: "f", Selector: labels.Set{"app": "a"}.AsSelector()}
	s.Name, s.Decision.Wanted, s.Decision.Approved = "side", true, "f"
	return s
}

func TestDecide(t *testing.T) {
	carry := func(p *Pod, revision string) {
		p.Sidecars = []Carried{{Injected: injection.Injected{Name: "side", Revision: revision}}}
	}
	stamp := sidecarapi.Stamp{Goal: injection.Digest([]string{"side", "r2"}), At: start}.String()
	for name, c := range map[string]struct {
		change func(*Workload, *Pod, *injection.Sidecar)
		want   Action
	}{
		"lacks it":           {func(*Workload, *Pod, *injection.Sidecar) {}, Roll},
		"has it":             {func(_ *Workload, p *Pod, _ *injection.Sidecar) { carry(p, "r2") }, Leave},
		"has an old one":     {func(_ *Workload, p *Pod, _ *injection.Sidecar) { carry(p, "r1") }, Roll},
		"no longer wanted":   {func(_ *Workload, p *Pod, s *injection.Sidecar) { carry(p, "r2"); s.Decision.Wanted = false }, Roll},
		"new spec untried":   {func(_ *Workload, p *Pod, s *injection.Sidecar) { carry(p, "r1"); s.Decision.Approved = "old" }, Leave},
		"excepted":           {func(w *Workload, _ *Pod, s *injection.Sidecar) { s.Decision.Except = []sidecarapi.Owner{w.Owner} }, Leave},
		"rollout under way":  {func(w *Workload, _ *Pod, _ *injection.Sidecar) { w.Stamp = stamp }, Await},
		"missed by it":       {func(w *Workload, p *Pod, _ *injection.Sidecar) { w.Stamp, p.Stamp = stamp, stamp }, Roll},
		"paused":             {func(w *Workload, _ *Pod, _ *injection.Sidecar) { w.CannotRoll = "is paused" }, GiveUp},
		"pod labelled in":    {func(w *Workload, _ *Pod, _ *injection.Sidecar) { w.Labels = others }, Leave},
		"pod labelled out":   {func(_ *Workload, p *Pod, _ *injection.Sidecar) { carry(p, "r2"); p.Labels = others }, Leave},
		"no longer selected": {func(w *Workload, p *Pod, _ *injection.Sidecar) { carry(p, "r2"); w.Labels, p.Labels = others, others }, Roll},
		"malformed selector": {func(_ *Workload, p *Pod, s *injection.Sidecar) { carry(p, "r2"); s.Selector = nil }, Leave},
	} {
		w, pod, s := &Workload{Labels: target}, &Pod{Labels: target}, wanted()
		c.change(w, pod, s)
		if got := Decide(w, []*Pod{pod}, []*injection.Sidecar{s}, sidecarapi.Stamp{}, start).Action; got != c.want {
			t.Errorf("%s: got action %d, want %d", name, got, c.want)
		}
	}
}

func TestRolloutsThatDoNotHelpBackOff(t *testing.T) {
	for _, reverted := range []bool{false, true} {
		w, pod := &Workload{Labels: target}, &Pod{Labels: target}
		var written sidecarapi.Stamp
		var minutes []int
		for minute := range 4 * 24 * 60 {
			plan := Decide(w, []*Pod{pod}, []*injection.Sidecar{wanted()}, written, start.Add(time.Duration(minute)*time.Minute))
			if plan.Action != Roll {
				continue
			}
			// Either only this process remembers the stamp, or only the cluster does.
			if minutes = append(minutes, minute); reverted {
				written = plan.Stamp
			} else {
				w.Stamp, pod.Stamp = plan.Stamp.String(), plan.Stamp.String()
			}
		}
		if got, want := fmt.Sprint(minutes), "[0 1 2 6 22 86 342 1366 2806 4246 5686]"; got != want {
			t.Errorf("reverted %t: rolled in minutes %s, want %s", reverted, got, want)
		}
	}
}

func TestPodRecordsHoldOnToLittle(t *testing.T) {
	const pods, limit = 5000, 1024
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	records := make([]*Pod, pods)
	for i := range records {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "side", Args: []string{strings.Repeat("x", 10_000)}}}}}
		pod.Name, pod.Labels = fmt.Sprint("csi-rbd-provisioner-5d8f7c9b6d-", i), map[string]string{}
		pod.Annotations = map[string]string{v1alpha1.AnnotationInjectedSidecars: fmt.Sprintf("side=side@%012d", i)}
		for n := range 8 {
			pod.Labels[fmt.Sprint("app.kubernetes.io/label-", n)] = "csi-rbd-provisioner"
		}
		records[i] = PodOf(pod)
	}
	each := (heap() - before) / pods
	t.Logf("%d bytes for each pod", each)
	if each > limit || len(records[0].Sidecars) != 1 {
		t.Errorf("a record takes %d bytes, and the limit is %d: %+v", each, limit, records[0])
	}
}
