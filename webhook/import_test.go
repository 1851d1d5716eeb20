package webhook

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	fromAllowed = `from: "https://images.example/a", into: data`
	plainSpec   = `containers: [{name: app}], volumes: [{name: data, emptyDir: {}}]`
)

// importing is a pod in JSON. Its annotations are given without kubestow.io/import-.
func importing(t *testing.T, annotations, spec string) []byte {
	t.Helper()
	named := map[string]string{}
	for key, value := range parseYAML[map[string]string](t, []byte("{"+annotations+"}")) {
		named["kubestow.io/import-"+key] = value
	}
	pod, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{metadata: {annotations: %s}, spec: {%s}}", toJSON(t, named), spec))
	if err != nil {
		t.Fatal(err)
	}
	return pod
}

func toJSON[T any](t *testing.T, value T) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func under(t *testing.T, spec string) *admitter {
	t.Helper()
	stored := parseYAML[v1alpha1.Profile](t, []byte("{metadata: {name: prod}, spec: {"+spec+"}}"))
	hooks, _ := testAdmitter(t, objects{team("prod"), &stored}, objects{team("prod"), stored.DeepCopy()})
	return hooks
}

// validate returns "refused: " and the reason, or "admitted" and any warnings.
func validate(t *testing.T, hooks *admitter, pod, old []byte) string {
	t.Helper()
	response := call(t, hooks.validatePod, pod, old)
	if !response.Allowed {
		return "refused: " + response.Result.Message
	}
	return strings.Join(append([]string{"admitted"}, response.Warnings...), ": ")
}

