package replicaspread

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/podintent"
)

func randomReplica(random *rand.Rand) *corev1.Pod {
	oneOf := func(values ...string) string { return values[random.IntN(len(values))] }
	pod := replica(oneOf("a", "b"), oneOf("", "db", "cache"), oneOf("", "db", "canary"), oneOf("1", "2"))
	pod.UID, pod.Spec.NodeName = types.UID(fmt.Sprint(random.IntN(12))), oneOf("n1", "n2", "n3")
	return pod
}

func TestIndexAgreesWithAPlainCount(t *testing.T) {
	for seed := range uint64(50) {
		random, x := rand.New(rand.NewPCG(seed, 0)), newIndex()
		pods, bound := map[types.UID]*corev1.Pod{}, map[types.UID]bool{}
		for step := range 200 {
			switch pod := randomReplica(random); random.IntN(4) {
			case 0:
				x.observe(pod)
				pods[pod.UID], bound[pod.UID] = pod, familyOf(pod) != family{}
			case 1:
				if x.reserve(pod, pod.Spec.NodeName); !bound[pod.UID] {
					pods[pod.UID] = pod
				}
			case 2:
				if x.unreserve(pod.UID); !bound[pod.UID] {
					delete(pods, pod.UID)
				}
			default:
				x.forget(pod.UID)
				delete(pods, pod.UID)
				delete(bound, pod.UID)
			}

			asked := randomReplica(random)
			f, r := familyOf(asked), podintent.RevisionOf(asked)
			counts, only := map[string]int{}, true
			for _, pod := range pods {
				if familyOf(pod) == f && f != (family{}) {
					counts[pod.Spec.NodeName]++
					only = only && podintent.RevisionOf(pod) == r
				}
			}
			if !maps.Equal(x.nodesOf(f), counts) || x.hasOnly(f, r) != only {
				t.Fatalf("seed %d, step %d: got %v and %t, want %v and %t", seed, step, x.nodesOf(f), x.hasOnly(f, r), counts, only)
			}
		}
		for uid := range pods {
			x.forget(uid)
		}
		if len(x.members)+len(x.cohorts) > 0 {
			t.Fatalf("seed %d: the empty index keeps %v and %v", seed, x.members, x.cohorts)
		}
	}
}

func TestScoringIsSkippedOnlyWhereTheFilterHasDecided(t *testing.T) {
	for name, test := range map[string]struct {
		annotations map[string]string
		runningHash string
		wantSkip    bool
	}{
		"one slot to a node":  {nil, "1", true},
		"during a rollout":    {nil, "0", false},
		"two slots to a node": {map[string]string{v1alpha1.AnnotationMaxPerDomain: "2"}, "1", false},
		"a preferred spread":  {map[string]string{v1alpha1.AnnotationSpread: "Preferred"}, "1", false},
	} {
		p := &plugin{index: newIndex()}
		p.index.reserve(replica("a", "db", "db", test.runningHash), "n1")
		pod := replica("a", "db", "db", "1")
		pod.Annotations = test.annotations
		status := p.PreScore(t.Context(), framework.NewCycleState(), pod, nil)
		if status.IsSkip() != test.wantSkip || status.Code() == fwk.Error {
			t.Errorf("%s: PreScore gave %v", name, status)
		}
	}
}
