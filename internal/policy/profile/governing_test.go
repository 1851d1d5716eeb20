package profile

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

func labelled(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.LabelProfile: name}}}
}

func TestOf(t *testing.T) {
	type outcome struct {
		optedIn, missing, fenced bool
		mode, lost               string
	}
	own := &v1alpha1.Profile{Spec: v1alpha1.ProfileSpec{Mode: v1alpha1.ModeWarn, Fencing: &v1alpha1.Fencing{}}}
	for name, c := range map[string]struct {
		namespace *corev1.Namespace
		stored    *v1alpha1.Profile
		want      outcome
	}{
		"no namespace":           {nil, own, outcome{}},
		"no label":               {&corev1.Namespace{}, own, outcome{}},
		"a Profile":              {labelled("prod"), own, outcome{optedIn: true, fenced: true, mode: "Warn"}},
		"a missing Profile":      {labelled("prod"), nil, outcome{optedIn: true, missing: true, lost: "prod"}},
		"default":                {labelled("default"), own, outcome{optedIn: true, fenced: true, mode: "Warn"}},
		"default with no object": {labelled("default"), nil, outcome{optedIn: true, mode: "Enforce", lost: "default"}},
		"an empty label":         {labelled(""), own, outcome{optedIn: true, missing: true, lost: `""`}},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := Of(c.namespace, func(string) (*v1alpha1.Profile, error) { return c.stored, nil })
			got := outcome{optedIn: g.OptedIn, missing: g.Missing(), fenced: g.Fencing() != nil, lost: g.Lost()}
			if g.Spec != nil {
				got.mode = string(g.Spec.Mode)
			}
			if err != nil || got != c.want {
				t.Errorf("got %+v and error %v, want %+v", got, err, c.want)
			}
		})
	}
}

func TestAnUnreadableDefaultIsNotTheBuiltInOne(t *testing.T) {
	refused := errors.New("refused")
	g, err := Of(labelled("default"), func(string) (*v1alpha1.Profile, error) { return nil, refused })
	if !errors.Is(err, refused) || g.Spec != nil {
		t.Errorf("got %+v and error %v, want only the error", g, err)
	}
}
