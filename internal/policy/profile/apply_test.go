package profile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestApplySettings(t *testing.T) {
	const (
		classes   = `priorityClasses: [{metadata: {name: movers}, value: 9, preemptionPolicy: Never}, {metadata: {name: usual}, globalDefault: true}]`
		stock     = `{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}`
		patient   = `{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 3600}`
		hasty     = `{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}`
		selector  = `nodeSelector: {disk: ssd}`
		proxy     = `{name: HTTPS_PROXY, value: p}`
		sized     = `resources: {requests: {memory: 512Mi}, limits: {memory: 1Gi}}`
		filled    = `LimitRanger plugin set: cpu, memory request for container c; memory limit for container c`
		ranged    = `resources: {requests: {memory: 64Mi}, limits: {memory: 256Mi}}`
		nodeTerms = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [%]}}}`
	)
	one := func(fields string) string { return "containers: [{name: c, " + fields + "}]" }
	requiring := func(term string) string { return strings.Replace(nodeTerms, "%", term, 1) }
	limitRange := func(item string) string { return "limitRanges: [{spec: {limits: [{" + item + "}]}}]" }

	// An empty want is no change.
	for name, c := range map[string]struct{ settings, facts, limitRanger, pod, want string }{
		"pull policy": {settings: `imagePullPolicy: IfNotPresent`,
			pod:  `initContainers: [{name: i, imagePullPolicy: Always}], containers: [{name: istio-proxy, imagePullPolicy: Always}, {name: a, imagePullPolicy: Never}, {name: b}]`,
			want: `initContainers: [{name: i, imagePullPolicy: IfNotPresent}], containers: [{name: istio-proxy, imagePullPolicy: Always}, {name: a, imagePullPolicy: Never}, {name: b, imagePullPolicy: IfNotPresent}]`},

		"priority over the cluster's default": {settings: `priorityClassName: movers`, facts: classes,
			pod:  `priorityClassName: usual, priority: 0, preemptionPolicy: PreemptLowerPriority`,
			want: `priorityClassName: movers, priority: 9, preemptionPolicy: Never`},
		"own priority":     {settings: `priorityClassName: movers`, facts: classes, pod: `priorityClassName: mine`},
		"no such priority": {settings: `priorityClassName: typo`, facts: classes},

		"resources":               {settings: sized, pod: one(``), want: one(sized)},
		"own limit below request": {settings: sized, pod: one(`resources: {limits: {memory: 100Mi}}`)},
		"own request above limit": {settings: sized, pod: one(`resources: {requests: {memory: 2Gi}}`),
			want: one(`resources: {requests: {memory: 2Gi}, limits: {memory: 2Gi}}`)},
		"pod-level resources": {settings: `resources: {requests: {cpu: 1, memory: 1Gi, ephemeral-storage: 1Gi}}`,
			pod:  `resources: {limits: {memory: 100Mi}}, ` + one(``),
			want: `resources: {limits: {memory: 100Mi}}, ` + one(`resources: {requests: {ephemeral-storage: 1Gi}}`)},
		"over a LimitRange's defaults": {settings: sized, limitRanger: filled, pod: one(ranged), want: one(sized)},
		"under a LimitRange's default limit": {settings: `resources: {requests: {memory: 512Mi}}`, limitRanger: filled, pod: one(ranged),
			want: one(`resources: {requests: {memory: 256Mi}, limits: {memory: 256Mi}}`)},
		"under a default limit yet to come": {settings: `resources: {requests: {memory: 512Mi}}`, facts: limitRange(`type: Container, default: {memory: 256Mi}`),
			pod: one(``), want: one(`resources: {requests: {memory: 256Mi}, limits: {memory: 256Mi}}`)},
		"another container's defaults": {settings: sized, limitRanger: strings.ReplaceAll(filled, "container c", "container cc"), pod: one(ranged)},
		"above the maximum":            {settings: sized, facts: limitRange(`type: Container, max: {memory: 900Mi}`), limitRanger: filled, pod: one(ranged)},
		"below the minimum":            {settings: sized, facts: limitRange(`type: Container, min: {memory: 600Mi}`), pod: one(``)},
		"past the ratio":               {settings: sized, facts: limitRange(`type: Container, maxLimitRequestRatio: {memory: "1.5"}`), pod: one(``)},
		"at every bound": {settings: sized, facts: limitRange(`type: Container, min: {memory: 512Mi}, max: {memory: 1Gi}, maxLimitRequestRatio: {memory: 2}`),
			pod: one(``), want: one(sized)},
		"a bound on the pod": {settings: sized, facts: limitRange(`type: Pod, max: {memory: 1Ti}`), pod: one(``)},

		"tolerations add up": {settings: `tolerations: [{key: a, value: x}, {key: b, value: x}]`,
			pod:  `tolerations: [{key: a, value: z}, {key: b, operator: Exists}, ` + stock + `]`,
			want: `tolerations: [{key: a, value: z}, {key: b, operator: Exists}, ` + stock + `, {key: a, value: x}]`},
		"stock toleration replaced":   {settings: `tolerations: [` + patient + `]`, pod: `tolerations: [` + stock + `]`, want: `tolerations: [` + patient + `]`},
		"stock toleration, wildcard":  {settings: `tolerations: [{operator: Exists}]`, pod: `tolerations: [` + stock + `]`, want: `tolerations: [{operator: Exists}]`},
		"stock toleration, asked for": {settings: `tolerations: [` + stock + `]`, pod: `tolerations: [` + stock + `]`},
		"own toleration":              {settings: `tolerations: [` + patient + `]`, pod: `tolerations: [` + hasty + `]`},

		"selector":            {settings: `nodeSelector: {disk: ssd, zone: a}`, pod: `nodeSelector: {zone: b}`, want: `nodeSelector: {disk: ssd, zone: b}`},
		"pinned by name":      {settings: selector, pod: `nodeName: one`},
		"pinned by hostname":  {settings: selector, pod: `nodeSelector: {kubernetes.io/hostname: one}`},
		"pinned as a daemon":  {settings: selector, pod: requiring(`{matchFields: [{key: metadata.name, operator: In, values: [one]}]}`)},
		"pinned to a pod":     {settings: selector, pod: `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}`},
		"affinity on the key": {settings: selector, pod: requiring(`{matchExpressions: [{key: disk, operator: In, values: [hdd]}]}`)},

		"proxy in the other case": {settings: `env: [` + proxy + `]`, pod: one(`env: [{name: https_proxy, value: mine}]`)},
		"proxy turned off":        {settings: `env: [` + proxy + `]`, pod: one(`env: [{name: HTTPS_PROXY}]`)},
		"proxy in both cases": {settings: `env: [` + proxy + `, {name: https_proxy, value: p}]`, pod: one(``),
			want: one(`env: [` + proxy + `, {name: https_proxy, value: p}]`)},
		"other names keep their case": {settings: `env: [{name: TZ}]`, pod: one(`env: [{name: tz}]`), want: one(`env: [{name: TZ}, {name: tz}]`)},
		"references": {settings: `env: [{name: A, value: theirs}, {name: B, value: $(A)}, {name: C}, {name: D, value: $(B)}]`,
			pod:  one(`env: [{name: A, value: mine}, {name: E, value: $(C)$(D)}]`),
			want: one(`env: [{name: C}, {name: A, value: mine}, {name: B, value: $(A)}, {name: D, value: $(B)}, {name: E, value: $(C)$(D)}]`)},
		"from a Secret": {settings: `env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]`, pod: one(``),
			want: one(`env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]`)},
	} {
		t.Run(name, func(t *testing.T) {
			spec := v1alpha1.ProfileSpec{Mover: parse[v1alpha1.MoverSettings](t, c.settings)}
			pod := &corev1.Pod{Spec: parse[corev1.PodSpec](t, c.pod)}
			pod.Labels = map[string]string{v1alpha1.LabelRole: "mover"}
			pod.Annotations = map[string]string{limitRangerAnnotation: c.limitRanger}
			want := *pod.Spec.DeepCopy()
			if c.want != "" {
				want = parse[corev1.PodSpec](t, c.want)
			}
			for call, wantChange := range []bool{c.want != "", false} {
				if changed := Apply(pod, &spec, parse[Facts](t, c.facts)); (len(changed) > 0) != wantChange {
					t.Errorf("call %d reported the changes %v", call, changed)
				}
				if diff := cmp.Diff(want, pod.Spec); diff != "" {
					t.Errorf("call %d (-want +got):\n%s", call, diff)
				}
			}
		})
	}
}

func TestRoles(t *testing.T) {
	const (
		everyPeer = "VolSync, CDI, Velero"
		volSync   = "app.kubernetes.io/created-by: volsync"
		uid       = "0b7a2c1e-55d4-4c1b-9a60-3f2e8d7c6b5a"
	)
	for name, c := range map[string]struct{ peers, labels, containers, want string }{
		"no role":            {everyPeer, "app: db", "a", ""},
		"label":              {"", "kubestow.io/role: importer", "a linkerd-proxy b on-demand", "a=importer b=importer"},
		"peer not listed":    {"CDI", volSync, "restic", ""},
		"VolSync":            {everyPeer, volSync, "mesh restic", "restic=mover"},
		"VolSync's operator": {everyPeer, volSync, "manager", ""},
		"label on a peer":    {"", volSync + ", kubestow.io/role: importer", "mesh rclone", "rclone=importer"},
		"CDI":                {everyPeer, "cdi.kubevirt.io: cdi-upload-server", "cdi-upload-server importer", "cdi-upload-server=importer"},
		"CDI by app":         {everyPeer, "app: containerized-data-importer", "importer", ""},
		"CDI size detection": {everyPeer, "cdi.kubevirt.io: importer", "size-detection-volume", ""},
		"Velero":             {everyPeer, "velero.io/pod-volume-restore: r", "mesh " + uid, uid + "=mover"},
		"Velero, renamed":    {everyPeer, "velero.io/data-download: d", "istio-proxy mover mesh", "mover=mover"},
		"restored by Velero": {everyPeer, "velero.io/restore-name: r", "a", ""},
	} {
		spec := parse[v1alpha1.ProfileSpec](t, "peers: ["+c.peers+"], mover: {env: [{name: mover}]}, importer: {env: [{name: importer}]}")
		pod := parse[corev1.Pod](t, "metadata: {annotations: {kubestow.io/injected-sidecars: a=on-demand@1}, labels: {"+c.labels+"}}")
		for container := range strings.FieldsSeq(c.containers) {
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: container})
		}
		Apply(&pod, &spec, Facts{})
		var got []string
		for _, container := range pod.Spec.Containers {
			for _, v := range container.Env {
				got = append(got, container.Name+"="+v.Name)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
