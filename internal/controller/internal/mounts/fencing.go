package mounts

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// FencingIndex knows the pods that fencing asks about: those that have its gate, those
// with a volume that outlives them, and those of a Piraeus HA controller.
type FencingIndex struct {
	mu    sync.Mutex
	users map[fencing.Ref][]*packedPod
	// gated are by namespace.
	gated       map[string]sets.Set[*packedPod]
	piraeus     sets.Set[types.NamespacedName]
	err         error
	subscribers []func(Change)
}

// Change tells where a pod has come, gone or changed.
type Change struct {
	Namespace, Node string
	// Gates is set if the namespace has gated pods, or had until now.
	Gates bool
	// Piraeus is set for a pod of that HA controller.
	Piraeus bool
}

func newFencingIndex() *FencingIndex { return &FencingIndex{err: watch.ErrListing} }

// Subscribe has changed called for every change, and for each namespace after a
// listing. It must not block, or call the index. Subscribe before the index starts.
func (x *FencingIndex) Subscribe(changed func(Change)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.subscribers = append(x.subscribers, changed)
}

// Gated returns the namespaces that have gated pods.
func (x *FencingIndex) Gated() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Keys(x.gated))
}

// Waiting returns a namespace's gated pods, or why they are not known. Each has only the fields that fencing.Gate reads.
func (x *FencingIndex) Waiting(namespace string) ([]*corev1.Pod, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return unpackAll(x.gated[namespace]), x.err
}

// AllWaiting is Waiting for every namespace.
func (x *FencingIndex) AllWaiting() (pods []*corev1.Pod, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, gated := range x.gated {
		pods = append(pods, unpackAll(gated)...)
	}
	return pods, x.err
}

// Users returns the pods of all namespaces that have one of the refs, as Waiting does.
func (x *FencingIndex) Users(refs sets.Set[fencing.Ref]) ([]*corev1.Pod, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	users := sets.New[*packedPod]()
	for ref := range refs {
		users.Insert(x.users[ref]...)
	}
	return unpackAll(users), x.err
}

func unpackAll(packed sets.Set[*packedPod]) (pods []*corev1.Pod) {
	for pod := range packed {
		pods = append(pods, pod.unpack())
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

// NamespacesOn returns those that have a pod with a lasting volume on a node. It looks at every pod.
func (x *FencingIndex) NamespacesOn(node string) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	namespaces := sets.New[string]()
	for _, users := range x.users {
		for _, pod := range users {
			if pod.node == node {
				namespaces.Insert(pod.namespace)
			}
		}
	}
	return sets.List(namespaces)
}

// Piraeus returns the pods of that HA controller, in no order, or why they are not known.
func (x *FencingIndex) Piraeus() ([]types.NamespacedName, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.piraeus.UnsortedList(), x.err
}

// observer keeps the index's feed out of its exported methods.
type observer struct{ *FencingIndex }

func (o observer) Replace(entries watch.Items[entry], err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	changes := sets.New[Change]()
	for namespace := range o.gated {
		changes.Insert(Change{Namespace: namespace, Gates: true})
	}
	o.users, o.gated, o.piraeus, o.err = map[fencing.Ref][]*packedPod{}, map[string]sets.Set[*packedPod]{}, sets.New[types.NamespacedName](), err
	for name, entry := range entries {
		if pod := entry.packed; pod != nil {
			o.add(name, pod)
			changes.Insert(Change{Namespace: name.Namespace, Gates: pod.gated, Piraeus: pod.piraeus})
		}
	}
	for change := range changes {
		o.tell(change)
	}
}

func (o observer) Update(name types.NamespacedName, before, after entry) {
	if before.packed == after.packed {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	change := Change{Namespace: name.Namespace, Gates: len(o.gated[name.Namespace]) > 0}
	if pod := before.packed; pod != nil {
		o.remove(name, pod)
		change.Node, change.Piraeus = pod.node, pod.piraeus
	}
	if pod := after.packed; pod != nil {
		o.add(name, pod)
		change.Node, change.Piraeus, change.Gates = pod.node, change.Piraeus || pod.piraeus, change.Gates || pod.gated
	}
	o.tell(change)
}

func (x *FencingIndex) tell(change Change) {
	for _, changed := range x.subscribers {
		changed(change)
	}
}

func (x *FencingIndex) add(name types.NamespacedName, pod *packedPod) {
	for _, key := range fencing.Refs(pod.unpack()) {
		x.users[key] = append(x.users[key], pod)
	}
	if pod.gated {
		if x.gated[name.Namespace] == nil {
			x.gated[name.Namespace] = sets.New[*packedPod]()
		}
		x.gated[name.Namespace].Insert(pod)
	}
	if pod.piraeus {
		x.piraeus.Insert(name)
	}
}

func (x *FencingIndex) remove(name types.NamespacedName, pod *packedPod) {
	for _, key := range fencing.Refs(pod.unpack()) {
		if x.users[key] = slices.DeleteFunc(x.users[key], func(user *packedPod) bool { return user == pod }); len(x.users[key]) == 0 {
			delete(x.users, key)
		}
	}
	if x.gated[name.Namespace].Delete(pod).Len() == 0 {
		delete(x.gated, name.Namespace)
	}
	x.piraeus.Delete(name)
}
