package mounts

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubestow.io/kubestow/internal/kube/mirror"
	"kubestow.io/kubestow/internal/policy/fencing"
)

// Roster knows the pods that fencing asks about: those that have its gate, those
// with a volume that outlives them, and those of a Piraeus HA controller.
type Roster struct {
	mu sync.Mutex
	// users are by namespace and fencing.Identity.
	users map[types.NamespacedName][]*resident
	// gated are by namespace.
	gated       map[string]sets.Set[*resident]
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

func newRoster() *Roster { return &Roster{err: mirror.ErrListing} }

// Subscribe has changed called for each namespace that has gated pods now, and for
// every change from then on. It must not block, or call the roster.
func (r *Roster) Subscribe(changed func(Change)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.subscribers = append(r.subscribers, changed)
	for namespace := range r.gated {
		changed(Change{Namespace: namespace, Gates: true})
	}
}

// Gated returns the namespaces that have gated pods.
func (r *Roster) Gated() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.gated))
}

// Contenders returns a namespace's gated pods and those that share a volume with
// one, or why they are not known. Each has only the fields that fencing.Gate reads.
func (r *Roster) Contenders(namespace string) ([]*corev1.Pod, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var pods []*corev1.Pod
	identities := sets.New[string]()
	for gated := range r.gated[namespace] {
		pod := gated.unpack(namespace)
		pods = append(pods, pod)
		identities.Insert(fencing.Identities(pod)...)
	}
	others := sets.New[*resident]()
	for identity := range identities {
		others.Insert(r.users[types.NamespacedName{Namespace: namespace, Name: identity}]...)
	}
	for other := range others {
		if !other.gated {
			pods = append(pods, other.unpack(namespace))
		}
	}
	return pods, r.err
}

// Piraeus returns the pods of that HA controller, in no order, or why they are not known.
func (r *Roster) Piraeus() ([]types.NamespacedName, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.piraeus.UnsortedList(), r.err
}

// observer keeps the roster's feed out of its exported methods.
type observer struct{ *Roster }

func (o observer) Replace(records mirror.Records[record], err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	changes := sets.New[Change]()
	for namespace := range o.gated {
		changes.Insert(Change{Namespace: namespace, Gates: true})
	}
	o.users, o.gated, o.piraeus, o.err = map[types.NamespacedName][]*resident{}, map[string]sets.Set[*resident]{}, sets.New[types.NamespacedName](), err
	for name, record := range records {
		if pod := record.resident; pod != nil {
			o.add(name, pod)
			changes.Insert(Change{Namespace: name.Namespace, Gates: pod.gated, Piraeus: pod.piraeus})
		}
	}
	for change := range changes {
		o.tell(change)
	}
}

func (o observer) Update(name types.NamespacedName, before, after record) {
	if before.resident == after.resident {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	change := Change{Namespace: name.Namespace, Gates: len(o.gated[name.Namespace]) > 0}
	if pod := before.resident; pod != nil {
		o.remove(name, pod)
		change.Node, change.Piraeus = pod.node, pod.piraeus
	}
	if pod := after.resident; pod != nil {
		o.add(name, pod)
		change.Node, change.Piraeus, change.Gates = pod.node, change.Piraeus || pod.piraeus, change.Gates || pod.gated
	}
	o.tell(change)
}

func (r *Roster) tell(change Change) {
	for _, changed := range r.subscribers {
		changed(change)
	}
}

func (r *Roster) add(name types.NamespacedName, pod *resident) {
	for _, identity := range fencing.Identities(pod.unpack(name.Namespace)) {
		key := types.NamespacedName{Namespace: name.Namespace, Name: identity}
		r.users[key] = append(r.users[key], pod)
	}
	if pod.gated {
		if r.gated[name.Namespace] == nil {
			r.gated[name.Namespace] = sets.New[*resident]()
		}
		r.gated[name.Namespace].Insert(pod)
	}
	if pod.piraeus {
		r.piraeus.Insert(name)
	}
}

func (r *Roster) remove(name types.NamespacedName, pod *resident) {
	for _, identity := range fencing.Identities(pod.unpack(name.Namespace)) {
		key := types.NamespacedName{Namespace: name.Namespace, Name: identity}
		if r.users[key] = slices.DeleteFunc(r.users[key], func(user *resident) bool { return user == pod }); len(r.users[key]) == 0 {
			delete(r.users, key)
		}
	}
	if r.gated[name.Namespace].Delete(pod).Len() == 0 {
		delete(r.gated, name.Namespace)
	}
	r.piraeus.Delete(name)
}
