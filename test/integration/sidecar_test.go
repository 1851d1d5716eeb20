package integration

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
)

func TestSidecars(t *testing.T) {
	c := privateCluster(t, cluster.Options{Nodes: cluster.DefaultNodes()[:1]})
	// These two need the manager to themselves.
	t.Run("StatusUpdatesCauseNoWork", func(t *testing.T) { sidecarStatusUpdates(newSidecarScene(t, c)) })
	t.Run("Outage", func(t *testing.T) { sidecarOutage(newSidecarScene(t, c)) })
	// They only wait, so they all run at once, whatever the number of cores.
	var group sync.WaitGroup
	for name, scenario := range map[string]func(*sidecarScene){
		"OneRolloutPerFlip": sidecarFlips, "Several": sidecarSeveral, "Refused": sidecarRefused, "CannotRoll": sidecarCannotRoll,
		"ExpressionFails": sidecarExpressionFails, "BadObjects": sidecarBadObjects, "ManagersRights": sidecarManagersRights, "Example": sidecarExample,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { scenario(newSidecarScene(t, c)) }) })
	}
	t.Run("UnreadableDemand", func(t *testing.T) { sidecarUnreadable(newBareSidecarScene(t, c)) })
	group.Wait()
}

func sidecarFlips(s *sidecarScene) {
	workloads := []client.Object{s.deployment("d"), s.statefulSet("s"), s.daemonSet("n")}
	other := s.deployment("other")
	delete(other.Spec.Template.Labels, "target")
	sidecar := s.sidecar("side", time.Hour)
	s.create(append(workloads, other, sidecar)...)
	s.client("silent", map[string]any{})
	asker := s.client("asker", map[string]any{"mirroring": false})
	s.wantReason(sidecar, "NoDemand", `1 object, such as silent, which has no "mirroring"`)
	s.wantPods("d: main:1", "s: main:1", "n: main:1", "other: main:1")
	s.wantRollouts(0, workloads...)

	for range 2 {
		s.patch(asker, `{"spec":{"mirroring":true}}`)
		s.wantReason(sidecar, "Serving", "3 pods")
		if diff := cmp.Diff([]v1alpha1.SidecarClient{{Name: "asker", Served: true}}, sidecar.Status.Clients); diff != "" {
			s.Error(diff)
		}
		s.patch(asker, `{"spec":{"mirroring":false}}`)
		s.wantReason(sidecar, "Idle")
	}
	// Replacing the object loses the controller's annotation.
	sidecar.Annotations = nil
	must(s.T, s.c.Client.Update(s.Context(), sidecar))
	s.patch(sidecar, `{"spec":{"removeAfter":"2h"}}`)
	s.wantReason(sidecar, "Idle")
	s.wantPods("d: main:1 side:1", "s: main:1 side:1", "n: main:1 side:1", "other: main:1")
	s.wantRollouts(1, workloads...)

	late := s.deployment("late")
	s.create(late)
	s.wantPods("d: main:1 side:1", "s: main:1 side:1", "n: main:1 side:1", "other: main:1", "late: main:1 side:1")
	s.wantReason(sidecar, "Idle")
	s.wantRollouts(0, late)

	s.patch(sidecar, `{"spec":{"container":{"image":"example/side:2"}}}`)
	s.wantPods("d: main:1 side:2", "s: main:1 side:2", "n: main:1 side:2", "other: main:1", "late: main:1 side:2")
	s.wantRollouts(2, workloads...)

	s.patch(sidecar, `{"spec":{"removeAfter":"1s"}}`)
	s.wantReason(sidecar, "NoDemand")
	s.wantPods("d: main:1", "s: main:1", "n: main:1", "other: main:1", "late: main:1")
	s.wantRollouts(3, workloads...)
	s.wantRollouts(0, other)
}

func sidecarSeveral(s *sidecarScene) {
	manifest := fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: d, namespace: %s}
