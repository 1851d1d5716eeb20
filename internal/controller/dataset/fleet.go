package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
)

// A fleet is the nodes and their agents' reports, cut down to what concerns
// Datasets. It has informers of its own, as the manager's would keep them whole.
type fleet struct {
	nodes, disks cache.SharedIndexInformer
	writer       client.Writer

	mu sync.Mutex
	// written has, by Dataset and node, the versions of our own patches that the informer has yet to show.
	written map[string]map[string]string
	// refused has, by Dataset and node, why its last orders could not be given.
	refused map[string]map[string]string
}

func newInformer(mgr manager.Manager, example client.Object, resource string, slim cache.TransformFunc) (cache.SharedIndexInformer, error) {
	kind, err := apiutil.GVKForObject(example, mgr.GetScheme())
	if err != nil {
		return nil, err
	}
	rest, err := apiutil.RESTClientForGVK(kind, false, false, mgr.GetConfig(), serializer.NewCodecFactory(mgr.GetScheme()), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	informer := cache.NewSharedIndexInformer(cache.NewListWatchFromClient(rest, resource, metav1.NamespaceAll, fields.Everything()), example, 0, nil)
	return informer, informer.SetTransform(slim)
}

func newFleet(mgr manager.Manager) (*fleet, error) {
	f := &fleet{writer: mgr.GetClient(), written: map[string]map[string]string{}, refused: map[string]map[string]string{}}
	var errs [2]error
	f.nodes, errs[0] = newInformer(mgr, &corev1.Node{}, "nodes", slimNode)
	f.disks, errs[1] = newInformer(mgr, &v1alpha1.NodeDisk{}, "nodedisks", slimDisk)
	return f, errors.Join(errs[:]...)
}

func identity(m *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion}
}

func slimNode(object any) (any, error) {
	full, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	n := &corev1.Node{ObjectMeta: identity(&full.ObjectMeta), Spec: corev1.NodeSpec{Taints: full.Spec.Taints}}
	n.Labels, n.CreationTimestamp = full.Labels, full.CreationTimestamp
	for key, value := range full.Annotations {
		if strings.HasPrefix(key, datasetdir.KeyPrefix) {
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, key, value)
		}
	}
	for _, c := range full.Status.Conditions {
		if c.Type == corev1.NodeReady {
			n.Status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}}
		}
	}
	return n, nil
}

func slimDisk(object any) (any, error) {
	full, ok := object.(*v1alpha1.NodeDisk)
	if !ok {
		return object, nil
	}
	return &v1alpha1.NodeDisk{ObjectMeta: identity(&full.ObjectMeta), Status: v1alpha1.NodeDiskStatus{Datasets: full.Status.Datasets}}, nil
}

