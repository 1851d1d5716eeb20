package moverrun

import (
	"context"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Memory is what the manager keeps of one owner between passes, and the goroutines
// that find it out. All of it can be found out again.
type Memory[T any] struct {
	// The mutex guards Known.
	sync.Mutex
	Known T
	// Wake asks for a pass.
	Wake func()

	uid types.UID
	// ctx ends with the owner, or with the manager's leadership.
	ctx    context.Context
	cancel context.CancelFunc
	// Only passes use tasks, and those of one owner never overlap.
	tasks map[string]task
}

type task struct {
	key    string
	cancel context.CancelFunc
	done   chan struct{}
}

// Run keeps one goroutine of that name going. It is replaced when the key of what it
// works on changes, and starts once its predecessor has returned. An empty key runs nothing.
func (m *Memory[T]) Run(name, key string, run func(context.Context)) {
	previous := m.tasks[name]
	if key == previous.key {
		return
	}
	if previous.cancel != nil {
		previous.cancel()
	}
	ctx, cancel := context.WithCancel(m.ctx)
	done := make(chan struct{})
	m.tasks[name] = task{key, cancel, done}
	go func() {
		defer close(done)
		if previous.done != nil {
			<-previous.done
		}
		if key != "" && ctx.Err() == nil {
			run(ctx)
		}
	}()
}

// Memories are those of all owners of a kind. Give it to their controller as a source.
type Memories[T any] struct {
	mu    sync.Mutex
	ctx   context.Context
	queue Queue
	all   map[types.NamespacedName]*Memory[T]
}

// Start implements source.Source.
func (b *Memories[T]) Start(ctx context.Context, queue Queue) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ctx, b.queue, b.all = ctx, queue, map[types.NamespacedName]*Memory[T]{}
	return nil
}

// String names the source in the controller's log, which must not walk its fields.
func (*Memories[T]) String() string { return "news from movers" }

// Of returns an owner's. A new one starts out knowing initial.
func (b *Memories[T]) Of(owner client.Object, initial T) *Memory[T] {
	key := client.ObjectKeyFromObject(owner)
	b.mu.Lock()
	defer b.mu.Unlock()
	if m := b.all[key]; m != nil {
		if m.uid == owner.GetUID() {
			return m
		}
		m.cancel()
	}
	queue := b.queue
	m := &Memory[T]{Known: initial, Wake: func() { queue.Add(ctrl.Request{NamespacedName: key}) }, uid: owner.GetUID(), tasks: map[string]task{}}
	m.ctx, m.cancel = context.WithCancel(b.ctx)
	b.all[key] = m
	return m
}

// Forget ends the goroutines of an owner that is gone, or has no more use for them.
func (b *Memories[T]) Forget(key types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m := b.all[key]; m != nil {
		m.cancel()
		delete(b.all, key)
	}
}

// All is for metrics.
func (b *Memories[T]) All() map[types.NamespacedName]*Memory[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.all)
}
