package webhook

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

const (
	selected = `labels: {kubestow.io/failover: "true"}`
	onNFS    = `volumes: [{name: v, nfs: {}}]`
	onBoth   = `volumes: [{name: f, csi: {driver: drbd}}, {name: v, nfs: {}}]`
	endless  = `{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}`
	stock    = `{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}`
	gate     = `, schedulingGates: [{name: kubestow.io/fencing}]`
	stays    = `, tolerations: [` + endless + `]`
)

func podText(t *testing.T, metadata, spec string) []byte {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte("{metadata: {" + metadata + "}, spec: {" + spec + "}}"))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func object[T any](t *testing.T, text string) *T {
	t.Helper()
	return new(parseYAML[T](t, []byte("{"+text+"}")))
}

// fencedTeam is a namespace whose Profile fences the driver drbd, and routes no pod.
func fencedTeam(t *testing.T, spec, settings string, more ...objects) objects {
	t.Helper()
	stored := objects{team("prod"), object[v1alpha1.Profile](t,
		"metadata: {name: prod}, spec: {scheduling: {pods: None}, fencing: {fenced: [{driver: drbd}], "+settings+"}, "+spec+"}")}
	for _, others := range more {
		stored = append(stored, others...)
	}
	return stored
}

func TestHoldIsInjected(t *testing.T) {
	const (
		held     = selected + `, annotations: {kubestow.io/fencing: Unfenced, kubestow.io/applied: hold}`
		future   = `{key: a, future: 1}`
		anyTaint = `{operator: Exists, effect: NoExecute, tolerationSeconds: 5}`
	)
	for name, c := range map[string]struct{ metadata, spec, wantMetadata, wantSpec string }{
		"no tolerations":       {selected, onNFS, held, onNFS + stays + gate},
		"the stock one":        {selected, onNFS + `, tolerations: [` + stock + `]`, held, onNFS + stays + gate},
		"among others":         {selected, onNFS + `, tolerations: [` + stock + `,` + future + `]`, held, onNFS + `, tolerations: [` + endless + `,` + future + `]` + gate},
		"a broad one":          {selected, onNFS + `, tolerations: [` + anyTaint + `]`, held, onNFS + `, tolerations: [` + endless + `,` + anyTaint + `]` + gate},
		"endless already":      {selected, onNFS + `, tolerations: [{operator: Exists}]`, held, onNFS + `, tolerations: [{operator: Exists}]` + gate},
		"another gate":         {selected, onNFS + `, schedulingGates: [{name: a}]`, held, onNFS + stays + `, schedulingGates: [{name: a}, {name: kubestow.io/fencing}]`},
		"nodeName":             {selected, onNFS + `, nodeName: a`, held, onNFS + stays + `, nodeName: a`},
		"forged":               {selected + `, annotations: {kubestow.io/fencing: Safe}`, onNFS, held, onNFS + stays + gate},
		"stateless":            {selected, ``, selected + `, annotations: {kubestow.io/fencing: Stateless}`, ``},
		"not selected":         {`annotations: {a: b, kubestow.io/fencing: Safe}`, onNFS, `annotations: {a: b, kubestow.io/applied: turn}`, onNFS + gate},
		"another tool's mover": {`labels: {velero.io/data-upload: a}`, onNFS + `, containers: [{name: c}]`, `labels: {velero.io/data-upload: a}`, onNFS + `, containers: [{name: c}]`},
		"the Profile's toleration": {
			`labels: {kubestow.io/failover: "true", kubestow.io/role: mover}`, onNFS + `, tolerations: [` + stock + `]`,
			strings.Replace(held, `"true"`, `"true", kubestow.io/role: mover`, 1), onNFS + stays + gate},
	} {
		hooks, calls := testAdmitter(t, fencedTeam(t, "mover: {tolerations: ["+strings.Replace(stock, "300", "60", 1)+"]}", ""), nil)
		got, _ := patchPod(t, hooks, podText(t, c.metadata, c.spec))
		if want := podText(t, c.wantMetadata, c.wantSpec); !jsonpatch.Equal(got, want) || *calls > 0 {
			t.Errorf("%s: after %d calls, got\n%s\nwant\n%s", name, *calls, got, want)
		}
		if _, again := patchPod(t, hooks, got); again {
			t.Errorf("%s: the second call gave a patch", name)
		}
	}
}

