//go:build e2e

// Package upgrade installs the last release on real kubelets, leaves work in
// every state, and upgrades to this checkout. Run it with make e2e-upgrade.
package upgrade

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A piece of work is left by the release, and checked after the upgrade.
type work struct {
	name  string
	leave func(*rig.Scenario) (check func(*rig.Scenario))
}

func TestUpgradeFromTheLastRelease(t *testing.T) {
	s := rig.Exclusive(t)
	if image := currentImage(s); image != rig.ReleasedImage {
		t.Fatalf("the manager runs %s, and not the last release; run: make e2e-upgrade", image)
	}
	all := []work{
		{"a finished Import", finishedImport},
		{"a half-done Import", halfDoneImport},
		{"a Dataset", dataset},
		{"a running Sync", runningSync},
		{"a Sync with a tripped guard", trippedSync},
		// This one loses a node, so it comes last.
		{"a held pod", heldPod},
	}
	var checks []func(*rig.Scenario)
	for _, w := range all {
		checks = append(checks, w.leave(s))
	}
	s.Must(s.Install(t.Context()))
	if currentImage(s) == rig.ReleasedImage {
		t.Fatal("the manager was not upgraded")
	}
	for i, w := range all {
		s.Run(w.name, checks[i])
	}
}

func currentImage(s *rig.Scenario) string {
	return s.Component("manager")[0].Spec.Containers[0].Image
}

// apply takes YAML as the release's manual has it, which today's types might not give.
func apply(s *rig.Scenario, namespace, format string, args ...any) {
	s.Helper()
	kubectl := s.Command(s.Context(), "kubectl", "apply", "--namespace", namespace, "--filename", "-")
	kubectl.Stdin = strings.NewReader("{apiVersion: kubestow.io/v1alpha1, " + fmt.Sprintf(format, args...) + "}")
	_, err := process.Output(kubectl)
	s.Must(err)
}

// awaitField waits until a JSONPath of the object gives the text.
func awaitField(s *rig.Scenario, namespace, object, path, want string) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		out, err := s.Access.Kubectl(ctx, "get", "--namespace", namespace, object, "--output", "jsonpath={"+path+"}|{.status}")
		if got, status, _ := strings.Cut(out, "|"); err == nil && got != want {
			err = fmt.Errorf("%s of %s is %q, want %q; its status is %s", path, object, got, want, status)
		}
		return err
	})
}

func awaitReason(s *rig.Scenario, namespace, object, want string) {
	s.Helper()
	awaitField(s, namespace, object, `.status.conditions[?(@.type=="Ready")].reason`, want)
}

// awaitNewMover waits until the pod runs this checkout's image.
func awaitNewMover(s *rig.Scenario, namespace, name string) {
	s.Helper()
	want := currentImage(s)
	s.Eventually(func(ctx context.Context) error {
		pod := &corev1.Pod{}
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, pod); err != nil {
			return err
		}
		if got := pod.Spec.Containers[0].Image; got != want || pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("%s has the image %s, and is %s", name, got, rig.State(pod))
		}
		return nil
	})
}
