package rules

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

func diskPod(disk string, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Annotations: map[string]string{"kubestow.io/disk": disk}},
		Spec:       corev1.PodSpec{SchedulerName: "kubestow"},
	}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func limited(mode v1alpha1.Mode, size string) *v1alpha1.Profile {
	return &v1alpha1.Profile{
		ObjectMeta: metav1.ObjectMeta{Name: "prod"},
		Spec:       v1alpha1.ProfileSpec{Mode: mode, Scheduling: v1alpha1.Scheduling{MaxDiskPerPod: new(resource.MustParse(size))}},
	}
}

func TestPod(t *testing.T) {
	governed := func(p *v1alpha1.Profile) profile.Governing {
		return profile.Named("prod", p)
	}
	enforce, warn, missing := governed(limited("Enforce", "1Gi")), governed(limited("Warn", "1Gi")), governed(nil)
	astray := governed(&v1alpha1.Profile{Spec: v1alpha1.ProfileSpec{Scheduling: v1alpha1.Scheduling{SchedulerName: "kubestwo"}}})
	typo := func(p *corev1.Pod) { p.Annotations["kubestow.io/dsk"] = "" }
	group := func(p *corev1.Pod) { p.Labels = map[string]string{"kubestow.io/replica-group": "db"} }
	const (
		disk      = "metadata.annotations[kubestow.io/disk]: "
		tooMuch   = `asks for 2Gi in all, but Profile "prod" allows a pod 1Gi; ask for less, or have scheduling.maxDiskPerPod raised`
		unknown   = `metadata.annotations[kubestow.io/dsk]: Forbidden: unknown annotation; did you mean the annotation "kubestow.io/disk: 10Gi"?`
		noProfile = `metadata.namespace: Forbidden: the namespace's label kubestow.io/profile names the Profile "prod", which does not exist; create it, or run: kubectl label --overwrite namespace team kubestow.io/profile=default`
	)

	for name, c := range map[string]struct {
		profile  profile.Governing
		old, pod *corev1.Pod
		// want is the result and reason, then violations, then warnings.
		want []string
	}{
		"at the limit":                    {enforce, nil, diskPod("1Gi"), nil},
		"not opted in":                    {profile.Governing{}, nil, diskPod("?"), nil},
		"over, enforced":                  {enforce, nil, diskPod("1Gi,data=1Gi"), []string{"denied MaxDiskPerPod", disk + `Invalid value: "1Gi,data=1Gi": ` + tooMuch}},
		"over, warned":                    {warn, nil, diskPod("2Gi"), []string{"warned MaxDiskPerPod", disk + tooMuch}},
		"malformed is refused under Warn": {warn, nil, diskPod("2Gi", typo), []string{"denied InvalidMetadata", unknown, disk + tooMuch}},
		"all at once": {enforce, nil, diskPod("fast=2Gi", typo), []string{
			"denied InvalidMetadata", unknown, disk + `Invalid value: "fast=2Gi": ` + tooMuch, disk + `no node has a pool "fast"; the pools are: data, node`}},
		"missing profile": {missing, nil, diskPod("1Gi", typo), []string{"denied ProfileMissing", noProfile, unknown}},
		"nodeName": {enforce, nil, diskPod("1Gi", func(p *corev1.Pod) { p.Spec.NodeName = "n" }), []string{
			"warned IntentIgnored", "spec.nodeName: skips every scheduler, so neither spread nor disk headroom is checked; use node affinity instead"}},
		"another scheduler": {enforce, nil, diskPod("1Gi", func(p *corev1.Pod) { p.Spec.SchedulerName = "volcano" }), []string{
			"warned IntentIgnored", `spec.schedulerName: "volcano" checks neither spread nor disk headroom; set it to "kubestow"`}},
		"another scheduler, no intent": {enforce, nil, &corev1.Pod{Spec: corev1.PodSpec{SchedulerName: "volcano"}}, nil},
		"routed to no scheduler": {astray, nil, &corev1.Pod{Spec: corev1.PodSpec{SchedulerName: "kubestwo"}}, []string{
			"warned UnknownScheduler", `spec.schedulerName: Profile "prod" routes pods to "kubestwo", so they may stay Pending; KubeStow's scheduler answers to: kubestow`}},
		"update past the limit":      {enforce, diskPod("1Gi"), diskPod("2Gi"), []string{"denied MaxDiskPerPod", disk + `Invalid value: "2Gi": ` + tooMuch}},
		"update beside old faults":   {enforce, diskPod("2Gi", typo), diskPod("2Gi", typo, group), nil},
		"update, no profile":         {missing, diskPod("1Gi"), diskPod("1Gi", group), nil},
		"update of disk, no profile": {missing, diskPod("1Gi"), diskPod("2Gi"), []string{"denied ProfileMissing", noProfile}},
	} {
		v := Pod(Subject{Pod: c.pod, Old: c.old, Profile: c.profile, Installation: Installation{Pools: []string{"data", "node"}, SchedulerNames: []string{"kubestow"}}})
		var got []string
		if len(v.Violations) > 0 {
			got = []string{"denied " + v.Reason}
		} else if v.Reason != "" {
			got = []string{"warned " + v.Reason}
		}
		for _, violation := range v.Violations {
			got = append(got, violation.Error())
		}
		if diff := cmp.Diff(c.want, append(got, v.Warnings...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
