package simulation

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	storageclient "k8s.io/client-go/kubernetes/typed/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/kube/storage"
)

// These give the manager client-go's interfaces. A call that the simulation lacks reaches a nil interface, and panics.
type (
	clientset struct {
		kubernetes.Interface
		p *process
	}
	groups struct {
		p *process
	}
	core struct {
		coreclient.CoreV1Interface
		groups
	}
	storageGroup struct {
		storageclient.StorageV1Interface
		groups
	}
	coordination struct {
		coordinationclient.CoordinationV1Interface
		groups
	}

	// The extra depth lets the methods of typed win.
	otherPodCalls       struct{ coreclient.PodInterface }
	otherNodeCalls      struct{ coreclient.NodeInterface }
	otherConfigMapCalls struct{ coreclient.ConfigMapInterface }
	otherLeaseCalls     struct {
		coordinationclient.LeaseInterface
	}
	otherAttachmentCalls struct {
		storageclient.VolumeAttachmentInterface
	}
)

func (c clientset) CoreV1() coreclient.CoreV1Interface { return core{groups: groups{c.p}} }

func (c clientset) StorageV1() storageclient.StorageV1Interface {
	return storageGroup{groups: groups{c.p}}
}

func (c clientset) CoordinationV1() coordinationclient.CoordinationV1Interface {
	return coordination{groups: groups{c.p}}
}

func (c core) Pods(namespace string) coreclient.PodInterface {
	return struct {
		typed[*corev1.Pod, *corev1.PodList]
		otherPodCalls
	}{typed: typed[*corev1.Pod, *corev1.PodList]{c.p, namespace}}
}

func (c core) Nodes() coreclient.NodeInterface {
	return struct {
		typed[*corev1.Node, *corev1.NodeList]
		otherNodeCalls
	}{typed: typed[*corev1.Node, *corev1.NodeList]{c.p, ""}}
}

func (c core) ConfigMaps(namespace string) coreclient.ConfigMapInterface {
	return struct {
		typed[*corev1.ConfigMap, *corev1.ConfigMapList]
		otherConfigMapCalls
	}{typed: typed[*corev1.ConfigMap, *corev1.ConfigMapList]{c.p, namespace}}
}

func (c storageGroup) VolumeAttachments() storageclient.VolumeAttachmentInterface {
	return struct {
		typed[*storagev1.VolumeAttachment, *storagev1.VolumeAttachmentList]
		otherAttachmentCalls
	}{typed: typed[*storagev1.VolumeAttachment, *storagev1.VolumeAttachmentList]{c.p, ""}}
}

func (c coordination) Leases(namespace string) coordinationclient.LeaseInterface {
	return struct {
		typed[*coordinationv1.Lease, *coordinationv1.LeaseList]
		otherLeaseCalls
	}{typed: typed[*coordinationv1.Lease, *coordinationv1.LeaseList]{c.p, namespace}}
}

type typed[T client.Object, L client.ObjectList] struct {
	p         *process
	namespace string
}

func blank[T any]() T { return reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T) }

func (typed[T, L]) kind() kind { return kind(reflect.TypeFor[T]().Elem().Name()) }

func (c typed[T, L]) Get(ctx context.Context, name string, _ metav1.GetOptions) (T, error) {
	into := blank[T]()
	return into, liveReader{c.p}.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, into)
}

func (c typed[T, L]) List(ctx context.Context, options metav1.ListOptions) (L, error) {
	into := blank[L]()
	return into, c.p.list(ctx, into, selectionOf(c.namespace, options))
}

// write sends the object back as it then is.
func (c typed[T, L]) write(ctx context.Context, verb, name string, object func() (client.Object, error), keep func(client.Object) error) (T, error) {
	return call(ctx, c.p, verb, c.kind(), name, func() (none T, _ error) {
		o, err := object()
		if err == nil {
			o.SetNamespace(c.namespace)
			err = keep(o)
		}
		if err != nil {
			return none, err
		}
		return o.DeepCopyObject().(T), nil
	})
}

func copies(object client.Object) func() (client.Object, error) {
	sent := object.DeepCopyObject()
	return func() (client.Object, error) { return sent.DeepCopyObject().(client.Object), nil }
}

func (c typed[T, L]) Create(ctx context.Context, object T, _ metav1.CreateOptions) (T, error) {
	return c.write(ctx, "create", object.GetName(), copies(object), c.p.create)
}

func (c typed[T, L]) Update(ctx context.Context, object T, _ metav1.UpdateOptions) (T, error) {
	return c.write(ctx, "update", object.GetName(), copies(object), c.p.update)
}

func (c typed[T, L]) UpdateStatus(ctx context.Context, object T, options metav1.UpdateOptions) (T, error) {
	return c.Update(ctx, object, options)
}

func (c typed[T, L]) Patch(ctx context.Context, name string, how types.PatchType, patch []byte, _ metav1.PatchOptions, _ ...string) (T, error) {
	return c.write(ctx, "patch", name, func() (client.Object, error) {
		before, err := c.p.get(c.kind(), c.namespace, name)
		if err != nil {
			return nil, err
		}
		return patched(before, how, patch)
	}, c.p.update)
}

func (c typed[T, L]) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	_, err := call(ctx, c.p, "delete", c.kind(), name, func() (bool, error) { return true, c.p.delete(c.kind(), c.namespace, name, options) })
	return err
}

