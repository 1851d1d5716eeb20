package fencing_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

func TestViolations(t *testing.T) {
	const (
		held   = `volumes: [{name: v, nfs: {}}]`
		abrupt = `, nodeName: a, terminationGracePeriodSeconds: 0`
		grace  = "spec.terminationGracePeriodSeconds"
	)
	settings := &v1alpha1.Fencing{Deny: []v1alpha1.Verdict{v1alpha1.VerdictMixed}}
	for text, want := range map[string][]string{
		`spec: {` + held + `, terminationGracePeriodSeconds: 1}`:                nil,
		`spec: {` + held + abrupt + `}`:                                         {grace, "spec.nodeName"},
		`metadata: {uid: "1"}, spec: {` + held + abrupt + `}`:                   {grace},
		`spec: {volumes: [{name: f, csi: {driver: drbd}}]` + abrupt + `}`:       nil,
		`spec: {volumes: [{name: f, csi: {driver: drbd}}, {name: v, nfs: {}}]}`: {"spec.volumes"},
	} {
		pod := parse[corev1.Pod](t, text)
		var got []string
		for _, err := range fencing.Violations(pod, settings, newFakeStorage().classify(t, pod)) {
			if got = append(got, err.Field); !strings.Contains(err.Detail, "v (nfs, which nothing fences);") {
				t.Errorf("%s does not blame the volume", err)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestSurgingRollouts(t *testing.T) {
	w, pod := newFakeStorage(), podWith(t, "nfs: {}", writes)
	rolling := func(amounts string) string { return "strategy: {rollingUpdate: {" + amounts + "}}" }
	for spec, want := range map[string]bool{
		``:                              true,
		`replicas: 0`:                   true,
		`replicas: 4`:                   true,
		`strategy: {type: Recreate}`:    false,
		rolling(`maxSurge: 0`):          false,
		rolling(`maxSurge: 0%`):         false,
		rolling(`maxSurge: 1%`):         true,
		rolling(`maxUnavailable: 1`):    false,
		rolling(`maxUnavailable: 99%`):  true,
		rolling(`maxUnavailable: 100%`): false,
		`replicas: 2, ` + rolling(`maxUnavailable: 1`): true,
		`replicas: 2, ` + rolling(`maxUnavailable: 2`): false,
	} {
		if errs := fencing.DeploymentViolations(parse[appsv1.DeploymentSpec](t, spec), pod, w.classify(t, pod)); (len(errs) > 0) != want {
			t.Errorf("Deployment {%s}: got %v", spec, errs)
		}
	}
	for strategy, want := range map[string]bool{
		``: false, `rollingUpdate: {}`: false, `rollingUpdate: {maxSurge: 0%}`: false, `rollingUpdate: {maxSurge: 1%}`: true,
		`rollingUpdate: {maxSurge: 2}`: true, `type: OnDelete, rollingUpdate: {maxSurge: 1}`: false,
	} {
		if errs := fencing.DaemonSetViolations(parse[appsv1.DaemonSetSpec](t, "updateStrategy: {"+strategy+"}"), pod, w.classify(t, pod)); (len(errs) > 0) != want {
			t.Errorf("DaemonSet {%s}: got %v", strategy, errs)
		}
	}
	for _, source := range []string{"csi: {driver: drbd}", "ephemeral: {volumeClaimTemplate: {spec: {storageClassName: plain}}}"} {
		pod := podWith(t, source, writes)
		if errs := fencing.DeploymentViolations(&appsv1.DeploymentSpec{}, pod, w.classify(t, pod)); len(errs) > 0 {
			t.Errorf("no pod waits for %s, yet: %v", source, errs)
		}
	}
}

func TestHasHold(t *testing.T) {
	const unreachable = "key: node.kubernetes.io/unreachable, operator: Exists"
	for tolerations, want := range map[string]bool{
		``:                      false,
		`{operator: Exists}`:    true,
		`{` + unreachable + `}`: true,
		`{` + unreachable + `, effect: NoSchedule}`:                         false,
		`{key: node.kubernetes.io/unreachable, value: x}`:                   false,
		`{key: node.kubernetes.io/not-ready, operator: Exists}`:             false,
		`{` + unreachable + `, tolerationSeconds: 300}, {operator: Exists}`: false,
		`{operator: Exists}, {` + unreachable + `, tolerationSeconds: 300}`: true,
	} {
		if got := fencing.HasHold(parse[corev1.Pod](t, "spec: {tolerations: ["+tolerations+"]}")); got != want {
			t.Errorf("[%s]: got %t", tolerations, got)
		}
	}
}
