package disks

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/cluster"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// Up to this many nodes, asking for each one's objects beats listing them all.
const fewNodes = 10

// Read lists what the budgets of the chosen nodes depend on. It fails
// rather than leave something out, which would show promised space as free.
func Read(ctx context.Context, c *cluster.Client, names []string, selector string) (state headroom.Cluster, err error) {
	if state.Nodes, err = readNodes(ctx, c, names, selector); err != nil {
		return state, err
	}
	for _, scope := range scopes(state.Nodes, "metadata.name") {
		if err := cluster.Each(ctx, c, "", cluster.Where(scope), func(disk *v1alpha1.NodeDisk) { state.NodeDisks = append(state.NodeDisks, *disk) }); err != nil {
			return state, err
		}
	}
	if len(state.NodeDisks) > 0 {
		err = readPromises(ctx, c, &state)
	}
	return state, err
}

func readNodes(ctx context.Context, c *cluster.Client, names []string, selector string) (nodes []corev1.Node, err error) {
	keep := func(node *corev1.Node) {
		nodes = append(nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
	}
	if len(names) == 0 {
		err = cluster.Each(ctx, c, "", metav1.ListOptions{LabelSelector: selector}, keep)
	}
	for i, name := range names {
		if err := cluster.Each(ctx, c, "", cluster.Where(fields.OneTermEqualSelector("metadata.name", name)), keep); err != nil {
			return nil, err
		}
		if len(nodes) <= i {
			return nil, fmt.Errorf("node %q not found", name)
		}
	}
	return nodes, err
}

// scopes gives the field selectors that together cover the nodes.
func scopes(nodes []corev1.Node, field string) (selectors []fields.Selector) {
	if len(nodes) == 0 || len(nodes) > fewNodes {
		return []fields.Selector{fields.OneTermNotEqualSelector(field, "")}
	}
	for _, node := range nodes {
		selectors = append(selectors, fields.OneTermEqualSelector(field, node.Name))
	}
	return selectors
}

func readPromises(ctx context.Context, c *cluster.Client, state *headroom.Cluster) (err error) {
	for _, scope := range scopes(state.Nodes, "spec.nodeName") {
		err := cluster.Each(ctx, c, "", cluster.Where(scope, cluster.LivePods), func(pod *corev1.Pod) {
			if podintent.HasDiskNeed(pod) {
				pod.ManagedFields, pod.Status = nil, corev1.PodStatus{Phase: pod.Status.Phase}
				state.Pods = append(state.Pods, *pod)
			}
		})
		if err != nil {
			return err
		}
	}
	var all metav1.ListOptions
	if state.Profiles, err = cluster.List[v1alpha1.Profile](ctx, c, "", all); err != nil {
		return err
	}
	if state.Namespaces, err = cluster.List[corev1.Namespace](ctx, c, "", metav1.ListOptions{LabelSelector: v1alpha1.LabelProfile}); err != nil {
		return err
	}
	if state.Claims, err = cluster.List[corev1.PersistentVolumeClaim](ctx, c, "", all); err != nil {
		return err
	}
	state.Volumes, err = cluster.List[corev1.PersistentVolume](ctx, c, "", all)
	return err
}
