package moverpod

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestStateOf(t *testing.T) {
	mover := func(state string) string { return "containerStatuses: [{name: mover, state: {" + state + "}}]\n" }
	result := func(fields string) string { return mover(`terminated: {message: '{"version":1,` + fields + `}'}`) }
	const preempted = "conditions: [{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}]"
	for _, c := range []struct {
		status, reason, text string
		phase                Phase
	}{
		{"phase: Pending", "", "", Starting},
		{mover("running: {}"), "", "", Running},
		{result(`"succeeded":true`) + "phase: Running", "", "", Succeeded},
		{result(`"succeeded":true`) + "reason: Evicted", "", "", Succeeded},
		{result(`"reason":"NotFound","message":"GET https://u:p@host/x?sig=secret gave 404"`), "NotFound", "https://host/x?[redacted] gave 404", Failed},
		{result(`"reason":"MadeUp","message":"odd"`), ReasonPodFailed, "odd", Failed},
		{result(`"reason":"Interrupted"`) + preempted, ReasonEvicted, "PreemptionByScheduler", Failed},
		{mover("terminated: {exitCode: 137, reason: OOMKilled}"), ReasonOOMKilled, "limits.memory", Failed},
		{mover("terminated: {exitCode: 0}") + "phase: Succeeded", ReasonPodFailed, "no result", Failed},
		{"{phase: Failed, reason: Evicted, message: low on ephemeral-storage}", ReasonEvicted, "low on ephemeral-storage", Failed},
		{"{phase: Failed, reason: OutOfcpu}", ReasonPodFailed, "OutOfcpu", Failed},
		{mover("waiting: {reason: ImagePullBackOff, message: denied}"), ReasonImagePull, "denied", Stuck},
		{mover(`waiting: {reason: CreateContainerConfigError, message: 'secret "proxy" not found'}`), ReasonSecretMissing, "Secret proxy", Stuck},
		{"conditions: [{type: PodScheduled, status: 'False', message: no room}]", ReasonUnschedulable, "no room", Stuck},
		{mover("running: {}") + "conditions: [{type: Ready, status: 'False'}, {type: ContainersReady, status: 'True'}]", ReasonNodeLost, "may still be writing", Stuck},
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte(c.status), &pod.Status); err != nil {
			t.Fatal(err)
		}
		if got := StateOf(&pod); got.Phase != c.phase || got.Cause.Reason != c.reason || !strings.Contains(got.Cause.Message, c.text) {
			t.Errorf("%s\ngot %+v, want phase %d, %s: %s", c.status, got, c.phase, c.reason, c.text)
		}
	}
}
