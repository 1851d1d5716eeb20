package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster/admin"
	"kubestow.io/kubestow/test/cluster/process"
)

// SystemNamespace is where the chart is installed.
const SystemNamespace = "kubestow-system"

const release = "kubestow"

// ReleasedImage is the name of the image in the checkout that envReleased names.
const ReleasedImage = "localhost/kubestow:released"

func (c *Cluster) installFirst(ctx context.Context) error {
	if released := os.Getenv(envReleased); released != "" {
		return c.install(ctx, filepath.Join(released, admin.ChartDir), ReleasedImage)
	}
	return c.Install(ctx)
}

// Install installs or upgrades the chart, and waits until its pods are in
// place. The flags are Helm's, and last until the next call.
func (c *Cluster) Install(ctx context.Context, flags ...string) error {
	return c.install(ctx, admin.ChartDir, os.Getenv(envImage), flags...)
}

// install takes the chart's own image if name is empty.
func (c *Cluster) install(ctx context.Context, chart, name string, flags ...string) error {
	args := []string{"upgrade", "--install", release, chart, "--create-namespace", "--reset-values"}
	if name != "" {
		colon := strings.LastIndex(name, ":")
		if colon <= strings.LastIndex(name, "/") {
			return fmt.Errorf("the image %q has no tag", name)
		}
		args = append(args, "--set-string=image.repository="+name[:colon], "--set-string=image.tag="+name[colon+1:])
	}
	if c.HasNodes() {
		args = append(args, "--set=pools.data.storageClasses={"+LocalClass+"}")
	}
	if values := os.Getenv(envValues); values != "" {
		args = append(args, "--values", values)
	}
	if err := c.helm(ctx, append(args, flags...)...); err != nil {
		return err
	}
	return poll(ctx, c.installed)
}

// Uninstall removes the chart, and waits until its objects are gone.
func (c *Cluster) Uninstall(ctx context.Context) error {
	return c.helm(ctx, "uninstall", release, "--ignore-not-found")
}

func (c *Cluster) helm(ctx context.Context, args ...string) error {
	args = append(args, "--namespace", SystemNamespace, "--wait", "--timeout", Patience.String())
	_, err := process.Output(c.Command(ctx, "helm", args...))
	return err
}

// installed checks that every component has just the pods that it should, all ready.
func (c *Cluster) installed(ctx context.Context) error {
	deployments, daemonSets, pods := &appsv1.DeploymentList{}, &appsv1.DaemonSetList{}, &corev1.PodList{}
	for _, list := range []client.ObjectList{deployments, daemonSets, pods} {
		if err := c.Client.List(ctx, list, client.InNamespace(SystemNamespace)); err != nil {
			return err
		}
	}
	want := 0
	for _, deployment := range deployments.Items {
		want += int(*deployment.Spec.Replicas)
	}
	for _, daemonSet := range daemonSets.Items {
		want += int(daemonSet.Status.DesiredNumberScheduled)
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil || !IsReady(&pod) {
			return fmt.Errorf("%s is not in service: %s", pod.Name, State(&pod))
		}
	}
	if want == 0 || len(pods.Items) != want {
		return fmt.Errorf("%s has %d pods, and should have %d", SystemNamespace, len(pods.Items), want)
	}
	return nil
}

// Component lists the pods of "scheduler", "manager" or "agent".
func (s *Scenario) Component(name string) []corev1.Pod {
	s.Helper()
	pods := &corev1.PodList{}
	s.Must(s.Client.List(s.Context(), pods, client.InNamespace(SystemNamespace), client.MatchingLabels{"app.kubernetes.io/component": name}))
	return pods.Items
}

// RestoreInstall has the chart put back as it was when the test ends.
func (s *Scenario) RestoreInstall() {
	s.Helper()
	s.needExclusive("RestoreInstall")
	s.Cleanup(func() { s.Must(s.Install(context.Background())) })
}
