package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

// awaitDoctor waits for an exit status, and for each check that is named to say a phrase. The others must be OK, unless they are in doubt.
func awaitDoctor(t *testing.T, c *cluster.Cluster, args string, status int, want map[string]string, inDoubt ...string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		out, err := c.Kubectl(ctx, strings.Fields("stow doctor --stuck-after 0s -o json "+args)...)
		var results []struct {
			Check, Status, Summary string
			Problems               []struct{ Object, Message string }
			NotChecked             []string
		}
		if json.Unmarshal([]byte(out), &results) != nil || len(results) < len(want) {
			return errors.Join(err, fmt.Errorf("no report in %q", out))
		}
		var errs []error
		got := 0
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			got = exit.ExitCode()
		}
		if got != status {
			errs = append(errs, fmt.Errorf("exit status %d, want %d", got, status))
		}
		for _, r := range results {
			if phrase, named := want[r.Check]; named {
				errs = append(errs, lacksPhrase(fmt.Sprint(r), phrase))
			} else if r.Status != "OK" && !slices.Contains(inDoubt, r.Check) {
				errs = append(errs, fmt.Errorf("not OK: %v", r))
			}
		}
		return errors.Join(errs...)
	})
}

// One cluster is made worse step by step.
func TestCLIDoctor(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, cluster.Options{Nodes: cluster.DefaultNodes()[:1]})
	run := func(args string) { t.Helper(); kubectl(t, c, strings.Fields(args)...) }
	run("create clusterrolebinding on-call --clusterrole kubestow-inspect --user on-call")

	awaitDoctor(t, c, "", 0, map[string]string{"admission": "answered a dry run of a pod"})
	awaitDoctor(t, c, "--as on-call", 1, map[string]string{"admission": "NotChecked  [] [you may not create pods"})
	out, _ := c.Kubectl(t.Context(), "stow", "doctor", "--as", "visitor")
	if strings.Count(out, " ok ") != 1 || strings.Contains(out, "PROBLEM") {
		t.Errorf("someone who may read only discovery should see one ok, and no problem:\n%s", out)
	}
	run("label namespace --all " + v1alpha1.LabelProfile + "-")
	awaitDoctor(t, c, "", 0, map[string]string{"admission": "answered a dry run of a namespace"})

	s := newOutageScene(t, c, "ill", 1, "")
	refuseHolds(t, c, s.run(s.unselected("early", "/share")))
	s.patch(s.profile, `{"spec":{"scheduling":{"schedulerName":"absent"},"mover":{"priorityClassName":"absent"},"fencing":{"podSelector":{}}}}`)
	rival := s.unselected("ha-controller")
	rival.Spec.Containers[0].Image = "quay.io/piraeusdatastore/piraeus-ha-controller:v1.3.0"
	s.create(rival, s.selected("second", "/share"), &v1alpha1.Sync{ObjectMeta: s.meta("copy"), Spec: v1alpha1.SyncSpec{
		Source: v1alpha1.SyncSource{ClaimName: "a"}, Target: v1alpha1.SyncTarget{ClaimName: "b"}, Trigger: v1alpha1.SyncTrigger{Manual: "once"}, Snapshots: &v1alpha1.SyncSnapshots{},
	}})
	strict := newNamespace(t, c, "misspelt")
	run("label namespace " + strict + " pod-security.kubernetes.io/enforce=restricted")
	run("delete validatingadmissionpolicybinding stow-agent")
	run("-n " + cluster.Namespace + " set image deployment/stow-scheduler scheduler=localhost/kubestow:other")
	ailments := map[string]string{
		"versions": "it runs localhost/kubestow:other", "policies": "stow-agent it does not exist", "disks": "Node ill-0 it has no disk report",
		"namespaces": `"misspelt" does not exist`, "profiles": "the CSI driver " + fencingDriver, "pods": "behind the gate " + v1alpha1.GateFencing,
		"holds": "early it is Unfenced but has no hold", "piraeus": "whatever their verdict", "snapshots": "copy it asks for snapshots", "syncs": "does not exist",
	}
	awaitDoctor(t, c, "", 2, ailments)
	// The role has every right that those findings need.
	awaitDoctor(t, c, "--as on-call", 2, ailments, "admission")

	t.Run("explain", func(t *testing.T) { cliExplainsAHold(t, c) })

	c.Scheduler.Stop()
	unseen := standInPod("default", "unseen")
	unseen.Spec.SchedulerName = v1alpha1.DefaultSchedulerName
	s.create(unseen)
	awaitStow(t, c, "explain unseen -n default", "KubeStow's scheduler is not running")
	c.Manager.Stop()
	run(`patch mutatingwebhookconfiguration kubestow --type json -p [{"op":"remove","path":"/webhooks/1/clientConfig/caBundle"}]`)
	run(`patch validatingwebhookconfiguration kubestow --type json -p [{"op":"remove","path":"/webhooks/3"}]`)
	run("delete customresourcedefinition ondemandsidecars.kubestow.io")
	run("-n " + cluster.Namespace + ` patch daemonset stow-agent -p {"spec":{"template":{"spec":{"nodeSelector":{"none":"none"}}}}}`)
	ailments["api"], ailments["agents"], ailments["pods"] = "ondemandsidecars.kubestow.io it is not served", "it runs on no node", "the scheduler kubestow has not answered"
	ailments["manager"], ailments["scheduler"] = "no manager is at work", "no scheduler is at work"
	ailments["webhooks"], ailments["admission"] = "the caBundle of inject-sidecars is empty", `failed calling webhook "mutate-pods.kubestow.io"`
	delete(ailments, "disks")
	awaitDoctor(t, c, "", 2, ailments, "disks")
}
