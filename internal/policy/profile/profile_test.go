package profile

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

func TestEffective(t *testing.T) {
	builtIn := v1alpha1.ProfileSpec{Mode: "Enforce", Scheduling: v1alpha1.Scheduling{SchedulerName: "kubestow", Pods: "Storage"}}
	own := v1alpha1.ProfileSpec{Mode: "Warn", Scheduling: v1alpha1.Scheduling{SchedulerName: "packed", Pods: "All"}}
	backoff := func(initial, most time.Duration) v1alpha1.ProfileSpec {
		spec := builtIn
		spec.Importer.Retry.InitialBackoff.Duration, spec.Importer.Retry.MaxBackoff.Duration = initial, most
		return spec
	}
	builtIn, own.Importer = backoff(10*time.Second, 6*time.Minute), backoff(time.Second, time.Minute).Importer
	for p, want := range map[*v1alpha1.Profile]v1alpha1.ProfileSpec{
		nil: builtIn, {}: builtIn, {Spec: own}: own,
		{Spec: backoff(time.Hour, 0)}:   backoff(time.Hour, time.Hour),
		{Spec: backoff(0, time.Second)}: backoff(time.Second, time.Second),
	} {
		if diff := cmp.Diff(want, Effective(p)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestApplyRoutes(t *testing.T) {
	stock := corev1.PodSpec{SchedulerName: "default-scheduler"}
	for name, c := range map[string]struct {
		pods    v1alpha1.PodSelection
		storage bool
		spec    corev1.PodSpec
		routed  bool
	}{
		"storage pod":       {"Storage", true, stock, true},
		"not yet defaulted": {"Storage", true, corev1.PodSpec{}, true},
		"plain pod":         {"Storage", false, stock, false},
		"All":               {"All", false, stock, true},
		"None":              {"None", true, stock, false},
		"another scheduler": {"All", true, corev1.PodSpec{SchedulerName: "volcano"}, false},
		"already placed":    {"All", true, corev1.PodSpec{NodeName: "n"}, false},
	} {
		spec := Effective(nil)
		spec.Scheduling.Pods = c.pods
		pod := &corev1.Pod{Spec: c.spec}
		want := pod.DeepCopy()
		if c.routed {
			want.Spec.SchedulerName = "kubestow"
			want.Annotations = map[string]string{"kubestow.io/applied": "schedulerName"}
		}
		for _, wantChange := range []bool{c.routed, false} {
			if changed := Apply(pod, &spec, Facts{PoolClaim: c.storage}); (len(changed) > 0) != wantChange {
				t.Errorf("%s: reported the changes %v", name, changed)
			}
			if diff := cmp.Diff(want, pod); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
	}
}