func TestHoldDoesNotTrustTheCache(t *testing.T) {
	bound := func(source string) objects {
		return objects{
			object[corev1.PersistentVolumeClaim](t, `metadata: {namespace: team, name: data}, spec: {volumeName: pv}, status: {phase: Bound}`),
			object[corev1.PersistentVolume](t, `metadata: {name: pv}, spec: {`+source+`}`),
		}
	}
	const onClaim = `volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]`
	for name, cached := range map[string]objects{
		"a volume made again": fencedTeam(t, "", "", bound("csi: {driver: drbd}")),
		"fencing just set":    append(bound("nfs: {}"), team("prod"), limited("Enforce", "1Gi")),
	} {
		hooks, _ := testAdmitter(t, cached, fencedTeam(t, "", "", bound("nfs: {}")))
		got, _ := patchPod(t, hooks, podText(t, selected, onClaim))
		if pod := parseYAML[corev1.Pod](t, got); !fencing.HasHold(&pod) || !fencing.IsGated(&pod) {
			t.Errorf("%s: got %s", name, got)
		}
	}

	hooks, calls := testAdmitter(t, append(bound("nfs: {}"), team("prod"), limited("Enforce", "1Gi")), nil)
	pod, patched := patchPod(t, hooks, podText(t, "", onClaim))
	// The three calls are for the claim's Imports, its Syncs and its standby.
	if answer := validate(t, hooks, pod, nil); patched || answer != "admitted" || *calls != 3 {
		t.Errorf("without fencing, a pod is %s as %s after %d calls", answer, pod, *calls)
	}
}

