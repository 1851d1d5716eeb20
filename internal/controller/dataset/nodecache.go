package dataset

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/scaledown"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// nodeCache follows the Nodes and the NodeDisks, cut down to what concerns Datasets.
type nodeCache struct {
	nodes   *watch.Cache[nodeItem]
	reports *watch.Cache[reportItem]
	// started is closed once both are set.
	started chan struct{}
}

type nodeItem struct {
	version string
	labels  labels.Set
	taints  []corev1.Taint
	// cordoned comes a moment before its taint.
	cordoned    bool
	allocatable corev1.ResourceList
	// orders are by Dataset.
	orders map[string]datasetdir.Order
	// marks are the annotations that autoscalers read.
	marks map[string]string
	// downSince is zero for a node that is ready.
	downSince time.Time
}

func itemOf(n *corev1.Node, _ nodeItem) nodeItem {
	item := nodeItem{
		version: n.ResourceVersion, labels: n.Labels, taints: n.Spec.Taints, cordoned: n.Spec.Unschedulable, allocatable: n.Status.Allocatable,
		orders: datasetdir.Orders(n.Labels, n.Annotations), marks: scaledown.NodeMarks(n.Annotations), downSince: n.CreationTimestamp.Time,
	}
	for _, c := range n.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue {
			item.downSince = time.Time{}
		} else if c.Type == corev1.NodeReady {
			item.downSince = cmp.Or(c.LastTransitionTime.Time, item.downSince)
		}
	}
	return item
}

// placesAlike reports whether a node is as fit for a copy as before.
func placesAlike(a, b nodeItem) bool {
	foreign := func(n nodeItem) labels.Set {
		others := maps.Clone(n.labels)
		maps.DeleteFunc(others, func(key, _ string) bool { return strings.HasPrefix(key, datasetdir.KeyPrefix) })
		return others
	}
	return (a.version == "") == (b.version == "") && a.downSince.Equal(b.downSince) && a.cordoned == b.cordoned &&
		maps.Equal(foreign(a), foreign(b)) && equality.Semantic.DeepEqual(a.taints, b.taints)
}

func ordersIn(n nodeItem) map[string]datasetdir.Order { return n.orders }

type reportItem struct {
	// datasets is nil while nothing is known of the node's copies.
	datasets *v1alpha1.NodeDatasets
	disk     disk
}

func copiesIn(report reportItem) map[string]v1alpha1.NodeCopy {
	copies := map[string]v1alpha1.NodeCopy{}
	for _, c := range cmp.Or(report.datasets, &v1alpha1.NodeDatasets{}).Copies {
		copies[c.UID] = c
	}
	return copies
}

// startNodeCache runs until ctx ends. one hears of news for one Dataset, which may not exist, and all of news for any.
func startNodeCache(ctx context.Context, mgr manager.Manager, one func(uid string), all func()) (*nodeCache, error) {
	nodes, nodesErr := clientFor(mgr, corev1.SchemeGroupVersion.WithKind("Node"))
	disks, disksErr := clientFor(mgr, v1alpha1.GroupVersion.WithKind("NodeDisk"))
	if err := errors.Join(nodesErr, disksErr); err != nil {
		return nil, err
	}
	c := &nodeCache{started: make(chan struct{})}
	defer close(c.started)
	// A copy whose Dataset is gone is known only by its order or its report, and either may come first.
	allOn := func(name types.NamespacedName) {
		all()
		// A cache that is not current tells of all its items once it is.
		s, _ := c.snapshot(ctx)
		eachChanged(nil, s.nodes[name].orders, one)
		eachChanged(nil, copiesIn(s.reports[name]), one)
	}
	c.nodes = watch.Start(ctx, watch.Source[*corev1.Node, nodeItem]{
		Client: cache.NewListWatchFromClient(nodes, "nodes", metav1.NamespaceAll, fields.Everything()), Transform: itemOf,
		Observer: notifier[nodeItem, datasetdir.Order]{ordersIn, placesAlike, one, all, allOn},
	})
	c.reports = watch.Start(ctx, watch.Source[*v1alpha1.NodeDisk, reportItem]{
		Client: cache.NewListWatchFromClient(disks, "nodedisks", metav1.NamespaceAll, fields.Everything()),
		Transform: func(report *v1alpha1.NodeDisk, _ reportItem) reportItem {
			return reportItem{report.Status.Datasets, diskOf(&report.Status)}
		},
		Observer: notifier[reportItem, v1alpha1.NodeCopy]{
			copiesIn, func(a, b reportItem) bool { return (a.datasets == nil) == (b.datasets == nil) }, one, all, allOn,
		},
	})
	return c, nil
}

func clientFor(mgr manager.Manager, kind schema.GroupVersionKind) (cache.Getter, error) {
	return apiutil.RESTClientForGVK(kind, false, false, mgr.GetConfig(), serializer.NewCodecFactory(mgr.GetScheme()), mgr.GetHTTPClient())
}

func (c *nodeCache) snapshot(ctx context.Context) (s nodeSnapshot, err error) {
	<-c.started
	var errs [2]error
	s.nodes, errs[0] = c.nodes.Read(ctx)
	s.reports, errs[1] = c.reports.Read(ctx)
	return s, errors.Join(errs[:]...)
}

// notifier tells which Datasets a change to an Item concerns. An Item has a Part for each Dataset on its node.
type notifier[Item, Part any] struct {
	parts func(Item) map[string]Part
	// alike reports whether a change leaves the other Datasets alone.
	alike func(before, after Item) bool
	one   func(uid string)
	all   func()
	allOn func(node types.NamespacedName)
}

func (n notifier[Item, Part]) Replace(items watch.Items[Item], _ error) {
	n.all()
	for _, item := range items {
		eachChanged(nil, n.parts(item), n.one)
	}
}

func (n notifier[Item, Part]) Update(name types.NamespacedName, before, after Item) {
	if eachChanged(n.parts(before), n.parts(after), n.one); !n.alike(before, after) {
		n.allOn(name)
	}
}

// eachChanged calls visit with the keys whose values differ.
func eachChanged[V any](before, after map[string]V, visit func(string)) {
	for _, side := range []map[string]V{before, after} {
		for key := range side {
			if !equality.Semantic.DeepEqual(before[key], after[key]) {
				visit(key)
			}
		}
	}
}
