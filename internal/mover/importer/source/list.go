package source

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	// maxEmptyPages is by how many the pages that bring no new key may outnumber
	// the others. A store sends some while it skips deleted objects.
	maxEmptyPages = 1000

	// These bound a listing that is sorted in memory: what is kept of it, and all of it.
	maxSortedObjects   = 200_000
	maxSortedKeyBytes  = 20 << 20
	maxUnsortedObjects = 5_000_000
)

// List yields the objects under the prefix that include and exclude select, by
// ascending key. It ends after an error. It has one page in memory at a time,
// unless the store lists in an order of its own.
func (s *Source) List(ctx context.Context) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		// They may be of versions that are gone.
		s.digests.Clear()
		list := s.eachSelected
		if s.unsorted {
			list = s.eachSorted
		}
		if err := list(ctx, func(object Object) bool { return yield(object, nil) }); err != nil {
			yield(Object{}, err)
		}
	}
}

func (s *Source) eachSorted(ctx context.Context, visit func(Object) bool) error {
	var objects []Object
	var keyBytes int
	fits := func() bool { return len(objects) <= maxSortedObjects && keyBytes <= maxSortedKeyBytes }
	err := s.eachSelected(ctx, func(object Object) bool {
		objects, keyBytes = append(objects, object), keyBytes+len(object.Key)
		return fits()
	})
	if err != nil {
		return err
	}
	if !fits() {
		return failure.New(moverapi.ReasonTooLarge, "%s has more than %d files, or %d MiB of names; import a folder at a time, or choose files with include", s, maxSortedObjects, maxSortedKeyBytes>>20)
	}
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Compare(a.Key, b.Key) })
	for _, object := range objects {
		if !visit(object) {
			break
		}
	}
	return nil
}

func (s *Source) eachSelected(ctx context.Context, visit func(Object) bool) error {
	var selected bool
	var leftOut string
	err := s.each(ctx, func(object Object) bool {
		name := strings.TrimPrefix(object.Key, s.key)
		isFile := name != "" && !strings.HasSuffix(name, "/")
		if s.layers != nil || s.selection.Selects(name) {
			selected = selected || isFile
			return visit(object)
		}
		if isFile {
			leftOut = name
		}
		return true
	})
	if err == errStopped { //nolint:errorlint // It is never wrapped.
		return nil
	}
	if err == nil && !selected && leftOut != "" {
		return failure.New(moverapi.ReasonNotFound, "include and exclude select no file of %s; each is one pattern, which must match a whole path such as %.200q", s, leftOut)
	}
	return err
}

// errStopped means that a visitor has seen enough.
var errStopped = errors.New("stopped")

// each visits all objects, in the store's order.
func (s *Source) each(ctx context.Context, visit func(Object) bool) error {
	var lastKey string
	for token, empty, total := "", 0, 0; ; {
		p, err := s.page(ctx, token)
		if err != nil {
			return err
		}
		if n := len(p.objects); n > 0 && (s.unsorted || p.objects[n-1].Key > lastKey) {
			lastKey, empty = p.objects[n-1].Key, max(empty-1, 0)
		} else if empty++; empty > maxEmptyPages {
			return failure.New(moverapi.ReasonNetwork, "list %s: the listing has no end: the server has sent %d pages with no new key", s, maxEmptyPages)
		}
		if total += len(p.objects); s.unsorted && total > maxUnsortedObjects {
			return failure.New(moverapi.ReasonTooLarge, "%s has more than %d files; import a folder at a time", s, maxUnsortedObjects)
		}
		for _, object := range p.objects {
			if !visit(object) {
				return errStopped
			}
		}
		if token = p.next; token == "" {
			return nil
		}
	}
}