// Watch streams the present objects first, or takes up from a version.
func (c typed[T, L]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	p, selected := c.p, selectionOf(c.namespace, options)
	return call(ctx, p, "watch", c.kind(), selected.String(), func() (watch.Interface, error) {
		w := &watcher{events: make(chan watch.Event, 128)}
		s := &stream{kind: c.kind(), namespace: c.namespace}
		s.deliver = func(c change) {
			was, is := c.before != nil && selected.has(c.before), c.after != nil && selected.has(c.after)
			switch s.closed = w.stopped.Load() || ctx.Err() != nil; {
			case s.closed:
			case was && is:
				w.events <- watch.Event{Type: watch.Modified, Object: c.after.DeepCopyObject()}
			case is:
				w.events <- watch.Event{Type: watch.Added, Object: c.after.DeepCopyObject()}
			case was:
				last := c.before.DeepCopyObject().(T)
				last.SetResourceVersion(strconv.Itoa(c.version))
				w.events <- watch.Event{Type: watch.Deleted, Object: last}
			}
		}
		s.end = func() {
			if !s.closed {
				s.closed = true
				close(w.events)
			}
		}
		if options.SendInitialEvents != nil && *options.SendInitialEvents {
			for _, object := range p.tables[s.kind] {
				s.deliver(change{after: object})
			}
			end := blank[T]()
			end.SetResourceVersion(strconv.Itoa(p.version))
			end.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
			w.events <- watch.Event{Type: watch.Bookmark, Object: end}
		} else {
			since, _ := strconv.Atoi(options.ResourceVersion)
			for _, c := range p.journal[since:] {
				if kindOf(c.object()) == s.kind {
					p.push(s, c)
				}
			}
		}
		p.streams = append(p.streams, s)
		p.after(time.Duration(*options.TimeoutSeconds)*time.Second, s.end)
		return w, nil
	})
}

type watcher struct {
	events  chan watch.Event
	stopped atomic.Bool
}

func (w *watcher) Stop()                          { w.stopped.Store(true) }
func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

type indexName struct {
	kind  kind
	field string
}

// An indexer has the indexes of a cache.
type indexer map[indexName]client.IndexerFunc

func (x indexer) IndexField(_ context.Context, object client.Object, field string, keys client.IndexerFunc) error {
	x[indexName{kindOf(object), field}] = keys
	return nil
}

var indexes = func() indexer {
	x := indexer{}
	check(storage.AddIndexes(context.Background(), x))
	return x
}()

// A selection is the part of a table that a request asks for.
type selection struct {
	namespace string
	labels    labels.Selector
	fields    fields.Selector
}

func selectionOf(namespace string, options metav1.ListOptions) selection {
	return selection{namespace, must(labels.Parse(options.LabelSelector)), fields.ParseSelectorOrDie(options.FieldSelector)}
}

func selectionWith(options []client.ListOption) selection {
	o := (&client.ListOptions{}).ApplyOptions(options)
	return selectionOf(o.Namespace, *o.AsListOptions())
}

func (s selection) String() string { return s.namespace + s.labels.String() + s.fields.String() }

func (s selection) has(object client.Object) bool {
	if s.namespace != "" && s.namespace != object.GetNamespace() || !s.labels.Matches(labels.Set(object.GetLabels())) {
		return false
	}
	if s.fields.Empty() {
		return true
	}
	known := fields.Set{"metadata.name": object.GetName(), "metadata.namespace": object.GetNamespace()}
	if pod, isPod := object.(*corev1.Pod); isPod {
		known["spec.nodeName"], known["status.phase"] = pod.Spec.NodeName, string(pod.Status.Phase)
	}
	for _, asked := range s.fields.Requirements() {
		if keys := indexes[indexName{kindOf(object), asked.Field}]; keys != nil {
			return slices.Contains(keys(object), asked.Value)
		}
		if !known.Has(asked.Field) {
			panic("the simulation cannot select by " + asked.Field)
		}
	}
	return s.fields.Matches(known)
}

func (s selection) fill(list client.ObjectList, from table) error {
	var items []runtime.Object
	for _, object := range from {
		if s.has(object) {
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(list, items)
}

func itemKind(list client.ObjectList) kind {
	k := kindOf(list)
	return k[:len(k)-len("List")]
}

func copyInto(into, from client.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

func (p *process) list(ctx context.Context, into client.ObjectList, selected selection) error {
	k := itemKind(into)
	snapshot, err := call(ctx, p, "list", k, selected.String(), func() (store, error) {
		return store{tables: map[kind]table{k: p.tables[k]}, version: p.version}, nil
	})
	if err != nil {
		return err
	}
	into.SetResourceVersion(strconv.Itoa(snapshot.version))
	return selected.fill(into, snapshot.tables[k])
}

// A liveReader asks the API server.
type liveReader struct{ p *process }

func (r liveReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	k := kindOf(into)
	object, err := call(ctx, r.p, "get", k, key.String(), func() (client.Object, error) { return r.p.get(k, key.Namespace, key.Name) })
	if err == nil {
		copyInto(into, object)
	}
	return err
}

func (r liveReader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return r.p.list(ctx, into, selectionWith(options))
}

// A directReader reads a store at once, and never fails.
type directReader struct{ *store }

func (r directReader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	object, err := r.get(kindOf(into), key.Namespace, key.Name)
	if err == nil {
		copyInto(into, object)
	}
	return err
}

func (r directReader) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	return selectionWith(options).fill(into, r.tables[itemKind(into)])
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// check is for what only a fault in the simulation can fail.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