func TestImportFaultsAreRefused(t *testing.T) {
	hooks := under(t, `importer: {allowedSources: ["https://images.example/", "s3://sets/"]}`)
	volume := func(source string) string {
		return `containers: [{name: app}], volumes: [{name: data, ` + source + `}]`
	}
	for _, c := range []struct{ annotations, spec, want string }{
		{`into: data`, plainSpec, `import-from]: Required value: the other import annotations have no effect without it`},
		{`from: "https://images.example/a"`, plainSpec, `import-into]: Required value: name the volume to fill; it has: data`},
		{`from: "https://images.example/a", into: dat`, plainSpec, `Invalid value: "dat": is not a volume of the pod; it has: data`},
		{`from: "ftp://me:SECRET@images.example/a", into: data`, plainSpec, `must be well formed and start with http://`},
		{`from: "s3://sets/a\0", into: data`, plainSpec, `must be one line`},
		{`from: "https://me:SECRET@other.example/a?SECRET", into: data`, plainSpec, `the source "https://other.example/a" is not under`},
		{fromAllowed + `, checksum: "sha256:12"`, plainSpec, `must have 64 hex digits`},
		{fromAllowed + `, unpack: "true"`, plainSpec, `must be "Auto" or "None"`},
		{fromAllowed + `, secret: "token=SECRET"`, plainSpec, `must be the name of a Secret`},
		{fromAllowed + `, chksum: x`, plainSpec, `did you mean the annotation "kubestow.io/import-checksum`},
		{`from: "s3://sets/a/", into: data, unpack: Auto`, plainSpec, `import-unpack]: Invalid value: "Auto": only one object`},
		{`from: "s3://sets/a/", into: data, checksum: "md5:` + strings.Repeat("0", 32) + `"`, plainSpec, `their content digest`},
		{fromAllowed, volume(`configMap: {name: a}`), `the volume is a configMap`},
		{fromAllowed, volume(`persistentVolumeClaim: {claimName: a, readOnly: true}`), `the volume is readOnly`},
		{fromAllowed, `containers: [{name: app, volumeDevices: [{name: data}]}], volumes: [{name: data, persistentVolumeClaim: {claimName: a}}]`, `is a block device`},
		{fromAllowed, plainSpec + `, initContainers: [{name: kubestow-import}]`, `spec.initContainers[0].name: Invalid value: "kubestow-import": is needed`},
		{fromAllowed, plainSpec + `, os: {name: windows}`, `runs only on Linux`},
	} {
		pod, _ := patchPod(t, hooks, importing(t, c.annotations, c.spec))
		if got := validate(t, hooks, pod, nil); !strings.HasPrefix(got, "refused") || !strings.Contains(got, c.want) || strings.Contains(got, "SECRET") {
			t.Errorf("%s with %s:\n got %s\nwant %s", c.annotations, c.spec, got, c.want)
		}
	}

	bare := importing(t, fromAllowed, plainSpec)
	injected, _ := patchPod(t, hooks, bare)
	edited := func(from, to string) []byte { return []byte(strings.Replace(string(injected), from, to, 1)) }
	none := importing(t, "", plainSpec)
	for name, c := range map[string]struct {
		pod, old []byte
		want     string
	}{
		"not injected":           {bare, nil, "was not injected"},
		"another URL":            {edited("example/a", "example/b"), injected, "cannot change on an existing pod"},
		"added later":            {bare, none, "cannot change on an existing pod"},
		"removed":                {edited("kubestow.io/import-from", "note"), injected, "cannot change on an existing pod"},
		"removed, never applied": {none, bare, "admitted"},
		"unchanged":              {injected, injected, "admitted"},
	} {
		if got := validate(t, hooks, c.pod, c.old); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestInjectionIsIdempotent(t *testing.T) {
	hooks := under(t, `mover: {env: [{name: ROLE, value: mover}]},
  importer: {env: [{name: ROLE, value: importer}], bandwidthLimit: 1Ki, imagePullPolicy: Always, nodeSelector: {a: b}, resources: {requests: {ephemeral-storage: 1Mi}}}`)
	sent := importing(t, `from: "https://images.example/$(HOME)\n", into: data, secret: keys, unpack: auto`,
		`initContainers: [{name: own, future: 1}], containers: [{name: app}], volumes: [{name: data, future: 2, emptyDir: {sizeLimit: 1Mi}}]`)
	sent = []byte(strings.Replace(string(sent), `"annotations"`, `"labels":{"kubestow.io/role":"mover"},"annotations"`, 1))
	first, _ := patchPod(t, hooks, sent)
	pod := parseYAML[corev1.Pod](t, first)
	c := pod.Spec.InitContainers[0]
	run, err := moverapi.ParseImportArgs(c.Args)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(c.Name, c.Image, c.ImagePullPolicy, c.Env[0].Value, len(c.Env), pod.Spec.InitContainers[1].Env[0].Value, len(pod.Spec.Containers),
		pod.Spec.NodeSelector, pod.Spec.ImagePullSecrets, run.URL, run.Init, run.Unpack, run.BandwidthLimit, run.MaxSize,
		pod.Annotations[v1alpha1.AnnotationApplied], strings.Count(string(first), "future"))
	const want = "kubestow-import kubestow:v1 Always importer 1 mover 1 map[] [{registry}] https://images.example/$$(HOME) true true 1024 1048576 schedulerName,env,import 2\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if _, again := patchPod(t, hooks, []byte(strings.Replace(string(first), "kubestow:v1", "mirror.example/kubestow:v1", 1))); again {
		t.Error("the second call gave a patch")
	}

	// An edited copy ends up as the same edit to the original would.
	for from, to := range map[string]string{`import-unpack":"auto`: `import-unpack":"None`, `import-secret":"keys`: `import-secret":"other`} {
		fresh, _ := patchPod(t, hooks, []byte(strings.Replace(string(sent), from, to, 1)))
		copied, patched := patchPod(t, hooks, []byte(strings.Replace(string(first), from, to, 1)))
		if diff := cmp.Diff(parseYAML[corev1.Pod](t, fresh), parseYAML[corev1.Pod](t, copied)); diff != "" || !patched {
			t.Errorf("%s: patched is %t (-fresh +copied):\n%s", to, patched, diff)
		}
	}
}

func TestImportWorksForTheApplication(t *testing.T) {
	const (
		claim   = `{name: data, persistentVolumeClaim: {claimName: a}}`
		fresh   = `{name: data, ephemeral: {volumeClaimTemplate: {spec: {}}}}`
		clone   = `{name: data, ephemeral: {volumeClaimTemplate: {spec: {dataSource: {kind: PersistentVolumeClaim, name: a}}}}}`
		app     = `containers: [{name: app}], `
		nonRoot = app + `securityContext: {runAsNonRoot: true}, `
	)
	for name, c := range map[string]struct{ profile, spec, want, warning string }{
		"no user":           {"", plainSpec, `65532:65532 fsGroup null {}`, ""},
		"claim, no user":    {"", app + `volumes: [` + claim + `]`, `0:null fsGroup null {}`, ""},
		"claim, a group":    {"", app + `securityContext: {fsGroup: 9}, volumes: [` + claim + `]`, `65532:65532 fsGroup 9 {}`, ""},
		"claim, never root": {"", nonRoot + `volumes: [` + claim + `]`, `65532:65532 fsGroup null {}`, `volume "data" already holds`},
		"a new volume":      {"", app + `volumes: [` + fresh + `]`, `65532:65532 fsGroup 65532 {}`, ""},
		"a clone":           {"", nonRoot + `volumes: [` + clone + `]`, `65532:65532 fsGroup null {}`, `volume "data" already holds`},
		"the pod's user":    {"", app + `securityContext: {runAsUser: 7, fsGroup: 9}, volumes: [` + claim + `]`, `7:null fsGroup 9 {}`, ""},
		"root":              {"", app + `securityContext: {runAsUser: 0}, volumes: [` + claim + `]`, `0:null fsGroup null {}`, ""},
		"beside a claim":    {"", app + `volumes: [` + fresh + `, {name: db, persistentVolumeClaim: {claimName: db}}]`, `65532:65532 fsGroup null {}`, `volume "db" already holds`},
		"beside a ssh key":  {"", app + `volumes: [` + fresh + `, {name: key, secret: {defaultMode: 256}}]`, `65532:65532 fsGroup null {}`, `volume "key" already holds`},
		"the mounting container's user": {"", `securityContext: {runAsUser: 7}, volumes: [` + fresh + `],
  containers: [{name: proxy}, {name: app, securityContext: {runAsUser: 5, runAsGroup: 6}, volumeMounts: [{name: data}]}]`, `5:6 fsGroup 6 {}`, ""},
		"small and guaranteed": {"", `volumes: [{name: data}], containers: [{name: app, resources: {requests: {cpu: 1, memory: 9Mi}, limits: {cpu: 1, memory: 9Mi}}}]`,
			`0:null fsGroup null {"limits":{"cpu":"1","memory":"256Mi"},"requests":{"cpu":"1","memory":"256Mi"}}`, ""},
		"the Profile's amounts": {`importer: {resources: {requests: {cpu: 2}}}`, `volumes: [` + claim + `], containers: [{name: app, resources: {requests: {cpu: 1, memory: 1Gi}}}]`,
			`0:null fsGroup null {"requests":{"cpu":"2","memory":"1Gi"}}`, ""},
		"Warn": {`mode: Warn, importer: {allowedSources: ["s3://sets/"]}`, plainSpec, `65532:65532 fsGroup null {}`, "is not under the Profile's importer.allowedSources (s3://sets/)"},
	} {
		hooks := under(t, c.profile)
		sent, _ := patchPod(t, hooks, importing(t, fromAllowed, c.spec))
		pod := parseYAML[corev1.Pod](t, sent)
		var fsGroup *int64
		if pod.Spec.SecurityContext != nil {
			fsGroup = pod.Spec.SecurityContext.FSGroup
		}
		init := pod.Spec.InitContainers[0]
		got := fmt.Sprintf("%d:%s fsGroup %s %s", *init.SecurityContext.RunAsUser, toJSON(t, init.SecurityContext.RunAsGroup), toJSON(t, fsGroup), toJSON(t, init.Resources))
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if anyUser := slices.Contains(init.Args, "--any-user=true"); anyUser == strings.Contains(c.spec, "runAsUser") {
			t.Errorf("%s: the arguments are %q", name, init.Args)
		}
		if got := validate(t, hooks, sent, nil); !strings.HasPrefix(got, "admitted") || !strings.Contains(got, c.warning) || c.warning == "" && got != "admitted" {
			t.Errorf("%s: got %s, want the warning %q", name, got, c.warning)
		}
	}
}