func copiesIn(disk *v1alpha1.NodeDisk) map[string]v1alpha1.NodeCopy {
	copies := map[string]v1alpha1.NodeCopy{}
	if disk != nil && disk.Status.Datasets != nil {
		for _, c := range disk.Status.Datasets.Copies {
			copies[c.UID] = c
		}
	}
	return copies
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

// start follows the fleet until ctx ends. one hears of news for one Dataset, which may not exist, and all of news for any.
func (f *fleet) start(ctx context.Context, one func(uid string), all func()) error {
	foreign := func(n *corev1.Node) map[string]string {
		others := maps.Clone(n.Labels)
		maps.DeleteFunc(others, func(key, _ string) bool { return strings.HasPrefix(key, datasetdir.KeyPrefix) })
		return others
	}
	nodeChanged := func(old, n *corev1.Node) {
		old = cmp.Or(old, &corev1.Node{})
		before, after := datasetdir.Orders(old.Labels, old.Annotations), datasetdir.Orders(n.Labels, n.Annotations)
		if !maps.Equal(foreign(old), foreign(n)) || !equality.Semantic.DeepEqual(old.Spec, n.Spec) || !equality.Semantic.DeepEqual(old.Status, n.Status) {
			all()
			eachChanged(nil, after, one)
		}
		eachChanged(before, after, one)
		// A report can come before its Node does.
		if disk, ok, _ := f.disks.GetStore().GetByKey(n.Name); ok && old.Name == "" {
			eachChanged(nil, copiesIn(disk.(*v1alpha1.NodeDisk)), one)
		}
	}
	diskChanged := func(old, disk *v1alpha1.NodeDisk) {
		eachChanged(copiesIn(old), copiesIn(disk), one)
		if (old == nil || old.Status.Datasets == nil) != (disk.Status.Datasets == nil) {
			all()
			if n, ok, _ := f.nodes.GetStore().GetByKey(disk.Name); ok {
				eachChanged(nil, datasetdir.Orders(n.(*corev1.Node).Labels, nil), one)
			}
		}
	}
	_, nodeErr := f.nodes.AddEventHandler(watch.Handler(nodeChanged, func(old *corev1.Node, _ bool) { nodeChanged(old, &corev1.Node{}) }))
	_, diskErr := f.disks.AddEventHandler(watch.Handler(diskChanged, func(old *v1alpha1.NodeDisk, _ bool) { diskChanged(old, &v1alpha1.NodeDisk{}) }))
	go f.nodes.RunWithContext(ctx)
	go f.disks.RunWithContext(ctx)
	return errors.Join(nodeErr, diskErr)
}

// current reports whether the fleet is listed, and shows all that was ordered for the Dataset.
func (f *fleet) current(uid string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, version := range f.written[uid] {
		if n, ok, _ := f.nodes.GetStore().GetByKey(name); ok {
			if order, err := resourceversion.CompareResourceVersion(n.(*corev1.Node).ResourceVersion, version); err == nil && order < 0 {
				return false
			}
		}
	}
	delete(f.written, uid)
	return f.nodes.HasSynced() && f.disks.HasSynced()
}

// view is the fleet as one Dataset sees it. selector is the Dataset's own, and placement that of its pods.
func (f *fleet) view(uid string, selector map[string]string, placement *corev1.PodSpec) []node {
	f.mu.Lock()
	refused := f.refused[uid]
	f.mu.Unlock()
	objects := f.nodes.GetStore().List()
	nodes := make([]node, 0, len(objects))
	selects, places := labels.SelectorFromValidatedSet(selector), labels.SelectorFromValidatedSet(placement.NodeSelector)
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	for _, object := range objects {
		o := object.(*corev1.Node)
		_, repelled := corev1helpers.FindMatchingUntoleratedTaint(klog.Background(), o.Spec.Taints, placement.Tolerations, repels, false)
		n := node{
			name: o.Name, order: datasetdir.OrderOf(uid, o.Labels, o.Annotations), downSince: downSince(o), refusal: refused[o.Name],
			selected: selects.Matches(labels.Set(o.Labels)), eligible: !repelled && places.Matches(labels.Set(o.Labels)),
		}
		if held := f.report(o.Name); held != nil {
			n.reported = true
			if i := slices.IndexFunc(held.Copies, func(c v1alpha1.NodeCopy) bool { return c.UID == uid }); i >= 0 {
				n.copy = &held.Copies[i]
			}
		}
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, func(a, b node) int { return strings.Compare(a.name, b.name) })
	return nodes
}

func downSince(n *corev1.Node) time.Time {
	var ready corev1.NodeCondition
	if len(n.Status.Conditions) > 0 {
		ready = n.Status.Conditions[0]
	}
	if ready.Status == corev1.ConditionTrue {
		return time.Time{}
	}
	return cmp.Or(ready.LastTransitionTime.Time, n.CreationTimestamp.Time)
}

func (f *fleet) report(name string) *v1alpha1.NodeDatasets {
	if disk, ok, _ := f.disks.GetStore().GetByKey(name); ok {
		return disk.(*v1alpha1.NodeDisk).Status.Datasets
	}
	return nil
}

// poolPath is where most agents keep copies, or empty if none says.
func (f *fleet) poolPath() (best string) {
	votes := map[string]int{}
	for _, name := range f.disks.GetStore().ListKeys() {
		if held := f.report(name); held != nil {
			votes[held.PoolPath]++
		}
	}
	for _, path := range slices.Sorted(maps.Keys(votes)) {
		if votes[path] > votes[best] {
			best = path
		}
	}
	return best
}

// give writes orders to their Nodes, and returns by node why some could not be. The next view shows that too.
func (f *fleet) give(ctx context.Context, uid string, orders map[string]datasetdir.Order) map[string]string {
	key, refused := datasetdir.NodeKey(uid), map[string]string{}
	for name, order := range orders {
		var state, reserved *string
		if order.State != "" {
			state = new(string(order.State))
		}
		if order.ReservedBytes > 0 {
			reserved = new(strconv.FormatInt(order.ReservedBytes, 10))
		}
		patched := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
		err := patchMetadata(ctx, f.writer, patched, metadataPatch{Labels: map[string]*string{key: state}, Annotations: map[string]*string{key: reserved}})
		if client.IgnoreNotFound(err) != nil {
			refused[name] = fmt.Sprintf("labelling node %s: %v", name, err)
			continue
		}
		f.mu.Lock()
		if f.written[uid] == nil {
			f.written[uid] = map[string]string{}
		}
		f.written[uid][name] = patched.ResourceVersion
		f.mu.Unlock()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refused[uid] = refused; len(refused) == 0 {
		delete(f.refused, uid)
	}
	return refused
}
