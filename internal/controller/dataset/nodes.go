package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// nodeClient reads the nodes and their agents' reports from a cache, and writes orders to the Nodes.
type nodeClient struct {
	*nodeCache
	writer client.Writer

	mu sync.Mutex
	// written has, by Dataset, what became of its last orders. A pass over it is the only one to use an entry.
	written map[string]written
}

// written is by node.
type written struct {
	// versions are those of our own patches, which the cache may have yet to show.
	versions map[string]string
	// refusals say why orders could not be given.
	refusals map[string]string
}

// nodeSnapshot is what one pass knows of the nodes.
type nodeSnapshot struct {
	nodes    watch.Items[nodeItem]
	reports  watch.Items[reportItem]
	refusals map[string]string
}

// read returns reconcile.ErrStale until the cache shows all that was ordered for the Dataset.
func (c *nodeClient) read(ctx context.Context, uid string) (nodeSnapshot, error) {
	s, err := c.snapshot(ctx)
	if errors.Is(err, watch.ErrListing) {
		return s, reconcile.ErrStale
	} else if err != nil {
		return s, fmt.Errorf("reading the nodes: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.written[uid]
	for name, version := range last.versions {
		// A Node that is gone has no version to compare.
		if order, err := resourceversion.CompareResourceVersion(s.nodes[types.NamespacedName{Name: name}].version, version); err == nil && order < 0 {
			return s, reconcile.ErrStale
		}
	}
	s.refusals = last.refusals
	return s, nil
}

// give writes orders to their Nodes, and returns by node why some could not be. The next snapshot shows that too.
func (c *nodeClient) give(ctx context.Context, uid string, orders map[string]datasetdir.Order) map[string]string {
	result := written{map[string]string{}, map[string]string{}}
	for name, order := range orders {
		var patch reconcile.MetadataPatch
		patch.Labels, patch.Annotations = order.Metadata(uid)
		patched := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
		err := c.writer.Patch(ctx, patched, patch)
		if client.IgnoreNotFound(err) != nil {
			result.refusals[name] = fmt.Sprintf("labelling node %s: %v", name, err)
		} else {
			result.versions[name] = patched.ResourceVersion
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.written[uid] = result; len(orders) == 0 {
		delete(c.written, uid)
	}
	return result.refusals
}

// view is the nodes as one Dataset sees them. selector is the Dataset's own, and placement that of its pods.
func (s nodeSnapshot) view(uid string, selector map[string]string, placement *corev1.PodSpec) []node {
	nodes := make([]node, 0, len(s.nodes))
	selects, places := labels.SelectorFromValidatedSet(selector), labels.SelectorFromValidatedSet(placement.NodeSelector)
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	for key, item := range s.nodes {
		_, repelled := corev1helpers.FindMatchingUntoleratedTaint(klog.Background(), item.taints, placement.Tolerations, repels, false)
		n := node{
			name: key.Name, zone: item.labels[corev1.LabelTopologyZone], downSince: item.downSince, refusal: s.refusals[key.Name],
			reported: s.reports[key].datasets != nil, disk: s.reports[key].disk,
			selected: selects.Matches(item.labels), placeable: places.Matches(item.labels),
			cordoned: item.cordoned, hostname: cmp.Or(item.labels[corev1.LabelHostname], key.Name),
		}
		n.eligible = n.placeable && !repelled && !n.cordoned
		n.order, n.copy = s.copyOn(key.Name, uid)
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, func(a, b node) int { return strings.Compare(a.name, b.name) })
	return nodes
}

// copyOn returns what a node has been told about a Dataset, and what its agent says of the copy, if anything.
func (s nodeSnapshot) copyOn(node, uid string) (datasetdir.Order, *v1alpha1.NodeCopy) {
	key := types.NamespacedName{Name: node}
	order, copies := s.nodes[key].orders[uid], cmp.Or(s.reports[key].datasets, &v1alpha1.NodeDatasets{}).Copies
	if i := slices.IndexFunc(copies, func(c v1alpha1.NodeCopy) bool { return c.UID == uid }); i >= 0 {
		return order, &copies[i]
	}
	return order, nil
}

// objects are the Nodes, as far as they decide where a pod fits.
func (s nodeSnapshot) objects() []*corev1.Node {
	nodes := make([]*corev1.Node, 0, len(s.nodes))
	for key, item := range s.nodes {
		nodes = append(nodes, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: key.Name, Labels: item.labels},
			Spec:       corev1.NodeSpec{Taints: item.taints}, Status: corev1.NodeStatus{Allocatable: item.allocatable},
		})
	}
	return nodes
}

// poolPath is where most agents keep copies, or empty if none says.
func (s nodeSnapshot) poolPath() (best string) {
	votes := map[string]int{}
	for _, report := range s.reports {
		if report.datasets != nil {
			votes[report.datasets.PoolPath]++
		}
	}
	for _, path := range slices.Sorted(maps.Keys(votes)) {
		if votes[path] > votes[best] {
			best = path
		}
	}
	return best
}
