// Package mounts knows which pods use which claims and other volumes, from a few words for each pod.
package mounts

import (
	"cmp"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/kube/watch"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/imported"
	"kubestow.io/kubestow/internal/policy/moverpod"
)

// Pod is one that has not ended. It is shared, and only for reading.
type Pod struct {
	Name string
	UID  types.UID
	// Claims are all that it names, and Writable those of them that it does not mount read-only.
	Claims, Writable []string
	// Mover is the kind of its owner, if it is labelled as one of ours.
	Mover string
	// Gated is set while it has a scheduling gate, and ImportGate while it has ours for
	// imports. The gate for fencing does not count: such a pod waits for a
	// mover to make way, which therefore has to see it.
	Gated, ImportGate bool
	// SyncGate is set while it has ours for a Sync's lock.
	SyncGate bool
	Running  bool
	// Node is empty until it is scheduled.
	Node string
	// Imported is nil unless it has an injected import, which has succeeded.
	Imported *imported.Data

	// Applications go with Claims, and are nil if the pod declares nothing.
	Applications []moverpod.Application
}

// Application returns what the pod declares about its use of a claim.
func (p *Pod) Application(claim string) moverpod.Application {
	if i := slices.Index(p.Claims, claim); i >= 0 && p.Applications != nil {
		return p.Applications[i]
	}
	return moverpod.Application{}
}

// ApplicationOf returns the first of a claim's pods that is no mover, and a running one before others.
func ApplicationOf(claim string, pods []*Pod) (app moverpod.Application, found bool) {
	for _, running := range []bool{true, false} {
		if i := slices.IndexFunc(pods, func(p *Pod) bool { return p.Mover == "" && p.Running == running }); i >= 0 {
			return pods[i].Application(claim), true
		}
	}
	return app, false
}

// podOf returns nil for a pod that is of no interest, and previous if there is no news.
func podOf(pod *corev1.Pod, previous *Pod) *Pod {
	p := Pod{
		Name: pod.Name, UID: pod.UID, Claims: claims.OfPod(pod), Mover: pod.Labels[moverpod.LabelKind],
		Gated:      slices.ContainsFunc(pod.Spec.SchedulingGates, func(g corev1.PodSchedulingGate) bool { return g.Name != v1alpha1.GateFencing }),
		ImportGate: slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1alpha1.GateImport}),
		SyncGate:   slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1alpha1.GateSync}),
		Running:    pod.Status.Phase == corev1.PodRunning, Node: pod.Spec.NodeName,
	}
	if fencing.HasEnded(pod) || len(p.Claims) == 0 && !p.ImportGate {
		return nil
	}
	if data := imported.DataOf(pod); data.Digest != "" {
		p.Imported = &data
	}
	if same(previous, &p) {
		return previous
	}
	p.Writable = claims.WrittenBy(pod)
	for _, claim := range p.Claims {
		p.Applications = append(p.Applications, moverpod.ApplicationOf(pod, claim))
	}
	if !slices.ContainsFunc(p.Applications, func(app moverpod.Application) bool { return app != moverpod.Application{} }) {
		p.Applications = nil
	}
	return &p
}

func same(a, b *Pod) bool {
	if a == nil || b == nil {
		return a == b
	}
	// A pod's name, volumes and security contexts never change.
	return a.UID == b.UID && a.Mover == b.Mover && a.Gated == b.Gated && a.ImportGate == b.ImportGate && a.Running == b.Running && a.Node == b.Node &&
		a.SyncGate == b.SyncGate && ptr.Equal(a.Imported, b.Imported)
}

// entry is what the Index and the FencingIndex keep of a pod. Either part may be nil.
type entry struct {
	pod    *Pod
	packed *packedPod
}

// Index follows every pod. It runs as part of the leading manager.
type Index struct {
	// Fencing is fed by the same watch.
	Fencing *FencingIndex

	pods watch.Typed[*corev1.PodList]

	mu          sync.Mutex
	byClaim     byClaim
	err         error
	subscribers []func(claim types.NamespacedName, pods []*Pod)
}

// New takes the pods of all namespaces.
func New(pods watch.Typed[*corev1.PodList]) *Index {
	return &Index{Fencing: newFencingIndex(), pods: pods, err: watch.ErrListing}
}

