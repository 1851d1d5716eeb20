package imports

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/kube/reconcile"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/retry"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// A mover is asked, and so the status written, less often as it grows older.
	minInterval = 2 * time.Second
	maxInterval = 30 * time.Second
	// patience is how many answers may be missed in silence, as while a mover starts or ends.
	patience = 2
)

// reading is a mover's last answer. It outlasts the pod, to be shown during a backoff.
type reading struct {
	owner, pod types.UID
	progress   moverapi.Progress
	next       time.Time
	misses     int32
	err        error
}

type progressBook struct {
	mu       sync.Mutex
	readings map[types.NamespacedName]reading
}

func (b *progressBook) get(owner client.Object) reading {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.readings[client.ObjectKeyFromObject(owner)]; r.owner == owner.GetUID() {
		return r
	}
	return reading{owner: owner.GetUID()}
}

func (b *progressBook) put(key types.NamespacedName, r reading) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.readings == nil {
		b.readings = map[types.NamespacedName]reading{}
	}
	b.readings[key] = r
}

func (b *progressBook) forget(key types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.readings, key)
}

// watch reports on the pod of the open attempt.
func (p *pass) watch(ctx context.Context) reconcile.Outcome {
	switch p.state.Phase {
	case moverpod.Stuck:
		return stuckOutcome(p.state)
	case moverpod.Starting:
		return startingOutcome(p.record, p.pod)
	}
	r := p.progress.get(p.im)
	if r.pod != p.pod.UID {
		r = reading{owner: r.owner, pod: p.pod.UID, progress: r.progress}
	}
	if !p.now.Before(r.next) {
		r = p.ask(ctx, r)
		p.progress.put(client.ObjectKeyFromObject(p.im), r)
	}
	outcome := reconcile.Waiting("Importing", "attempt %d: pod %s is running on node %s", p.record.Attempts, p.pod.Name, p.pod.Spec.NodeName)
	if r.misses > patience {
		outcome = reconcile.Waiting("ProgressUnknown", "%s, but its progress is unknown: %s", outcome.Message, moverpod.Redact(r.err.Error()))
	}
	return outcome.After(r.next.Sub(p.now))
}

func (p *pass) ask(ctx context.Context, r reading) reading {
	progress, err := p.Status.Progress(ctx, p.pod)
	if err != nil {
		r.misses, r.err = r.misses+1, err
		// Each try may cost a worker seconds.
		r.next = time.Now().Add(retry.Backoff{Initial: minInterval, Max: 5 * time.Minute}.Delay(r.misses))
		return r
	}
	// A mover that is starting has yet to find what earlier ones fetched.
	if progress.Phase != moverapi.PhaseStarting {
		r.progress = progress
	}
	r.misses, r.err = 0, nil
	r.next = time.Now().Add(min(max(p.now.Sub(p.pod.CreationTimestamp.Time)/10, minInterval), maxInterval))
	return r
}

// describe never says 100%, which is for an Import that is Ready.
func describe(p moverapi.Progress) string {
	switch {
	case p.Phase == "":
		return ""
	case p.Phase != moverapi.PhaseDownloading:
		return string(p.Phase)
	case p.BytesTotal == 0:
		return size(p.BytesDone)
	}
	return fmt.Sprintf("%d%%", min(99, int(100*float64(p.BytesDone)/float64(p.BytesTotal))))
}
