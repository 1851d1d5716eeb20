package moverrun

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/internal/policy/moverpod"
)

func TestSlimPodsKeepTheirState(t *testing.T) {
	const (
		mover   = `name: ` + moverpod.ContainerName + `, image: kubestow, containerID: "containerd://1", `
		running = `containerStatuses: [{` + mover + `state: {running: {}}}]`
		unready = `conditions: [{type: Ready, status: "False"}, {type: ContainersReady, status: "True"}], `
	)
	for _, c := range []struct{ spec, status, reason string }{
		{status: running},
		{status: unready + running, reason: moverpod.ReasonNodeLost},
		{spec: `readinessGates: [{conditionType: mesh}]`, status: unready + running},
		{status: `conditions: [{type: PodScheduled, status: "False", message: full}]`, reason: moverpod.ReasonUnschedulable},
		{status: `initContainerStatuses: [{name: mesh, image: proxy, state: {waiting: {reason: ErrImagePull, message: denied}}}]`, reason: moverpod.ReasonImagePull},
		{status: `phase: Failed, conditions: [{type: Initialized, status: "True"}, {type: DisruptionTarget, status: "True", reason: Drain}]`, reason: moverpod.ReasonEvicted},
		{status: `phase: Failed, reason: Evicted, message: low on disk`, reason: moverpod.ReasonEvicted},
		{status: `containerStatuses: [{` + mover + `state: {terminated: {exitCode: 2, message: panic, finishedAt: "2026-01-01T00:00:00Z"}}}]`, reason: moverpod.ReasonPodFailed},
	} {
		pod := &corev1.Pod{}
		text := `{metadata: {name: a}, spec: {nodeName: node-1, containers: [{name: mover, args: [sync]}], ` + c.spec + `}, status: {` + c.status + `}}`
		if err := yaml.UnmarshalStrict([]byte(text), pod); err != nil {
			t.Fatal(err)
		}
		want := moverpod.StateOf(pod)
		Slim(pod)
		got := moverpod.StateOf(pod)
		if diff := cmp.Diff(want, got); diff != "" || got.Cause.Reason != c.reason {
			t.Errorf("%s: the reason is %q, want %q (-whole +slim):\n%s", c.status, got.Cause.Reason, c.reason, diff)
		}
		if pod.Spec.Containers != nil {
			t.Errorf("%s: it keeps its containers", c.status)
		}
	}
}
