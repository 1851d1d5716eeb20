package cli

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/headroom"
	"kubestow.io/kubestow/internal/policy/podintent"
)

const (
	// Up to this many nodes, asking for each one's objects beats listing them all.
	fewNodes = 10

	nodesNeeds = "kubectl stow nodes needs to list nodes, namespaces, pods, persistentvolumeclaims, " +
		"persistentvolumes, nodedisks.kubestow.io and profiles.kubestow.io across the cluster"
)

type reader struct {
	*clients
	cluster headroom.Cluster
}

// readCluster lists what the budgets of the chosen nodes depend on. It fails
// rather than leave something out, which would show promised space as free.
func readCluster(ctx context.Context, c *clients, names []string, selector string) (headroom.Cluster, error) {
	r := &reader{clients: c}
	if err := r.readNodes(ctx, names, selector); err != nil {
		return headroom.Cluster{}, err
	}
	if err := r.readPromises(ctx); err != nil {
		return headroom.Cluster{}, err
	}
	return r.cluster, nil
}

func (r *reader) readNodes(ctx context.Context, names []string, selector string) error {
	c := &r.cluster
	take := func(l *corev1.NodeList) {
		for _, node := range l.Items {
			c.Nodes = append(c.Nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
		}
	}
	if len(names) == 0 {
		return eachPage(ctx, r.core, "nodes", metav1.ListOptions{LabelSelector: selector}, take)
	}
	for i, name := range names {
		if err := eachPage(ctx, r.core, "nodes", where(fields.OneTermEqualSelector("metadata.name", name)), take); err != nil {
			return err
		}
		if len(c.Nodes) <= i {
			return fmt.Errorf("node %q not found", name)
		}
	}
	return nil
}

// scopes gives the field selectors that together cover the chosen nodes.
func (r *reader) scopes(field string) []fields.Selector {
	if n := len(r.cluster.Nodes); n == 0 || n > fewNodes {
		return []fields.Selector{fields.OneTermNotEqualSelector(field, "")}
	}
	var scopes []fields.Selector
	for _, node := range r.cluster.Nodes {
		scopes = append(scopes, fields.OneTermEqualSelector(field, node.Name))
	}
	return scopes
}

func (r *reader) readPromises(ctx context.Context) error {
	c, all := &r.cluster, metav1.ListOptions{}
	for _, scope := range r.scopes("metadata.name") {
		err := eachPage(ctx, r.kubestow, "nodedisks", where(scope), func(l *v1alpha1.NodeDiskList) { c.NodeDisks = append(c.NodeDisks, l.Items...) })
		if err != nil {
			return err
		}
	}
	if len(c.NodeDisks) == 0 {
		return nil
	}
	for _, scope := range r.scopes("spec.nodeName") {
		err := eachPage(ctx, r.core, "pods", where(scope, livePods), func(l *corev1.PodList) {
			for i := range l.Items {
				if pod := &l.Items[i]; podintent.HasDiskNeed(pod) {
					pod.ManagedFields, pod.Status = nil, corev1.PodStatus{Phase: pod.Status.Phase}
					c.Pods = append(c.Pods, *pod)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	if err := eachPage(ctx, r.kubestow, "profiles", all, func(l *v1alpha1.ProfileList) { c.Profiles = append(c.Profiles, l.Items...) }); err != nil {
		return err
	}
	optedIn := metav1.ListOptions{LabelSelector: v1alpha1.LabelProfile}
	if err := eachPage(ctx, r.core, "namespaces", optedIn, func(l *corev1.NamespaceList) { c.Namespaces = append(c.Namespaces, l.Items...) }); err != nil {
		return err
	}
	if err := eachPage(ctx, r.core, "persistentvolumeclaims", all, func(l *corev1.PersistentVolumeClaimList) { c.Claims = append(c.Claims, l.Items...) }); err != nil {
		return err
	}
	return eachPage(ctx, r.core, "persistentvolumes", all, func(l *corev1.PersistentVolumeList) { c.Volumes = append(c.Volumes, l.Items...) })
}
