package webhook

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/webhook/internal/podimport"
)

func TestImportBehindAMesh(t *testing.T) {
	const (
		istio   = `{name: istio-proxy, securityContext: {runAsUser: 1337, runAsGroup: 1337}}`
		linkerd = `{name: linkerd-proxy, securityContext: {runAsUser: 2102, runAsGroup: 2102}}`
		app     = `{name: app, securityContext: {runAsUser: 5, runAsGroup: 6}}`
		reader  = `{name: reader, securityContext: {runAsUser: 5, runAsGroup: 6}, volumeMounts: [{name: data}]}`
		scratch = `volumes: [{name: data, emptyDir: {}}]`
		claim   = `volumes: [{name: data, persistentVolumeClaim: {claimName: a}}]`
		group   = `securityContext: {fsGroup: 9}, `
	)
	hooks := under(t, "")
	for name, c := range map[string]struct{ inits, proxy, rest, want, warning string }{
		"Istio, init container":   {`{name: istio-init}`, istio, scratch, "kubestow-import istio-init 5:6 null", ""},
		"Istio, native":           {`{name: istio-init}, ` + istio + `, ` + reader, "", scratch, "istio-init istio-proxy kubestow-import reader 5:6 null", ""},
		"Istio, CNI and native":   {`{name: istio-validation}, ` + istio, "", scratch, "istio-validation istio-proxy kubestow-import 5:6 null", ""},
		"Istio, CNI":              {`{name: istio-validation}`, istio, group + claim, "kubestow-import istio-validation 5:1337 9", ""},
		"Istio, CNI, an emptyDir": {`{name: istio-validation}`, istio, scratch, "kubestow-import istio-validation 5:1337 6", ""},
		"Istio, CNI, assigned ids": {`{name: istio-validation}`, strings.ReplaceAll(istio, "1337", "1000999"), group + claim,
			"kubestow-import istio-validation 5:1000999 9", ""},
		"Istio, CNI, no fsGroup": {`{name: istio-validation}`, istio, claim, "kubestow-import istio-validation 5:6 null", `sidecar.istio.io/nativeSidecar: "true"`},
		"Istio, CNI, a hostPath": {`{name: istio-validation}`, istio, group + `volumes: [{name: data, hostPath: {path: /a}}]`,
			"kubestow-import istio-validation 5:6 9", `sidecar.istio.io/nativeSidecar: "true"`},
		"an Istio gateway":        {"", istio, scratch, "kubestow-import 5:6 null", ""},
		"Linkerd, init container": {`{name: linkerd-init}`, linkerd, scratch, "kubestow-import linkerd-init 5:6 null", ""},
		"Linkerd, CNI and native": {`{name: linkerd-network-validator}, ` + linkerd, "", scratch, "linkerd-network-validator linkerd-proxy kubestow-import 5:6 null", ""},
		"Linkerd, CNI":            {"", linkerd, group + scratch, "kubestow-import 5:6 9", `proxy-enable-native-sidecar: "true"`},
		"a reader comes first":    {reader + `, {name: linkerd-init}, ` + linkerd, "", scratch, "kubestow-import reader linkerd-init linkerd-proxy 5:6 null", ""},
		"and nothing helps":       {reader + `, ` + linkerd, "", scratch, "kubestow-import reader linkerd-proxy 5:6 null", "put linkerd-proxy ahead"},
	} {
		containers := strings.TrimPrefix(c.proxy+", "+app, ", ")
		sent, _ := patchPod(t, hooks, importing(t, fromAllowed, fmt.Sprintf("initContainers: [%s], containers: [%s], %s", c.inits, containers, c.rest)))
		pod := parseYAML[corev1.Pod](t, sent)
		var got string
		for _, init := range pod.Spec.InitContainers {
			got += init.Name + " "
		}
		var fsGroup *int64
		if pod.Spec.SecurityContext != nil {
			fsGroup = pod.Spec.SecurityContext.FSGroup
		}
		identity := pod.Spec.InitContainers[podimport.InjectedAt(&pod)].SecurityContext
		if got += fmt.Sprintf("%d:%d %s", *identity.RunAsUser, *identity.RunAsGroup, toJSON(t, fsGroup)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if _, again := patchPod(t, hooks, sent); again {
			t.Errorf("%s: the second call gave a patch", name)
		}
		if got := validate(t, hooks, sent, nil); !strings.HasPrefix(got, "admitted") || !strings.Contains(got, c.warning) || c.warning == "" && got != "admitted" {
			t.Errorf("%s: got %s, want the warning %q", name, got, c.warning)
		}
	}

	sent, _ := patchPod(t, hooks, importing(t, fromAllowed, "containers: ["+linkerd+", "+app+"], "+scratch))
	skipping := strings.Replace(string(sent), `"annotations":{`, `"annotations":{"config.linkerd.io/skip-outbound-ports":"443",`, 1)
	if got := validate(t, hooks, []byte(skipping), nil); got != "admitted" {
		t.Errorf("a pod that skips the proxy itself got %s", got)
	}
}