func TestFencingRules(t *testing.T) {
	const (
		held    = onNFS + stays + gate
		blamed  = "v (nfs, which nothing fences)"
		refused = `refused: Pod "" is invalid: `
	)
	owner := func(kind, name, uid string) string {
		return fmt.Sprintf(", ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %s, controller: true}]", kind, name, uid)
	}
	workloads := func() objects {
		meta := func(name, more string) string {
			return "metadata: {namespace: team, name: " + name + ", uid: u" + more + "}"
		}
		return objects{
			object[appsv1.Deployment](t, meta("surges", "")),
			object[appsv1.ReplicaSet](t, meta("surges-1", owner("Deployment", "surges", "u"))),
			object[appsv1.Deployment](t, meta("recreates", "")+", spec: {strategy: {type: Recreate}}"),
			object[appsv1.ReplicaSet](t, meta("recreates-1", owner("Deployment", "recreates", "u"))),
			object[appsv1.ReplicaSet](t, meta("bare", "")),
			object[appsv1.DaemonSet](t, meta("daemon", "")+", spec: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}"),
		}
	}
	shared := func(names string) string {
		return selected + `, annotations: {kubestow.io/shared-volumes: "` + names + `"}`
	}
	unfenced := "admitted: spec.volumes: the verdict is Unfenced: if its node is lost, the pod is held, not failed over, as that node could go on writing " + blamed
	for name, c := range map[string]struct {
		profile, settings, metadata, spec, oldMetadata, oldSpec string
		// want is the answer, or its start and "...".
		want string
	}{
		"held":    {spec: held, want: unfenced},
		"evicted": {settings: "evictMixedVolumeTypes: true", spec: onBoth, want: "admitted: spec.volumes: the verdict is Mixed: if its node is lost, the pod is failed over..."},
		"denied":  {settings: "deny: [Mixed]", spec: onBoth + stays + gate, want: refused + "spec.volumes: Forbidden: the Profile's fencing.deny lists the verdict Mixed..."},
		"denied, Warn": {profile: "mode: Warn", settings: "deny: [Unfenced]", spec: held,
			want: "admitted: spec.volumes: the Profile's fencing.deny lists the verdict Unfenced, which the pod has because of " + blamed + "; use other storage, or have fencing.deny changed"},
		"nodeName":            {spec: onNFS + stays + ", nodeName: a", want: refused + "spec.nodeName..."},
		"gate stripped":       {spec: onNFS + stays, want: refused + "spec.schedulingGates: Required..."},
		"toleration stripped": {spec: onNFS + gate, want: refused + "spec.tolerations: Required..."},
		"shared":              {metadata: shared("v"), spec: onNFS, want: "admitted"},
		"shared, misspelt": {profile: "mode: Warn", metadata: shared("v, w"), spec: onNFS,
			want: refused + `metadata.annotations[kubestow.io/shared-volumes]: Forbidden: the pod has no volume "w"...`},
		"label misspelt": {metadata: `labels: {kubestow.io/failover: "True"}`, want: refused + `metadata.labels[kubestow.io/failover]: Invalid value: "True"...`},
		"other selector": {settings: "podSelector: {matchLabels: {a: b}}", spec: onNFS, want: "admitted: metadata.labels[kubestow.io/failover]: has no effect, as the fencing..."},

		"Deployment surges":    {metadata: selected + owner("ReplicaSet", "surges-1", "u"), spec: held, want: refused + `metadata.ownerReferences: Forbidden: spec.strategy of Deployment "surges"...`},
		"DaemonSet surges":     {metadata: selected + owner("DaemonSet", "daemon", "u"), spec: held, want: refused + `metadata.ownerReferences: Forbidden: spec.updateStrategy of DaemonSet "daemon"...`},
		"Deployment recreates": {metadata: selected + owner("ReplicaSet", "recreates-1", "u"), spec: held, want: unfenced},
		"bare ReplicaSet":      {metadata: selected + owner("ReplicaSet", "bare", "u"), spec: held, want: unfenced},
		"owner gone":           {metadata: selected + owner("ReplicaSet", "gone", "u"), spec: held, want: unfenced},
		"owner's namesake":     {metadata: selected + owner("ReplicaSet", "surges-1", "old"), spec: held, want: unfenced},

		"gate removed":             {oldSpec: held, spec: onNFS + stays, want: refused + "spec.schedulingGates: Forbidden..."},
		"gate and label removed":   {oldSpec: held, metadata: "labels: {}", spec: onNFS + stays, want: refused + "spec.schedulingGates: Forbidden..."},
		"needless gate removed":    {oldSpec: stays[2:] + gate, spec: stays[2:], want: "admitted"},
		"toleration shortened":     {oldSpec: onNFS + stays, spec: onNFS + ", tolerations: [" + stock + "]", want: refused + "spec.tolerations: Forbidden..."},
		"toleration hidden":        {oldSpec: onNFS + stays, spec: onNFS + ", tolerations: [" + stock + "," + endless + "]", want: refused + "spec.tolerations: Forbidden..."},
		"toleration added":         {oldSpec: onNFS + stays, spec: onNFS + ", tolerations: [" + endless + "," + stock + "]", want: "admitted"},
		"selected late":            {settings: "deny: [Unfenced]", oldMetadata: "labels: {}", oldSpec: onNFS, spec: onNFS, want: "admitted"},
		"no longer shared":         {oldMetadata: shared("v"), oldSpec: onNFS, spec: onNFS, want: "admitted"},
		"an older pod gets edited": {oldSpec: onNFS + ", nodeName: a", spec: onNFS + ", nodeName: a", want: "admitted"},
	} {
		hooks, _ := testAdmitter(t, fencedTeam(t, c.profile, c.settings), fencedTeam(t, c.profile, c.settings, workloads()))
		var old []byte
		if c.oldSpec != "" {
			old = podText(t, cmp.Or(c.oldMetadata, selected), c.oldSpec)
		}
		got := validate(t, hooks, podText(t, cmp.Or(c.metadata, selected), c.spec), old)
		if start, open := strings.CutSuffix(c.want, "..."); got != c.want && (!open || !strings.HasPrefix(got, start)) {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}
