package claimmark

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func claimWith(key, value string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{UID: "c", Annotations: map[string]string{key: value}}}
}

func TestReleasedCompletionKeepsItsBytes(t *testing.T) {
	const text = `{"version":1,"claimUID":"c","path":"p","time":"2026-01-02T03:04:05Z","bytes":7,"files":1,"contentDigest":"d"}`
	c, filled, err := ReadCompletion(claimWith("imports.kubestow.io/disk", text), "disk")
	if _, again := c.Annotation("disk"); !filled || err != nil || again != text {
		t.Errorf("got %s, %t, %v", again, filled, err)
	}
	if _, filled, err := ReadCompletion(claimWith(CompletionKey("disk"), `{"version":2,"claimUID":"c"}`), "disk"); filled || err == nil {
		t.Errorf("another version gave %t, %v", filled, err)
	}
}

func TestReleasedPromotionKeepsItsBytes(t *testing.T) {
	const text = `{"version":1,"pod":"app","sync":"s","resume":"r"}`
	if p, promoted, err := ReadPromotion(claimWith("syncs.kubestow.io/promoted", text)); !promoted || err != nil || p.Encode() != text {
		t.Errorf("got %s, %t, %v", p.Encode(), promoted, err)
	}
}

func TestAnyValueIsAPromotion(t *testing.T) {
	for text, foreign := range map[string]bool{"": false, "{": false, `{"version":2}`: true} {
		if _, promoted, err := ReadPromotion(claimWith(PromotionKey, text)); !promoted || (err != nil) != foreign {
			t.Errorf("%q gave %t, %v", text, promoted, err)
		}
	}
}
