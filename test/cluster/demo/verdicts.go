package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/test/cluster/process"
)

const (
	verdictsFile      = "manifests/examples/verdicts.yaml"
	verdictsNamespace = "shop"
)

// wantVerdicts are those of the example's StatefulSets.
var wantVerdicts = map[string]v1alpha1.Verdict{"orders": v1alpha1.VerdictSafe, "ledger": v1alpha1.VerdictMixed}

func playVerdicts(ctx context.Context, s *stage) error {
	for _, step := range []func(context.Context, *stage) error{checkManifests, admitPods, failOnMixed} {
		if err := step(ctx, s); err != nil {
			return err
		}
	}
	_, err := s.Kubectl(ctx, "delete", "--wait=false", "-f", verdictsFile)
	return err
}

func checkManifests(ctx context.Context, s *stage) error {
	s.say("1. Two databases have a replicated volume, and one also has an iSCSI device.\n" +
		"   Ask what a lost node would mean for them. This needs no cluster.")
	if err := s.kubectl(ctx, "stow", "check", "-f", verdictsFile); err != nil {
		return err
	}
	return checkAgrees(ctx, s, "-f", verdictsFile)
}

func checkAgrees(ctx context.Context, s *stage, args ...string) error {
	out, err := s.Kubectl(ctx, append([]string{"stow", "check", "-o", "json"}, args...)...)
	if err != nil {
		return err
	}
	var findings []struct {
		Name    string
		Verdict v1alpha1.Verdict
	}
	if err := json.Unmarshal([]byte(out), &findings); err != nil {
		return err
	}
	got := map[string]v1alpha1.Verdict{}
	for _, f := range findings {
		got[f.Name] = f.Verdict
	}
	if !maps.Equal(got, wantVerdicts) {
		return fmt.Errorf("kubectl stow check %v gives %v, want %v", args, got, wantVerdicts)
	}
	return nil
}

func admitPods(ctx context.Context, s *stage) error {
	s.say("2. Apply them. The webhook gives their pods the same verdicts, and the Mixed one a hold.\n" +
		"   Neither starts, as this cluster has no such storage.")
	if err := s.kubectl(ctx, "apply", "-f", verdictsFile); err != nil {
		return err
	}
	table := "POD        VERDICT   HELD\n"
	for _, name := range []string{"orders", "ledger"} {
		pod := &corev1.Pod{}
		err := process.Poll(ctx, patience, func(ctx context.Context) error {
			return s.Client.Get(ctx, client.ObjectKey{Namespace: verdictsNamespace, Name: name + "-0"}, pod)
		})
		if err != nil {
			return err
		}
		verdict, held := v1alpha1.Verdict(pod.Annotations[v1alpha1.AnnotationFencing]), fencing.HasHold(pod)
		if want := wantVerdicts[name]; verdict != want || held != (want == v1alpha1.VerdictMixed) {
			return fmt.Errorf("pod %s has the verdict %q and a hold: %t; want %s", pod.Name, verdict, held, want)
		}
		table += fmt.Sprintf("%-10s %-9s %t\n", pod.Name, verdict, held)
	}
	s.show(table)
	return checkAgrees(ctx, s, "-n", verdictsNamespace)
}

func failOnMixed(ctx context.Context, s *stage) error {
	const failed = 2
	s.say("3. The same check reads the cluster, and can fail a CI job.")
	err := s.kubectl(ctx, "stow", "check", "-n", verdictsNamespace, "statefulset/ledger", "--fail-on", "Mixed")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != failed {
		return errors.Join(fmt.Errorf("want the exit status %d", failed), err)
	}
	s.say("   It exits with status %d.", failed)
	return nil
}
