package autoscalers

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	karpenterapis "sigs.k8s.io/karpenter/pkg/apis"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/scaleup"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/origin"
)

// A demand is some pods on nodes that are in the zone a.
type demand struct {
	nodes, pods int
	// free is each node's disk. A new one has 1Ti.
	free        int64
	cpu         string
	replicas    bool
	annotations map[string]string

	wantBound, wantNodes int
	// unaided is how many nodes the autoscaler adds with no placeholder.
	unaided int
}

var demands = map[string]demand{
	"six replicas on four nodes": {nodes: 4, pods: 6, cpu: "1", replicas: true, wantBound: 4, wantNodes: 2},
	"two replicas to a node": {
		nodes: 1, pods: 5, cpu: "1", replicas: true, annotations: map[string]string{v1alpha1.AnnotationMaxPerDomain: "2"}, wantBound: 2, wantNodes: 2,
	},
	"four replicas in three zones": {
		nodes: 2, pods: 4, cpu: "1", replicas: true, annotations: map[string]string{v1alpha1.AnnotationSpreadBy: corev1.LabelTopologyZone}, wantBound: 1, wantNodes: 2,
	},
	"full disks": {nodes: 2, pods: 4, free: 10 * gi, cpu: "1", annotations: map[string]string{v1alpha1.AnnotationDisk: "data=400Gi"}, wantNodes: 2},
	"pods that each fill a node": {
		nodes: 1, pods: 3, free: 10 * gi, cpu: "10", annotations: map[string]string{v1alpha1.AnnotationDisk: "data=20Gi"}, wantNodes: 3, unaided: 2,
	},
	"more than any node has on kubelet's disk": {nodes: 2, pods: 1, cpu: "1", annotations: map[string]string{v1alpha1.AnnotationDisk: "data=2Ti"}},
	"more than any node has on another disk":   {nodes: 2, pods: 1, cpu: "1", annotations: map[string]string{v1alpha1.AnnotationDisk: "fast=200Gi"}},
}

func TestScaleUp(t *testing.T) {
	ctrllog.SetLogger(logr.Discard())
	dir, err := os.MkdirTemp("", "kubestow-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("The cluster's logs are in", dir)
		} else if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	c, err := cluster.Start(t.Context(), cluster.Options{Dir: dir, Values: "{scheduler: {diskHeadroom: {staleAfter: 1h}}, pools: {fast: {path: /fast}}}"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	if err := prepare(t.Context(), c); err != nil {
		t.Fatal(err)
	}

	cases := map[string]func(*group){"a Dataset that may not grow": datasetAtItsLimit, "a Dataset that may": datasetThatGrows}
	for name, d := range demands {
		cases[name] = d.run
	}
	groups := 0
	for kind, a := range map[string]autoscaler{"Karpenter": karpenter{}, "Cluster Autoscaler": clusterAutoscaler{}} {
		for name, run := range cases {
			groups++
			g := &group{c: c, autoscaler: a, name: fmt.Sprint("group", groups)}
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				namespace, err := c.CreateNamespace(t.Context(), g.name, map[string]string{v1alpha1.LabelProfile: v1alpha1.DefaultProfileName})
				g.T, g.namespace = t, namespace
				g.must(err)
				run(g)
				g.must(c.Err())
			})
		}
	}
}

