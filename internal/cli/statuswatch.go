package cli

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/retry"
)

var reconnectBackoff = retry.Backoff{Initial: 250 * time.Millisecond, Max: 10 * time.Second}

// list also returns the resource version from which to watch.
func (s statusScope) list(ctx context.Context, c *clients, kind transferKind) ([]*transfer, string, error) {
	switch kind {
	case importKind:
		return listTransfers[v1alpha1.ImportList](ctx, c, s, kind)
	case datasetKind:
		return listTransfers[v1alpha1.DatasetList](ctx, c, s, kind)
	}
	return listTransfers[v1alpha1.SyncList](ctx, c, s, kind)
}

func listTransfers[T any, L listOf[T]](ctx context.Context, c *clients, s statusScope, kind transferKind) (found []*transfer, version string, err error) {
	err = eachPageIn(ctx, c.kubestow, s.namespace, kind.resource(), metav1.ListOptions{LabelSelector: s.selector}, func(page L) {
		version = page.GetResourceVersion()
		// It fails only for what is not a list.
		_ = meta.EachListItem(page, func(item runtime.Object) error {
			if t := viewTransfer(item); s.has(t) {
				found = append(found, t)
			}
			return nil
		})
	})
	return found, version, err
}

// A transferBoard is what a watch knows.
type transferBoard struct {
	transfers map[types.UID]*transfer
	// broken has the reason for each kind that cannot be read at present.
	broken map[transferKind]string
}

// A boardChange is one piece of news, to be applied by the goroutine that owns the board.
type boardChange func(b *transferBoard, now time.Time) error

func (b *transferBoard) put(t *transfer, now time.Time) {
	if earlier := b.transfers[t.uid]; earlier != nil {
		t.follow(earlier, now)
	}
	b.transfers[t.uid] = t
}

func (b *transferBoard) replace(kind transferKind, listed []*transfer, now time.Time) {
	kept := map[types.UID]bool{}
	for _, t := range listed {
		kept[t.uid] = true
		b.put(t, now)
	}
	maps.DeleteFunc(b.transfers, func(uid types.UID, t *transfer) bool { return t.Kind == kind && !kept[uid] })
	delete(b.broken, kind)
}

// view returns copies, in order, without the rates that have grown old.
func (b *transferBoard) view(now time.Time) (all []*transfer) {
	for _, t := range b.transfers {
		shown := *t
		if now.Sub(t.measured) > rateLasts {
			shown.Rate = nil
		}
		all = append(all, &shown)
	}
	slices.SortFunc(all, compareTransfers)
	return all
}

func (b *transferBoard) trouble() string {
	for _, kind := range transferKinds {
		if why := b.broken[kind]; why != "" {
			return why
		}
	}
	return ""
}

// watch shows changes until ctx ends. A busy cluster costs ten redraws a second at most.
func (s statusScope) watch(ctx context.Context, c *clients, listed []*transfer, versions map[transferKind]string, display transferDisplay) error {
	var followers sync.WaitGroup
	defer followers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	board, changes := &transferBoard{map[types.UID]*transfer{}, map[transferKind]string{}}, make(chan boardChange)
	for _, t := range listed {
		board.put(t, t.measured)
	}
	for kind, version := range versions {
		followers.Go(func() {
			s.follow(ctx, c, kind, version, func(change boardChange) {
				select {
				case changes <- change:
				case <-ctx.Done():
				}
			})
		})
	}
	draw, changed := time.NewTimer(0), false
	for {
		select {
		case <-ctx.Done():
			return nil
		case change := <-changes:
			if err := change(board, c.clock.now()); err != nil {
				return err
			}
			if !changed {
				changed = true
				draw.Reset(100 * time.Millisecond)
			}
		case <-draw.C:
			now := c.clock.now()
			if err := display.show(board.view(now), board.trouble(), now); err != nil {
				return err
			}
			changed = false
			draw.Reset(time.Second)
		}
	}
}

// follow lists afresh whenever a watch ends. It is no informer, as that hides
// from its user that the server is gone, and old figures would pass for new.
func (s statusScope) follow(ctx context.Context, c *clients, kind transferKind, version string, tell func(boardChange)) {
	var breaks int32
	for first := true; ; first = false {
		began := time.Now()
		// Later refusals may be those of an API server that is still starting.
		if err := s.stream(ctx, c, kind, version, tell); first && apierrors.IsForbidden(err) {
			tell(func(*transferBoard, time.Time) error { return readError{"watch " + kind.resource(), err} })
			return
		}
		if time.Since(began) > reconnectBackoff.Max {
			breaks = 0
		}
		for {
			breaks++
			select {
			case <-ctx.Done():
				return
			case <-time.After(reconnectBackoff.Delay(breaks)):
			}
			listed, latest, err := s.list(ctx, c, kind)
			if err == nil {
				version = latest
				tell(func(b *transferBoard, now time.Time) error { b.replace(kind, listed, now); return nil })
				break
			}
			tell(func(b *transferBoard, _ time.Time) error { b.broken[kind] = whyUnread(err); return nil })
		}
	}
}

func (s statusScope) stream(ctx context.Context, c *clients, kind transferKind, version string, tell func(boardChange)) error {
	request := c.kubestow.Get().NamespaceIfScoped(s.namespace, s.namespace != "").Resource(kind.resource()).Param("watch", "true").Param("resourceVersion", version)
	if s.selector != "" {
		request.Param("labelSelector", s.selector)
	}
	events, err := request.Watch(ctx)
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		if t := viewTransfer(event.Object); t != nil && s.has(t) {
			tell(func(b *transferBoard, now time.Time) error {
				if b.put(t, now); event.Type == watch.Deleted {
					delete(b.transfers, t.uid)
				}
				return nil
			})
		}
	}
	return nil
}
