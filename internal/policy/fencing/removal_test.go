package fencing_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestStakeOf(t *testing.T) {
	// The first pod is the one to remove.
	for texts, want := range map[string]string{
		"a /x +fenced @n":                      "x",
		"a /x @lost deleting":                  "x",
		"a /x":                                 "",
		"a /x @off":                            "",
		"a /x @lost Failed":                    "",
		"a /x ro +fenced @lost":                "",
		"a /x shared @lost":                    "",
		"a /x @lost guest, b /x @n guest":      "",
		"a /x /y @lost guest, b /y gated held": "y",
		"a /x @n guest, b /x held Failed":      "",
	} {
		pods := podsOf(strings.Split(texts, ",")...)
		var all []corev1.Pod
		for _, pod := range pods {
			pod.UID = types.UID(pod.Name)
			all = append(all, *pod)
		}
		stake, err := testGate().StakeOf(pods[0], func(string) ([]corev1.Pod, error) { return all, nil })
		var got string
		for _, volume := range stake.Volumes {
			got += volume.Name
		}
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", texts, got, err, want)
		}
	}
}
