package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
)

// awaitStow runs kubectl stow until it succeeds and prints all the phrases, and returns what it printed.
func awaitStow(t *testing.T, c *cluster.Cluster, args string, phrases ...string) (out string) {
	t.Helper()
	eventually(t, func(ctx context.Context) (err error) {
		out, err = c.Kubectl(ctx, strings.Fields("stow "+args)...)
		return errors.Join(err, lacksPhrase(out, phrases...))
	})
	return out
}

func lacksPhrase(text string, phrases ...string) error {
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return fmt.Errorf("no %q in:\n%s", phrase, text)
		}
	}
	return nil
}

func TestCLIExplainsPlacement(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	s := newNodeGroup(t, c, 10<<30, 10<<30)
	first := s.run("first", inGroup("store"), needing("data=3Gi"))
	second := s.run("second", inGroup("store"))
	s.create("third", inGroup("store"))
	s.create("big", needing("data=11Gi"))
	in := " -n " + first.Namespace

	awaitStow(t, c, "explain first"+in, "is running on node "+first.Spec.NodeName, "The scheduler kubestow chose the node", "1 other replica: on "+second.Spec.NodeName,
		"It needs 3Gi in pool data.\n    7Gi is left for other pods", "What to do\n  Nothing.")
	awaitStow(t, c, "explain third"+in, "\n    2 nodes had no slot left for the replica group\n", "\n    replica group \"store\" allows 1 per node", "raise kubestow.io/max-per-domain.\n")
	awaitStow(t, c, "explain big"+in, "\n    2 nodes had too little disk headroom\n", "\n    needs 11Gi in pool data, and the most on offer is 10Gi", "\n    kubectl stow nodes\n")

	direct := standInPod(newNamespace(t, c, ""), "direct")
	direct.Spec.NodeName = "node-1"
	must(t, c.Client.Create(t.Context(), direct))
	awaitStow(t, c, "explain direct -n "+direct.Namespace, "no scheduler was asked", "has not opted in")
}

func TestCLIFollowsAnImport(t *testing.T) {
	t.Parallel()
	s := newImportScene(t)
	c, in := s.c, " -n "+s.namespace
	kubectl(t, c, "create", "rolebinding", "tenant", "-n", s.namespace, "--clusterrole", "view", "--user", "tenant")
	release := s.stallOrigin()
	s.create(s.claim("disk"), s.importInto("debian", "disk"))
	s.create(s.application("app", "disk"))

	awaitStow(t, c, "explain app --as tenant"+in, "Import debian has yet to fill its claim disk", "% of 2Mi", "Wait for Import debian", "you may not get profiles")
	awaitStow(t, c, "status -A import/debian", s.namespace, "Working")

	ctx, stop := context.WithCancel(t.Context())
	log, err := os.Create(filepath.Join(t.TempDir(), "watch"))
	must(t, err)
	watch, ended := c.Command(ctx, "kubectl", strings.Fields("stow status --watch -o json --as tenant --request-timeout 3s"+in)...), make(chan error, 1)
	watch.Stdout, watch.Stderr = log, log
	go func() { ended <- errors.Join(process.Run(watch), log.Close()) }()
	defer func() { stop(); t.Log("the watch ended with", <-ended) }()
	awaitEvent := func(want string) {
		t.Helper()
		eventually(t, func(context.Context) error {
			text, err := os.ReadFile(log.Name())
			for document := range strings.SplitAfterSeq(string(text), "\n}\n") {
				var event struct {
					Type   string
					Object struct{ Name, State string }
				}
				if json.Unmarshal([]byte(document[max(0, strings.Index(document, "{\n")):]), &event) == nil && fmt.Sprint(event) == want {
					return nil
				}
			}
			return errors.Join(err, fmt.Errorf("no %s in:\n%s", want, text))
		})
	}
	awaitEvent("{ADDED {debian Working}}")
	release()
	awaitEvent("{MODIFIED {debian Ready}}")
	s.awaitRunning("app")
	awaitStow(t, c, "explain app"+in, "schedulingGates: added the gate "+v1alpha1.GateImport, "Its claim disk takes 8Mi in pool data", "is Pinned")
	s.remove(s.importInto("debian", "disk"))
	awaitEvent("{DELETED {debian Ready}}")

	// Through kubectl, which has to find the link that make build leaves.
	for typed, want := range map[string]string{"explain" + in + " ap": "app\n:4\n", "status -n " + s.namespace: s.namespace + "\n:4\n", "doc": "doctor\t"} {
		if got := kubectl(t, c, strings.Fields("__complete stow "+typed)...); !strings.HasPrefix(got, want) {
			t.Errorf("completing %q: got %q, want %q", typed, got, want)
		}
	}
}

func cliExplainsAHold(t *testing.T, c *cluster.Cluster) {
	s := newOutageScene(t, c, "explained", 2, "")
	in := " -n " + s.namespace
	kubectl(t, c, "create", "rolebinding", "tenant", "-n", s.namespace, "--clusterrole", "view", "--user", "tenant")
	s.run(s.selected("old", "/share"))
	s.create(s.selected("next", "/share"))
	out := awaitStow(t, c, "explain next --as on-call"+in, "is taken by pod old, on node explained-0", "Unfenced: held", "kubectl delete pod old")
	if strings.Contains(out, "Not read") {
		t.Errorf("the role kubestow-inspect lacks a right:\n%s", out)
	}
	s.lose("explained-0")
	taint := "kubectl stow release explained-0"
	awaitStow(t, c, "explain next --as on-call"+in, "pod old on node explained-0, which is unreachable", "\n    "+taint)
	awaitStow(t, c, "explain old --as on-call"+in, "is on node explained-0, which is unreachable", "The manager said", "\n    "+taint)
	awaitStow(t, c, "explain next --as tenant"+in, "The manager said", taint, "If its node is lost\n  Not known.", "which writer it waits for: you may not get profiles")
}
