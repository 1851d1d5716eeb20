//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

// The commands are those of docs/operations/upgrade.md.
func TestWayOutOfWebhookOutage(t *testing.T) {
	s := rig.Exclusive(t)
	s.RestoreInstall()
	first, second, outside := s.Namespace(v1alpha1.DefaultProfileName), s.Namespace(v1alpha1.DefaultProfileName), s.Namespace("")
	admits := func(namespace string) func(context.Context) error {
		return func(ctx context.Context) error {
			pod := s.Pod(namespace, "trial", "true")
			pod.Annotations[v1alpha1.AnnotationDisk] = "1Mi"
			return s.Client.Create(ctx, pod, client.DryRunAll)
		}
	}
	refuses := func(namespace string) func(context.Context) error {
		return func(ctx context.Context) error {
			if got := fmt.Sprint(admits(namespace)(ctx)); !strings.Contains(got, `failed calling webhook "mutate-pods.kubestow.io"`) {
				return errors.New("creating a pod with no manager gave: " + got)
			}
			return nil
		}
	}

	s.Kubectl("--namespace", rig.SystemNamespace, "scale", "deployment/stow-manager", "--replicas=0")
	s.Eventually(refuses(first))
	s.Complete(s.Pod(first, "plain", "true"))
	for _, namespace := range []string{outside, metav1.NamespaceSystem, rig.SystemNamespace} {
		s.Must(admits(namespace)(t.Context()))
	}

	s.Kubectl("label", "namespace", first, "kubestow.io/profile-")
	s.Eventually(admits(first))
	s.Eventually(refuses(second))

	s.Kubectl("delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "kubestow")
	s.Eventually(admits(second))

	s.Must(s.Install(t.Context()))
	s.Eventually(func(ctx context.Context) error { return routed(ctx, s, second) })
}

func TestUpgradeAndUninstall(t *testing.T) {
	s := rig.Exclusive(t)
	s.RestoreInstall()
	profile := &v1alpha1.Profile{ObjectMeta: metav1.ObjectMeta{GenerateName: "e2e-"}}
	s.Create(profile)
	t.Cleanup(func() { s.Must(s.Client.Delete(context.Background(), profile)) })
	namespace := s.Namespace(profile.Name)
	s.Eventually(func(ctx context.Context) error { return routed(ctx, s, namespace) })

	s.Create(rig.Claim(namespace, "data", ""))
	app := rig.MountClaim(s.Pod(namespace, "app", "echo precious >/data/file; "+rig.Idle), "data")
	app.Annotations[v1alpha1.AnnotationDisk] = "1Mi"
	s.Start(app)
	poolFile := path.Join(rig.DataPool, namespace)
	if s.HasNodes() {
		for _, node := range s.Nodes() {
			s.Must(os.WriteFile(node.Path(poolFile), []byte("precious\n"), 0o600))
		}
	}

	s.Run("upgrade", func(s *rig.Scenario) {
		old := map[string]bool{}
		for _, component := range []string{"scheduler", "manager", "agent"} {
			for _, pod := range s.Component(component) {
				old[pod.Name] = true
			}
		}
		stopWatching := watchAdmission(s, namespace)
		// Between them, these change every component.
		s.Must(s.Install(s.Context(), "--set=scheduler.extraProfiles[0].name=kubestow-second", "--set=pools.data.minFreeInodes=11%"))
		stopWatching()
		for name := range old {
			if err := s.Client.Get(s.Context(), client.ObjectKey{Namespace: rig.SystemNamespace, Name: name}, &corev1.Pod{}); err == nil {
				s.Errorf("the upgrade did not replace %s", name)
			}
		}
		pod := s.Pod(namespace, "after-upgrade", "true")
		pod.Spec.SchedulerName, pod.Annotations[v1alpha1.AnnotationDisk] = "kubestow-second", "1Mi"
		s.Complete(pod)
	})

	agents := s.Component("agent")
	s.Must(s.Uninstall(t.Context()))

	s.Run("nothing runs", func(s *rig.Scenario) {
		s.Eventually(func(ctx context.Context) error {
			left, err := s.Access.Kubectl(ctx, "get", "--all-namespaces", "--output=name", "--selector=app.kubernetes.io/name=kubestow",
				"all,clusterroles,mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies")
			if left != "" {
				return errors.New("still there:\n" + left)
			}
			return err
		})
	})
	s.Run("every namespace admits pods", func(s *rig.Scenario) {
		namespaces := &corev1.NamespaceList{}
		s.Must(s.Client.List(s.Context(), namespaces))
		for _, namespace := range namespaces.Items {
			if namespace.DeletionTimestamp == nil {
				s.Must(s.Client.Create(s.Context(), s.Pod(namespace.Name, "trial", "true"), client.DryRunAll))
			}
		}
	})
	s.Run("custom resources stay", func(s *rig.Scenario) {
		s.Must(s.Client.Get(s.Context(), client.ObjectKeyFromObject(profile), &v1alpha1.Profile{}))
		for _, agent := range agents {
			s.Must(s.Client.Get(s.Context(), client.ObjectKey{Name: agent.Spec.NodeName}, &v1alpha1.NodeDisk{}))
		}
	})
	s.Run("pods and claims stay", func(s *rig.Scenario) {
		s.Await(app, rig.IsReady)
		reader := rig.MountClaim(s.Pod(namespace, "reader", "cat /data/file"), "data")
		reader.Spec.NodeName, reader.Annotations[v1alpha1.AnnotationDisk] = app.Spec.NodeName, "1Mi"
		if got := s.Complete(reader); got != "precious\n" {
			s.Errorf("the claim's file has %q", got)
		}
	})
	s.Run("the data pool stays", func(s *rig.Scenario) {
		for _, node := range s.Nodes() {
			if got, err := os.ReadFile(node.Path(poolFile)); string(got) != "precious\n" {
				s.Errorf("the file on %s has %q: %v", node.Name, got, err)
			}
		}
	})
}
