package webhook

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/podintent"
	"kubestow.io/kubestow/internal/protocol/claimmark"
)

func claimAged(age time.Duration, phase corev1.PersistentVolumeClaimPhase) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "disk", UID: "1", CreationTimestamp: metav1.NewTime(time.Now().Add(-age))},
		Status:     corev1.PersistentVolumeClaimStatus{Phase: phase},
	}
}

func filledClaim() *corev1.PersistentVolumeClaim {
	claim := claimAged(time.Hour, corev1.ClaimBound)
	key, value := claimmark.Completion{ClaimUID: claim.UID}.Annotation("fill")
	claim.Annotations = map[string]string{key: value}
	return claim
}

func importInto(claim string) *v1alpha1.Import {
	return &v1alpha1.Import{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "fill"}, Spec: v1alpha1.ImportSpec{Target: v1alpha1.ImportTarget{ClaimName: claim}}}
}

func onDisk(spec string) []byte {
	return []byte(`{"metadata":{},"spec":{` + spec + `"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"disk"}}]}}`)
}

func TestGate(t *testing.T) {
	old, fill := claimAged(time.Hour, corev1.ClaimBound), importInto("disk")
	importer := toJSON(t, moverpod.Importer{Owner: fill, OwnerKind: "Import", ClaimName: "disk"}.Pod())
	for name, c := range map[string]struct {
		cached, live   objects
		pod            []byte
		gated, callAPI bool
	}{
		"no Import":           {live: objects{old, importInto("other")}, callAPI: true},
		"unfinished":          {live: objects{old, fill}, gated: true, callAPI: true},
		"finished":            {cached: objects{old, fill}, live: objects{filledClaim(), fill}, callAPI: true},
		"beside another gate": {live: objects{old, fill}, pod: onDisk(`"schedulingGates":[{"name":"a"}],`), gated: true, callAPI: true},
		"the importer":        {live: objects{old, fill}, pod: importer},
		"nodeName":            {live: objects{old, fill}, pod: onDisk(`"nodeName":"n",`)},
		"no claim yet":        {live: objects{fill}, gated: true, callAPI: true},
	} {
		hooks, calls := testAdmitter(t, append(c.cached, team("prod"), &v1alpha1.Profile{
			ObjectMeta: metav1.ObjectMeta{Name: "prod"}, Spec: v1alpha1.ProfileSpec{Scheduling: v1alpha1.Scheduling{Pods: v1alpha1.PodsNone}},
		}), c.live)
		if c.pod == nil {
			c.pod = onDisk("")
		}
		got, _ := patchPod(t, hooks, c.pod)
		if pod := parseYAML[corev1.Pod](t, got); podintent.HasGate(&pod, v1alpha1.GateImport) != c.gated || (*calls > 0) != c.callAPI {
			t.Errorf("%s: after %d calls, got %s", name, *calls, got)
		}
		if _, again := patchPod(t, hooks, got); again {
			t.Errorf("%s: the second call gave a patch", name)
		}
	}
}

func TestGateCannotBeEvaded(t *testing.T) {
	gated, pinned := onDisk(`"schedulingGates":[{"name":"kubestow.io/import"}],`), onDisk(`"nodeName":"n",`)
	unfilled := claimAged(time.Hour, corev1.ClaimBound)
	for name, c := range map[string]struct {
		mode     v1alpha1.Mode
		live     *corev1.PersistentVolumeClaim
		pod, old []byte
		want     string
	}{
		"gated":                    {"Enforce", unfilled, gated, nil, "admitted"},
		"nodeName":                 {"Enforce", unfilled, pinned, nil, `refused: Pod "" is invalid: spec.nodeName: Forbidden: Import "fill" has not filled claim "disk" yet`},
		"nodeName, Warn":           {"Warn", unfilled, pinned, nil, `admitted: spec.nodeName: Import "fill"`},
		"nodeName, just finished":  {"Enforce", filledClaim(), pinned, nil, "admitted"},
		"stripped by a webhook":    {"Enforce", unfilled, onDisk(""), nil, `refused: Pod "" is invalid: spec.schedulingGates`},
		"removed by hand":          {"Enforce", unfilled, onDisk(""), gated, `refused: Pod "" is invalid: spec.schedulingGates`},
		"removed, just finished":   {"Enforce", filledClaim(), onDisk(""), gated, "admitted"},
		"an older pod gets edited": {"Enforce", unfilled, pinned, pinned, "admitted"},
	} {
		stored := func(claim *corev1.PersistentVolumeClaim) objects {
			return objects{team("prod"), limited(c.mode, "1Gi"), importInto("disk"), claim}
		}
		hooks, _ := testAdmitter(t, stored(unfilled), stored(c.live))
		if got := validate(t, hooks, c.pod, c.old); !strings.HasPrefix(got, c.want) || c.want == "admitted" && got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// Another replica admitted the Import a moment ago, so nothing tells this one that its cache is behind.
func TestGateFindsAnImportThatOnlyTheAPIServerKnows(t *testing.T) {
	stored := func() objects { return objects{team("default"), claimAged(time.Hour, corev1.ClaimBound)} }
	hooks, _ := testAdmitter(t, stored(), append(stored(), importInto("disk")))
	got, _ := patchPod(t, hooks, onDisk(""))
	if pod := parseYAML[corev1.Pod](t, got); !podintent.HasGate(&pod, v1alpha1.GateImport) {
		t.Errorf("got %s", got)
	}
	if answer := validate(t, hooks, onDisk(`"nodeName":"n",`), nil); !strings.Contains(answer, `Import "fill" has not filled claim "disk" yet`) {
		t.Errorf("a pod with nodeName is %s", answer)
	}
}
