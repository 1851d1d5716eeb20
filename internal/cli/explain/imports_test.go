package explain

import (
	"fmt"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/cli/internal/clitest"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestExplainImports(t *testing.T) {
	const ofSet = "ownerReferences: [{kind: StatefulSet, name: db, uid: set, controller: true}]"
	status := func(phase, state string, code int, result moverapi.Result) string {
		return fmt.Sprintf("status: {phase: %s, initContainerStatuses: [{name: kubestow-import, %s: {terminated: {exitCode: %d, message: %q}}}]}", phase, state, code, result.Encode())
	}
	failing := func(metadata, spec string, reason moverapi.Reason) []string {
		return []string{podFields(metadata, "spec: {nodeName: a, "+spec+"}, "+status("Pending", "lastState", 1, moverapi.Result{Reason: reason, Message: "the server said no"}))}
	}
	replica := func(name, digit, other string) string {
		return clitest.Object("Pod", name, "annotations: {kubestow.io/import-into: data}, "+ofSet,
			"spec: {nodeName: a, volumes: [{name: data, persistentVolumeClaim: {claimName: data-"+name+"}}]}, "+
				status("Running", "state", 0, moverapi.Result{Succeeded: true, ContentDigest: "sha256:" + strings.Repeat(digit, 64), OtherSource: other}))
	}
	user := func(metadata string) []string {
		return []string{podFields(metadata, "spec: {nodeName: a, "+clitest.OnClaim+"}, status: {phase: Running}"), clitest.Object("Import", "debian", "", "spec: {target: {claimName: disk}}")}
	}
	for name, c := range map[string]struct {
		objects []string
		want    []string
	}{
		"no credentials":    {failing("", "", moverapi.ReasonUnauthorized), []string{"Its injected import has failed.\n    Unauthorized: the server said no", "Name a Secret with credentials"}},
		"wrong credentials": {failing("annotations: {kubestow.io/import-secret: keys}", "", moverapi.ReasonUnauthorized), []string{"Correct the Secret keys"}},
		"behind a mesh": {failing("", "initContainers: [{name: kubestow-import}], containers: [{name: linkerd-proxy}]", moverapi.ReasonNetwork),
			[]string{"Linkerd sends its traffic to linkerd-proxy", `proxy-enable-native-sidecar: "true"`}},
		"never restarted": {[]string{podFields("", "spec: {nodeName: a}, "+status("Failed", "state", 1, moverapi.Result{Reason: moverapi.ReasonNoSpace, Message: "full"}))},
			[]string{"Why it failed\n  Its injected import has failed.\n    NoSpace: full", "Make the volume larger"}},
		"killed": {[]string{podFields("", "spec: {nodeName: a}, status: {initContainerStatuses: [{name: kubestow-import, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}")},
			[]string{"it ran out of memory", "importer.resources"}},
		"another source":  {[]string{replica("p", "a", "https://old.example/a")}, []string{"The pod started on data from https://old.example/a,", "give it a new volume"}},
		"replicas differ": {[]string{replica("p", "a", ""), replica("q", "b", ""), replica("r", "a", "")}, []string{"sha256:aaaaaaaaaaaa in p, r; sha256:bbbbbbbbbbbb in q."}},
		"replicas agree":  {[]string{replica("p", "a", ""), replica("q", "a", "")}, []string{"What to do\n  Nothing."}},
		"blocks an Import": {user(ofSet), []string{"Import debian has not filled claim disk, and waits until this pod no longer uses it",
			"Its replacement waits until the claim is filled.\n    kubectl delete pod p"}},
		"a bare pod does": {user(""), []string{"nothing brings it back"}},
	} {
		got, exit := explainScene(t, c.objects...).Stow("explain p")
		for _, want := range c.want {
			if exit != 0 || !strings.Contains(got, want) {
				t.Errorf("%s: exit status %d, and no %q in\n%s", name, exit, want, got)
			}
		}
	}
}
