package sidecar

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/injection"
)

func TestSidecarsWithTheSameDemandShareOneReading(t *testing.T) {
	// A malformed expression starts no watch, and gives each reading a problem of its own.
	asking := func(name, when string) *injection.Sidecar {
		return &injection.Sidecar{OnDemandSidecar: &v1alpha1.OnDemandSidecar{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       v1alpha1.OnDemandSidecarSpec{Demand: v1alpha1.SidecarDemand{APIVersion: "v1", Kind: "ConfigMap", When: when}},
		}}
	}
	a, b, other := asking("a", "("), asking("b", "("), asking("other", ")")
	r := &reconciler{namespaces: map[string]*watches{}}
	p := &pass{sidecars: []*injection.Sidecar{a, b, other}, readings: map[string]reading{}}
	p.watches = r.watchesOf("ns", false, p.sidecars)
	if err := p.observe(t.Context()); err != nil {
		t.Fatal(err)
	}
	if len(p.readings) != 3 || p.readings["a"] != p.readings["b"] || p.readings["a"] == p.readings["other"] {
		t.Errorf("got the readings %+v, want one for a and b, and another", p.readings)
	}

	shared := p.watches.demands[a.Spec.Demand]
	if left := r.watchesOf("ns", false, []*injection.Sidecar{b}).demands; len(left) != 1 || left[b.Spec.Demand] != shared {
		t.Errorf("b alone has the readers %v, want the one that it shared", left)
	}
}
