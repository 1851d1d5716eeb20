package source

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// An azureListing puts keys in ascending order, with about a page in memory for
// each open directory.
//
// Azure's order differs in two ways. A directory is listed as "a", and its key
// "a/" belongs after "a.txt". And with a hierarchical namespace a slash sorts
// lowest, so that all of "a/" comes before "a.txt". A prefix there that needs
// more than one page is listed a level at a time.
type azureListing struct {
	// open has the prefix itself first, and the directory that is being read last.
	open  []*azureLevel
	pages int
}

// azureLevel is the listing of one prefix.
type azureLevel struct {
	prefix, marker string
	// shallow means that a directory's content is left for a listing of its own.
	shallow, ended bool
	// waiting is sorted. No later page has a key before settled.
	waiting []Object
	settled string
}

// list makes one request, and changes nothing unless that succeeds.
func (a *azureStore) list(ctx context.Context, prefix, token string) (page, error) {
	l := a.listing
	if token == "" {
		l = &azureListing{open: []*azureLevel{{prefix: prefix}}}
	}
	if prefix == a.prefix {
		a.listing = l
	}
	level := l.open[len(l.open)-1]
	segment, err := a.fetchSegment(ctx, level)
	if err != nil {
		return page{}, err
	}
	if segment.next != "" && segment.next == level.marker {
		return page{}, networkError(errors.New("the server repeats a page"))
	}
	level.add(segment)
	p := page{objects: l.take()}
	if l.pages++; len(l.open) > 0 {
		p.next = strconv.Itoa(l.pages)
	}
	return p, nil
}

// azureSegment is one reply.
type azureSegment struct {
	objects      []Object
	next         string
	hierarchical bool
}

func (l *azureLevel) add(s azureSegment) {
	if s.hierarchical && s.next != "" && !l.shallow && l.settled == "" {
		l.shallow, l.marker = true, ""
		return
	}
	l.marker, l.ended = s.next, s.next == ""
	for _, object := range s.objects {
		// The prefix's own marker is listed with the level above.
		if object.Key != l.prefix || object.Size > 0 {
			l.waiting = append(l.waiting, object)
			l.settled = max(l.settled, strings.TrimSuffix(object.Key, "/"))
		}
	}
	slices.SortFunc(l.waiting, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	l.waiting = slices.CompactFunc(l.waiting, func(a, b Object) bool { return a.Key == b.Key })
}

// take returns the objects that are next in order, up to where another request is needed.
func (l *azureListing) take() (objects []Object) {
	for len(l.open) > 0 {
		level := l.open[len(l.open)-1]
		switch {
		case len(level.waiting) == 0 && level.ended:
			l.open = l.open[:len(l.open)-1]
			continue
		case len(level.waiting) == 0, !level.ended && level.waiting[0].Key > level.settled:
			return objects
		}
		next := level.waiting[0]
		objects, level.waiting = append(objects, next), level.waiting[1:]
		if level.shallow && strings.HasSuffix(next.Key, "/") && next.Key != level.prefix {
			l.open = append(l.open, &azureLevel{prefix: next.Key})
		}
	}
	return objects
}

func (a *azureStore) fetchSegment(ctx context.Context, level *azureLevel) (s azureSegment, err error) {
	var marker, next *string
	if level.marker != "" {
		marker = &level.marker
	}
	var items []*container.BlobItem
	var folders []*container.BlobPrefix
	var isListing bool
	include := container.ListBlobsInclude{Metadata: true}
	if level.shallow {
		var out container.ListBlobsHierarchyResponse
		out, err = a.api.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{Prefix: &level.prefix, Marker: marker, Include: include}).NextPage(ctx)
		if isListing = out.Segment != nil; isListing {
			items, folders, next = out.Segment.BlobItems, out.Segment.BlobPrefixes, out.NextMarker
		}
	} else {
		var out container.ListBlobsFlatResponse
		out, err = a.api.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &level.prefix, Marker: marker, Include: include}).NextPage(ctx)
		if isListing = out.Segment != nil; isListing {
			items, next = out.Segment.BlobItems, out.NextMarker
		}
	}
	notListing := networkError(errors.New("the reply is not a listing"))
	if err != nil {
		return s, a.advise(err)
	} else if !isListing {
		return s, notListing
	}
	if next != nil {
		s.next = *next
	}
	for _, folder := range folders {
		if folder.Name == nil {
			return s, notListing
		}
		s.objects = append(s.objects, Object{Key: *folder.Name})
	}
	for _, item := range items {
		p := item.Properties
		if item.Name == nil || p == nil || p.ContentLength == nil {
			return s, notListing
		}
		object := Object{Key: *item.Name, Size: *p.ContentLength, Version: unquote((*string)(p.ETag)), Digest: azureDigest(p.ContentMD5)}
		// Only a hierarchical namespace gives a type.
		s.hierarchical = s.hierarchical || p.ResourceType != nil
		if object.Size == 0 && (isAzureFolder(item.Metadata) || p.ResourceType != nil && *p.ResourceType == "directory") {
			object = Object{Key: strings.TrimSuffix(object.Key, "/") + "/"}
		}
		s.objects = append(s.objects, object)
	}
	return s, nil
}