// prepare installs Karpenter's kinds, and waits for the survey that reports must answer.
func prepare(ctx context.Context, c *cluster.Cluster) error {
	extensions, err := apiextensionsclient.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	for _, crd := range karpenterapis.CRDs {
		if _, err := extensions.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return process.Poll(ctx, patience, func(ctx context.Context) error {
		if _, err := c.Clientset.Discovery().ServerResourcesForGroupVersion("karpenter.sh/v1"); err != nil {
			return err
		}
		_, err := c.Clientset.CoordinationV1().Leases(cluster.Namespace).Get(ctx, v1alpha1.SurveyLeaseName, metav1.GetOptions{})
		return err
	})
}

func (d demand) run(g *group) {
	for range d.nodes {
		free := d.free
		if free == 0 {
			free = 1024 * gi
		}
		g.report(g.join(zones[0], false), free)
	}
	for i := range d.pods {
		pod := g.pod(fmt.Sprint("pod-", i), d.cpu)
		if pod.Annotations = d.annotations; d.replicas {
			pod.Labels[v1alpha1.LabelReplicaGroup] = "store"
		}
		g.must(g.c.Client.Create(g.Context(), pod))
	}
	s := g.settle(d.wantBound)
	g.wantNodes(&snapshot{nodes: s.nodes, pods: s.pods}, d.unaided, "with no placeholder")
	added := g.wantNodes(s, d.wantNodes, "with the placeholders")
	if len(added) == 0 {
		return
	}

	var fresh []string
	for _, zone := range added {
		fresh = append(fresh, g.join(zone, false))
	}
	if d.annotations[v1alpha1.AnnotationDisk] != "" {
		g.wantNodes(g.settle(d.wantBound), 0, "while the new nodes have yet to report")
	}
	for _, node := range fresh {
		g.report(node, 1024*gi)
	}
	bound := d.pods
	if d.annotations[v1alpha1.AnnotationSpreadBy] != "" {
		bound = len(zones)
	}
	g.wantNodes(g.settle(bound), 0, "once the new nodes have their pods")
}

// serveModel starts with one node, whose copy has a pod that leaves no room for a second.
func (g *group) serveModel(maxReplicas *int32) {
	g.join(zones[0], true)
	source, err := origin.Start(origin.Options{})
	g.must(err)
	g.Cleanup(source.Close)
	ds := &v1alpha1.Dataset{
		ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, Name: "model"},
		Spec:       v1alpha1.DatasetSpec{Replicas: new(int32(1)), MaxReplicas: maxReplicas, NodeSelector: map[string]v1alpha1.LabelValue{groupLabel: v1alpha1.LabelValue(g.name)}},
	}
	ds.Spec.Source.URL = source.Put("model.bin", origin.Generated(1, 1<<20))
	g.must(g.c.Client.Create(g.Context(), ds))
	for i := range 3 {
		pod := g.pod(fmt.Sprint("server-", i), "10")
		pod.Spec.Volumes = []corev1.Volume{{Name: "model", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: ds.Name, ReadOnly: true},
		}}}
		g.must(g.c.Client.Create(g.Context(), pod))
	}
}

// settleServers also waits until just so many pods ask for a node, which depends on the agents' reports.
func (g *group) settleServers(bound, requested int) (s *snapshot) {
	g.Helper()
	g.must(process.Poll(g.Context(), patience, func(context.Context) error {
		if s = g.settle(bound); len(s.placeholders) != 2*requested {
			return fmt.Errorf("there are %d placeholders for %d pods", len(s.placeholders), requested)
		}
		return nil
	}))
	return s
}

func datasetAtItsLimit(g *group) {
	g.serveModel(nil)
	s := g.settleServers(1, 0)
	g.wantNodes(s, 0, "with no copy to spare")
	if _, misled := g.autoscaler.(clusterAutoscaler); misled {
		for _, pod := range s.pods {
			pod.Annotations = nil
		}
		g.wantNodes(s, 2, "were the pods not hidden")
	}
}

func datasetThatGrows(g *group) {
	g.serveModel(new(int32(2)))
	g.join(g.wantNodes(g.settleServers(1, 1), 1, "with one copy to spare")[0], true)
	g.wantNodes(g.settleServers(2, 0), 0, "with both copies in use")
	g.must(process.Poll(g.Context(), patience, func(ctx context.Context) error {
		var pods corev1.PodList
		err := g.c.Client.List(ctx, &pods, client.InNamespace(g.namespace))
		if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.Spec.NodeName != "" && (pod.Annotations[scaleup.DelayKey] != "" || scaleup.Condition(&pod) != nil)
		}) {
			return fmt.Errorf("a pod that has a node keeps its marks")
		}
		return err
	}))
}
