package headroom

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

func TestPromise(t *testing.T) {
	policy := Policy{
		ProfileOf: func(namespace string) string {
			return map[string]string{"in": "default", "limited": "small"}[namespace]
		},
		Profile: func(name string) *v1alpha1.Profile {
			if name != "small" {
				return nil
			}
			return &v1alpha1.Profile{Spec: v1alpha1.ProfileSpec{Scheduling: v1alpha1.Scheduling{MaxDiskPerPod: new(resource.MustParse("50"))}}}
		},
		Ours: func(name string) bool { return name == "kubestow" },
	}
	for name, test := range map[string]struct {
		namespace, scheduler, disk, request string
		want                                []podintent.PoolBytes
	}{
		"opted in":                {"in", "", "data=90", "0", in("data", 90)},
		"an overlap counts once":  {"in", "", "30", "20", in("node", 30)},
		"by the larger figure":    {"in", "", "30", "40", in("node", 40)},
		"another pool adds up":    {"in", "", "data=30", "20", append(in("data", 30), in("node", 20)...)},
		"not opted in":            {"out", "", "90", "20", in("node", 20)},
		"but on our scheduler":    {"out", "kubestow", "90", "0", in("node", 90)},
		"past the limit":          {"limited", "", "data=40,node=40", "0", append(in("data", 40), in("node", 10)...)},
		"a malformed annotation":  {"in", "", "lots", "20", in("node", 20)},
		"a promise of zero bytes": {"in", "", "0", "0", nil},
	} {
		t.Run(name, func(t *testing.T) {
			got := policy.Promise(&corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: test.namespace, Annotations: map[string]string{v1alpha1.AnnotationDisk: test.disk}},
				Spec: corev1.PodSpec{SchedulerName: test.scheduler, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{
					Requests: corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse(test.request)},
				}}}},
			})
			if diff := cmp.Diff(test.want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
