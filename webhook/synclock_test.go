package webhook

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

func TestSyncLock(t *testing.T) {
	disk := func(key, value string) *corev1.PersistentVolumeClaim {
		claim := claimAged(time.Hour, corev1.ClaimBound)
		claim.Annotations = map[string]string{key: value}
		return claim
	}
	plain, promoted := disk("a", "b"), disk(claimmark.PromotionKey, claimmark.Promotion{Pod: "app"}.Encode())
	sync := &v1alpha1.Sync{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "copy"}, Spec: v1alpha1.SyncSpec{Target: v1alpha1.SyncTarget{ClaimName: "disk"}}}
	receiver := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "sync-copy-receiver", Labels: map[string]string{
		moverpod.LabelKind: moverpod.SyncKind, moverpod.LabelSide: "receiver", moverpod.LabelClaim: "1",
	}}}
	reader := []byte(`{"metadata":{},"spec":{"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"disk","readOnly":true}}]}}`)
	for name, c := range map[string]struct {
		stored, onlyLive objects
		gated            bool
		// why is what a pod is told that evades the gate.
		why string
	}{
		"no Sync":                      {stored: objects{plain}},
		"a Sync that is not cached":    {stored: objects{plain}, onlyLive: objects{sync}, gated: true, why: "target of Sync copy"},
		"no claim yet":                 {stored: objects{sync}, gated: true, why: "target of Sync copy"},
		"a deleted Sync's receiver":    {stored: objects{plain, receiver}, gated: true, why: "sync-copy-receiver may still be writing"},
		"a receiver that stops":        {stored: objects{promoted, sync, receiver}, gated: true, why: "may still be writing"},
		"a copy to finish":             {stored: objects{disk(claimmark.PromotionKey, claimmark.Promotion{Finishing: true}.Encode()), sync}, gated: true, why: "leave the copy whole"},
		"promoted":                     {stored: objects{promoted, sync}, gated: true},
		"on standby":                   {stored: objects{disk(claimmark.StandbyKey, claimmark.Standby{ClaimUID: "1", Sync: "copy"}.Encode())}, gated: true, why: "on standby"},
		"another release's standby":    {stored: objects{disk(claimmark.StandbyKey, `{"version":2}`)}, gated: true, why: "on standby"},
		"a standby that is not cached": {onlyLive: objects{disk(claimmark.StandbyKey, claimmark.Standby{ClaimUID: "1"}.Encode())}, gated: true, why: "on standby"},
		"another claim's standby":      {stored: objects{disk(claimmark.StandbyKey, claimmark.Standby{ClaimUID: "2"}.Encode())}},
	} {
		with := func(more objects) objects {
			return append(append(objects{team("prod"), limited("Enforce", "1Gi")}, c.stored...), more...)
		}
		hooks, _ := testAdmitter(t, with(nil), with(c.onlyLive))
		isGated := func(sent []byte) bool {
			got, _ := patchPod(t, hooks, sent)
			pod := parseYAML[corev1.Pod](t, got)
			return podintent.HasGate(&pod, v1alpha1.GateSync)
		}
		if writerGated, readerGated := isGated(onDisk("")), isGated(reader); writerGated != c.gated || readerGated {
			t.Errorf("%s: a writer is gated: %t, and a reader: %t", name, writerGated, readerGated)
		}
		for _, answer := range []string{
			validate(t, hooks, onDisk(`"nodeName":"n",`), nil),
			validate(t, hooks, onDisk(""), onDisk(`"schedulingGates":[{"name":"kubestow.io/sync"}],`)),
		} {
			if strings.HasPrefix(answer, "refused") != (c.why != "") || !strings.Contains(answer, c.why) {
				t.Errorf("%s: a pod without the gate is %s, want the reason %q", name, answer, c.why)
			}
		}
	}
}

// slowLister takes a second for each list.
type slowLister struct{ client.Reader }

func (r slowLister) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	time.Sleep(time.Second)
	return r.Reader.List(ctx, into, opts...)
}

func TestAPodWaitsForItsListsOnlyOnce(t *testing.T) {
	hooks, _ := testAdmitter(t, objects{team("default")}, nil)
	hooks.lookup.Live = slowLister{hooks.lookup.Live}
	pod := object[corev1.Pod](t, `metadata: {namespace: team}, spec: {volumes: [
		{name: a, persistentVolumeClaim: {claimName: a}}, {name: b, persistentVolumeClaim: {claimName: b}}]}`)
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		if _, err := hooks.lookup.ForMutation(t.Context(), pod); err != nil || time.Since(began) != time.Second {
			t.Errorf("it took as long as %v lists (error: %v)", time.Since(began).Seconds(), err)
		}
	})
}
