package source

import (
	"context"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// measuringConnections bounds the encoded objects that are read at once for their sizes.
const measuringConnections = 8

// dropFolderMarkers removes each empty key that other keys have as their
// directory. Tools that imitate a filesystem write these without a slash.
func (s *Source) dropFolderMarkers(ctx context.Context, l lister, p *page) error {
	var kept []Object
	for i, object := range p.objects {
		if object.Size == 0 && !strings.HasSuffix(object.Key, "/") {
			dir, later := object.Key+"/", p.objects[i+1:]
			n, _ := slices.BinarySearchFunc(later, dir, func(o Object, key string) int { return strings.Compare(o.Key, key) })
			if later = later[n:]; len(later) == 0 && p.next != "" {
				// The keys under it would be on a later page.
				under, err := l.list(ctx, dir, "")
				if err != nil {
					return err
				}
				later = under.objects
			}
			if len(later) > 0 && strings.HasPrefix(later[0].Key, dir) {
				continue
			}
		}
		kept = append(kept, object)
	}
	p.objects = kept
	return nil
}

// measureEncoded reads through the objects whose listed size is not that of
// their content, because a tree is planned and bounded before it is written.
func (s *Source) measureEncoded(ctx context.Context, p page) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(measuringConnections)
	for i := range p.objects {
		if object := &p.objects[i]; p.encoded[object.Key] && s.selection.Selects(strings.TrimPrefix(object.Key, s.key)) {
			group.Go(func() error {
				return s.Retry(ctx, func() (bool, error) {
					b, err := s.open(ctx, *object, byteRange{})
					if err != nil {
						return false, err
					}
					defer b.close()
					object.Size, err = io.Copy(io.Discard, b)
					return false, err
				})
			})
		}
	}
	return group.Wait()
}
