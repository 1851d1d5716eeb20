package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/protocol/failoverapi"
	"kubestow.io/kubestow/test/cluster"
)

func leaseNamed(name string) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name}}
}

func podOfComponent(t *testing.T, c *cluster.Cluster, component string, options ...client.ListOption) *corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	must(t, c.Client.List(t.Context(), &pods, append(options, client.InNamespace(cluster.Namespace), client.MatchingLabels{"app.kubernetes.io/component": component})...))
	if len(pods.Items) == 0 {
		t.Fatalf("the %s has no pod", component)
	}
	return &pods.Items[0]
}

func TestOnlyANodeWithASafePodHasAHeartbeat(t *testing.T) {
	c := sharedCluster(t)
	s := newOutageScene(t, c, "heartbeat", 0, "")
	s.csiClaim("data", fencingDriver)
	s.nodes = []*cluster.Node{c.Node("node-1")}
	pod := s.selected("db", "data")
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "node-1"}
	pod = s.run(pod)

	heartbeat, pulse := leaseNamed(failoverapi.HeartbeatName("node-1")), leaseNamed(failoverapi.PulseName)
	get := func(lease *coordinationv1.Lease) error {
		return c.Client.Get(t.Context(), client.ObjectKeyFromObject(lease), lease)
	}
	eventually(t, func(context.Context) error { return get(heartbeat) })
	eventually(t, func(context.Context) error { return get(pulse) })
	agent := podOfComponent(t, c, "agent", client.MatchingFields{"spec.nodeName": "node-1"})
	if owners := heartbeat.OwnerReferences; len(owners) != 1 || owners[0].UID != agent.UID {
		t.Errorf("the heartbeat has the owners %v", owners)
	}
	if err := get(leaseNamed(failoverapi.HeartbeatName("node-2"))); !apierrors.IsNotFound(err) {
		t.Errorf("reading the heartbeat of an idle node gave %v", err)
	}

	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = strings.TrimSpace(kubectl(t, c, "create", "token", "stow-agent", "-n", cluster.Namespace, "--bound-object-kind=Pod", "--bound-object-name="+agent.Name))
	asAgent, err := client.New(config, client.Options{Scheme: c.Client.Scheme(), Mapper: c.Client.RESTMapper(), DryRun: new(true)})
	must(t, err)
	renewal := mergePatchOf(`{"spec":{"renewTime":"2001-01-01T00:00:00.000000Z"}}`)
	must(t, asAgent.Patch(t.Context(), heartbeat, renewal))
	for what, err := range map[string]error{
		"create another's": asAgent.Create(t.Context(), leaseNamed(failoverapi.HeartbeatName("node-2"))),
		"renew the pulse":  asAgent.Patch(t.Context(), pulse, renewal),
		"delete the pulse": asAgent.Delete(t.Context(), pulse),
	} {
		if !strings.Contains(fmt.Sprint(err), "may write only the Lease stow-agent-node-1") {
			t.Errorf("%s: got %v", what, err)
		}
	}

	s.remove(pod)
	eventually(t, func(context.Context) error {
		if err := get(heartbeat); !apierrors.IsNotFound(err) {
			return fmt.Errorf("reading the heartbeat with no Safe pod left gave %v", fmt.Sprint(err))
		}
		return nil
	})
}

func TestWhatTheManagerMayDoAboutASilentNode(t *testing.T) {
	c := sharedCluster(t)
	manager := client.NewDryRunClient(managerClient(t, c, cluster.Namespace))
	taint := func(key, effect string) error {
		return manager.Patch(t.Context(), nodeNamed("node-1"), mergePatchOf(fmt.Sprintf(`{"spec":{"taints":[{"key":%q,"effect":%q}]}}`, key, effect)))
	}
	status := func(component, patch string) error {
		return manager.Status().Patch(t.Context(), podOfComponent(t, c, component), client.RawPatch("application/strategic-merge-patch+json", []byte(patch)))
	}
	const unready = `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`
	must(t, taint(failoverapi.TaintSilent, "NoSchedule"))
	must(t, status("manager", unready))
	for what, err := range map[string]error{
		"evict":               taint(failoverapi.TaintSilent, "NoExecute"),
		"set another taint":   taint(corev1.TaintNodeOutOfService, "NoSchedule"),
		"cordon":              manager.Patch(t.Context(), nodeNamed("node-1"), mergePatchOf(`{"spec":{"unschedulable":true}}`)),
		"mark an agent":       status("agent", unready),
		"end another manager": status("manager", `{"status":{"phase":"Failed"}}`),
	} {
		if !strings.Contains(fmt.Sprint(err), "the manager may") {
			t.Errorf("%s: got %v", what, err)
		}
	}
}
