package mutate

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	evanphx "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
)

func TestPatchKeepsWhatOurTypesLack(t *testing.T) {
	for name, c := range map[string]struct {
		sent   string
		change func(*corev1.PodSpec)
		want   string
	}{
		"a container that moves and changes": {
			`{"initContainers":[{"name":"own","future":1}]}`,
			func(s *corev1.PodSpec) {
				s.InitContainers[0].Image = "b"
				s.InitContainers = slices.Insert(s.InitContainers, 0, corev1.Container{Name: "new"})
			},
			`{"initContainers":[{"name":"new","resources":{}},{"name":"own","image":"b","future":1}]}`},
		"an item between two that are alike": {
			`{"tolerations":[{"key":"a"},{"key":"b","future":1,"tolerationSeconds":9223372036854775807},{"key":"a"}]}`,
			func(s *corev1.PodSpec) { s.Tolerations[0].Key = "c" },
			`{"tolerations":[{"key":"c"},{"key":"b","future":1,"tolerationSeconds":9223372036854775807},{"key":"a"}]}`},
		"variables of one name": {
			`{"containers":[{"name":"c","env":[{"name":"A"},{"name":"A","valueFrom":{"futureRef":{}}}]}]}`,
			func(s *corev1.PodSpec) { s.Containers[0].Env = s.Containers[0].Env[1:] },
			`{"containers":[{"name":"c","env":[{"name":"A","valueFrom":{"futureRef":{}}}]}]}`},
		"an object with only unknown fields": {
			`{"securityContext":{"future":1}}`,
			func(s *corev1.PodSpec) { s.SecurityContext.FSGroup = new(int64(7)) },
			`{"securityContext":{"future":1,"fsGroup":7}}`},
	} {
		t.Run(name, func(t *testing.T) {
			sent := []byte(`{"spec":` + c.sent + `}`)
			var before corev1.Pod
			if err := json.Unmarshal(sent, &before); err != nil {
				t.Fatal(err)
			}
			after := before.DeepCopy()
			c.change(&after.Spec)
			operations, err := Patch(sent, &before, after)
			text, encodeErr := json.Marshal(operations)
			patch, decodeErr := evanphx.DecodePatch(text)
			got, applyErr := patch.Apply(sent)
			if err := errors.Join(err, encodeErr, decodeErr, applyErr); err != nil {
				t.Fatal(err)
			}
			if want := `{"spec":` + c.want + `}`; !evanphx.Equal(got, []byte(want)) {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}