// Start implements manager.Runnable.
func (x *Index) Start(ctx context.Context) error {
	watch.Start(ctx, watch.Source[*corev1.Pod, entry]{
		Client: watch.From(x.pods),
		Transform: func(pod *corev1.Pod, previous entry) entry {
			return entry{podOf(pod, previous.pod), pack(pod, previous.packed)}
		},
		Observer: indexer{x},
	})
	<-ctx.Done()
	return nil
}

// Subscribe has changed called for each claim that has pods, now and after each
// listing, and whenever a claim's pods change. It must not block, call the index or
// keep the slice. Pods that have the import gate and no claim go under the name "".
func (x *Index) Subscribe(changed func(claim types.NamespacedName, pods []*Pod)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.subscribers = append(x.subscribers, changed)
	for claim, pods := range x.byClaim {
		changed(claim, pods)
	}
}

// Pods returns those of a claim, by name, or why they are not known. At the end
// of an error no subscriber hears of a claim without pods, so try again after one.
func (x *Index) Pods(claim types.NamespacedName) ([]*Pod, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.err != nil {
		return nil, x.err
	}
	return slices.Clone(x.byClaim[claim]), nil
}

// Select returns the wanted pods of a namespace that have claims, or why they are not known. It looks at every claim.
func (x *Index) Select(namespace string, wanted func(*Pod) bool) (found []*Pod, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.err != nil {
		return nil, x.err
	}
	for claim, pods := range x.byClaim {
		for _, pod := range pods {
			if claim.Namespace == namespace && slices.Index(pod.Claims, claim.Name) == 0 && wanted(pod) {
				found = append(found, pod)
			}
		}
	}
	return found, nil
}

func (x *Index) tell(claim types.NamespacedName) {
	for _, changed := range x.subscribers {
		changed(claim, x.byClaim[claim])
	}
}

// indexer keeps the index's feed out of its exported methods. It feeds the FencingIndex too.
type indexer struct{ *Index }

func (x indexer) Replace(entries watch.Items[entry], err error) {
	observer{x.Fencing}.Replace(entries, err)
	x.mu.Lock()
	defer x.mu.Unlock()
	// The last that was known stays, to tell which claims have lost their pods once those are listed again.
	if x.err = err; err != nil {
		return
	}
	before := x.byClaim
	x.byClaim = byClaim{}
	for name, r := range entries {
		x.byClaim.add(name.Namespace, r.pod)
	}
	for claim := range x.byClaim {
		x.tell(claim)
		delete(before, claim)
	}
	for claim := range before {
		x.tell(claim)
	}
}

func (x indexer) Update(name types.NamespacedName, before, after entry) {
	observer{x.Fencing}.Update(name, before, after)
	if before.pod == after.pod {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.byClaim.remove(name.Namespace, before.pod)
	x.byClaim.add(name.Namespace, after.pod)
	for _, claim := range slices.Concat(keysOf(name.Namespace, before.pod), keysOf(name.Namespace, after.pod)) {
		x.tell(claim)
	}
}

// byClaim has each claim's pods, sorted by name.
type byClaim map[types.NamespacedName][]*Pod

// keysOf gives none for nil.
func keysOf(namespace string, pod *Pod) (keys []types.NamespacedName) {
	if pod == nil {
		return nil
	}
	if len(pod.Claims) == 0 {
		return []types.NamespacedName{{Namespace: namespace}}
	}
	for _, claim := range pod.Claims {
		keys = append(keys, types.NamespacedName{Namespace: namespace, Name: claim})
	}
	return keys
}

func (b byClaim) add(namespace string, pod *Pod) {
	for _, key := range keysOf(namespace, pod) {
		i, _ := slices.BinarySearchFunc(b[key], pod, func(a, b *Pod) int { return cmp.Compare(a.Name, b.Name) })
		b[key] = slices.Insert(b[key], i, pod)
	}
}

func (b byClaim) remove(namespace string, pod *Pod) {
	for _, key := range keysOf(namespace, pod) {
		if b[key] = slices.DeleteFunc(b[key], func(user *Pod) bool { return user == pod }); len(b[key]) == 0 {
			delete(b, key)
		}
	}
}