spec:
  selector: {matchLabels: {app: d}}
  template:
    metadata: {labels: {app: d, target: "yes"}, annotations: {theirs: kept}}
    spec: {containers: [{name: main, image: "example/main:1"}]}`, s.namespace)
	must(s.T, s.apply(manifest))
	d := s.deployment("d")
	native, plain := s.sidecar("native", 0), s.sidecar("plain", 0)
	native.Spec.Container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	native.Spec.Container.VolumeMounts = []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}}
	native.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	s.create(native, plain)
	s.wantReason(native, "NoDemand")
	s.wantReason(plain, "NoDemand")
	s.wantPods("d: main:1")
	s.asker()
	s.wantReason(native, "Serving")
	s.wantPods("d: native:1 main:1 plain:1")
	s.wantRollouts(1, d)

	must(s.T, s.apply(manifest))
	s.wantRollouts(1, d)
	stamped := d.Spec.Template.DeepCopy()
	must(s.T, s.apply(manifest, "--server-side", "--force-conflicts"))
	must(s.T, s.c.Client.Get(s.Context(), client.ObjectKeyFromObject(d), d))
	if diff := cmp.Diff(stamped, &d.Spec.Template); diff != "" {
		s.Errorf("a server-side apply changed the template:\n%s", diff)
	}

	must(s.T, s.c.Client.Delete(s.Context(), native))
	s.wantPods("d: main:1 plain:1")
	s.patch(plain, `{"spec":{"target":{"namespace":"nowhere"}}}`)
	s.wantPods("d: main:1")
	s.wantReason(plain, "NamespaceNotEnabled", "there is no namespace nowhere")
}

func sidecarRefused(s *sidecarScene) {
	clash, fine := s.deployment("clash"), s.statefulSet("fine")
	clash.Spec.Template.Spec.Containers[0].Name = "side"
	s.create(clash, fine)
	s.wantPods("clash: main:1", "fine: main:1")
	s.asker()
	namespace := &corev1.Namespace{}
	namespace.Name = s.namespace
	s.patch(namespace, `{"metadata":{"labels":{"kubestow.io/sidecars":null,"pod-security.kubernetes.io/enforce":"baseline"}}}`)
	sidecar := s.sidecar("side", 0)
	sidecar.Spec.Container.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	s.create(sidecar)
	s.wantReason(sidecar, "NamespaceNotEnabled", "kubectl label")

	s.patch(namespace, `{"metadata":{"labels":{"kubestow.io/sidecars":"enabled"}}}`)
	s.wantReason(sidecar, "InjectionRefused", `Deployment clash`, `already has a container named "side"`, "StatefulSet fine", "Pod Security")
	s.create(s.pod("bare"))
	s.wantPods("clash: main:1", "fine: main:1", "bare: main:1")

	// Only the API server can tell that this one is invalid.
	s.patch(sidecar, `{"spec":{"container":{"securityContext":null,"ports":[{"containerPort":70000}]}}}`)
	s.wantReason(sidecar, "InjectionRefused", "70000")
	s.deletePods()
	s.wantPods("clash: main:1", "fine: main:1")
	s.wantRollouts(0, clash, fine)

	s.patch(sidecar, `{"spec":{"container":{"ports":null}}}`)
	s.wantPods("clash: main:1", "fine: main:1 side:1")
	s.wantRollouts(0, clash)
	s.wantRollouts(1, fine)
}

func sidecarCannotRoll(s *sidecarScene) {
	paused, manual := s.deployment("paused"), s.daemonSet("manual")
	manual.Spec.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType
	s.create(paused, manual, s.pod("bare"))
	s.wantPods("paused: main:1", "manual: main:1", "bare: main:1")
	s.patch(paused, `{"spec":{"paused":true}}`)
	s.asker()
	sidecar := s.sidecar("side", 0)
	s.create(sidecar)
	s.wantReason(sidecar, "CannotRoll", "Deployment paused is paused", "DaemonSet manual has the update strategy OnDelete", "1 pod, such as bare")
	if diff := cmp.Diff([]v1alpha1.SidecarClient{{Name: "asker"}}, sidecar.Status.Clients); diff != "" {
		s.Error(diff)
	}
	s.deletePods()
	s.wantReason(sidecar, "Serving", "2 pods")
	s.wantRollouts(1, paused)
	s.wantRollouts(0, manual)
}

func sidecarUnreadable(s *sidecarScene) {
	d, sidecar := s.deployment("d"), s.sidecar("side", 0)
	s.create(d, sidecar)
	s.wantReason(sidecar, "DemandKindMissing", "install its CustomResourceDefinition")
	s.installKind()
	s.asker()
	s.wantReason(sidecar, "DemandForbidden", "clients."+s.group, "kubestow.io/aggregate-to-demand")
	s.grant()
	s.wantReason(sidecar, "Serving")

	// This deletes the asker first, and the sidecar has no wait.
	kubectl(s.T, s.c, "delete", "customresourcedefinition", "clients."+s.group)
	s.wantReason(sidecar, "DemandKindMissing")
	s.deletePods()
	s.wantPods("d: main:1 side:1")
	s.wantRollouts(1, d)

	s.installKind()
	s.wantPods("d: main:1")
}

func sidecarExpressionFails(s *sidecarScene) {
	d, sidecar := s.deployment("d"), s.sidecar("side", 0)
	sidecar.Spec.Demand.When = "object.spec.copies > 1"
	asker := s.client("asker", map[string]any{"copies": int64(2)})
	s.create(sidecar)
	s.wantReason(sidecar, "NoPods")
	s.create(d)
	s.wantReason(sidecar, "Serving")
	s.patch(asker, `{"spec":{"copies":"many"}}`)
	s.wantReason(sidecar, "ExpressionFailed", "asker: no such overload")
	s.wantPods("d: main:1 side:1")
	s.patch(asker, `{"spec":{"copies":1}}`)
	s.wantPods("d: main:1")
}

func sidecarStatusUpdates(s *sidecarScene) {
	d, sidecar, asker := s.deployment("d"), s.sidecar("side", time.Hour), s.asker()
	s.create(sidecar)
	s.wantReason(sidecar, "NoPods")
	s.create(d)
	s.wantReason(sidecar, "Serving")
	must(s.T, s.c.Client.Status().Patch(s.Context(), sidecar, client.RawPatch(types.MergePatchType, []byte(`{"status":null}`))))
	s.wantReason(sidecar, "Serving")
	s.wantRollouts(0, d)

	// A pass follows its cause by half a second, so each round outlasts that. The first may see one for the last status patch.
	passes := func() string {
		metrics, err := s.c.Manager.Metrics(s.Context())
		must(s.T, err)
		return regexp.MustCompile(`(?m)^kubestow_reconcile_outcomes_total.*"Serving".*$`).FindString(metrics)
	}
	updates := 0
	eventually(s.T, func(context.Context) error {
		before := passes()
		for began := time.Now(); time.Since(began) < 1500*time.Millisecond; updates++ {
			s.patch(asker, fmt.Sprintf(`{"status":{"beat":%d}}`, updates))
		}
		if after := passes(); after != before || after == "" {
			return fmt.Errorf("passes went from %q to %q", before, after)
		}
		return nil
	})
}

func sidecarOutage(s *sidecarScene) {
	d, kept, dropped := s.deployment("d"), s.sidecar("kept", time.Hour), s.sidecar("dropped", time.Hour)
	e := s.deployment("e")
	e.Spec.Template.Labels["target"], dropped.Spec.Target.Selector.MatchLabels["target"] = "e", "e"
	s.create(d, e)
	s.wantPods("d: main:1", "e: main:1")
	asker := s.asker()
	s.create(kept, dropped)
	s.wantPods("d: main:1 kept:1", "e: main:1 dropped:1")
	must(s.T, s.c.Client.Delete(s.Context(), asker))
	s.wantReason(kept, "Idle")
	deadline := kept.Status.Conditions[0].Message

	s.c.Manager.Stop()
	must(s.T, s.c.Client.Delete(s.Context(), dropped))
	must(s.T, s.c.Client.Status().Patch(s.Context(), kept, client.RawPatch(types.MergePatchType, []byte(`{"status":null}`))))
	must(s.T, s.c.Client.DeleteAllOf(s.Context(), &corev1.Pod{}, client.InNamespace(s.namespace), client.MatchingLabels{"app": "d"}))
	s.wantPods("d: main:1", "e: main:1 dropped:1")
	must(s.T, s.c.Manager.Start(s.Context()))
	s.wantPods("d: main:1 kept:1", "e: main:1")
	s.wantReason(kept, "Idle", deadline)
	s.wantRollouts(2, d, e)
}

func sidecarBadObjects(s *sidecarScene) {
	for patch, want := range map[string]string{
		`{"demand":{"when":"object.status.ready"}}`:                              "cannot use object.status",
		`{"demand":{"when":"object.spec.a =="}}`:                                 "Syntax error",
		`{"demand":{"apiVersion":"v1","kind":"Secret"}}`:                         "never reads Secrets",
		`{"removeAfter":"5d"}`:                                                   "must be a duration",
		`{"removeAfter":"-5m"}`:                                                  "must be a duration",
		`{"container":{"name":"Side","image":null}}`:                             "spec.container.image: Required",
		`{"target":{"namespace":"kube-system"}}`:                                 "never pass through",
		`{"target":{"selector":{"matchLabels":{"not a key":"x"}}}}`:              "spec.target.selector",
		`{"container":{"resources":{"limits":{"memory":"plenty"}}}}`:             "memory",
		`{"demand":{"when":"object.spec.a.all(x, x.all(y, y.all(z, z == 1)))"}}`: "nest fewer loops",
	} {
		sidecar := s.sidecar("side", 0)
		must(s.T, client.IgnoreAlreadyExists(s.c.Client.Create(s.Context(), sidecar)))
		err := s.c.Client.Patch(s.Context(), sidecar, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+patch+`}`)))
		if !strings.Contains(fmt.Sprint(err), want) {
			s.Errorf("%s: got %v, want %q", patch, err, want)
		}
	}
}

func sidecarManagersRights(s *sidecarScene) {
	manager := managerClient(s.T, s.c, cluster.Namespace)
	d, outside, sidecar := s.deployment("d"), s.deployment("d"), s.sidecar("side", 0)
	outside.Namespace = newNamespace(s.T, s.c, "")
	s.create(d, outside, sidecar)
	const stamp, onlyStamp = `{"spec":{"template":{"metadata":{"annotations":{"sidecars.kubestow.io/rollout":"x"}}}}}`, "may change only"
	for _, c := range []struct {
		object      client.Object
		patch, want string
	}{
		{d, stamp, "<nil>"},
		{outside, stamp, "only in a namespace labelled"},
		{d, `{"spec":{"replicas":0}}`, onlyStamp},
		{d, `{"spec":{"paused":true}}`, onlyStamp},
		{d, `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"other"}]}}}}`, onlyStamp},
		{d, `{"spec":{"template":{"metadata":{"annotations":{"other":"x"}}}}}`, onlyStamp},
		{d, `{"spec":{"template":{"metadata":{"labels":{"target":null}}}}}`, onlyStamp},
		{d, `{"metadata":{"annotations":{"other":"x"}}}`, onlyStamp},
		{d, `{"metadata":{"finalizers":["example.com/x"]}}`, onlyStamp},
		{sidecar, `{"spec":{"removeAfter":"1s"}}`, "may not change the spec"},
	} {
		err := manager.Patch(s.Context(), c.object, client.RawPatch(types.MergePatchType, []byte(c.patch)), client.DryRunAll)
		if !strings.Contains(fmt.Sprint(err), c.want) {
			s.Errorf("%s: got %v, want %q", c.patch, err, c.want)
		}
	}
	if err := manager.Create(s.Context(), s.pod("real")); !strings.Contains(fmt.Sprint(err), "only in a dry run") {
		s.Errorf("creating a pod: %v", err)
	}
}

// The commands are those at the top of the file.
func sidecarExample(s *sidecarScene) {
	kubectl(s.T, s.c, "apply", "-f", "manifests/examples/sidecar.yaml")
	kubectl(s.T, s.c, "-n", "sidecar-example", "create", "configmap", "ask")
	kubectl(s.T, s.c, "-n", "sidecar-example", "label", "configmap", "ask", "example.com/debug=true")
	sidecar := &v1alpha1.OnDemandSidecar{}
	sidecar.Name = "debugger"
	s.wantReason(sidecar, "Serving", "2 pods, for 1 ConfigMap")
}
