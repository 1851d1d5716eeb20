package unpack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// identify finds the layers and the content, and judges neither.
func identify(ctx context.Context, src io.ReaderAt, size int64, name string) (*Archive, error) {
	a := &Archive{src: src, size: size, name: name}
	in := &source{ctx: ctx, file: src, size: size}
	s := newStream(in)
	defer s.close()
	for {
		head, err := s.Peek(HeadBytes)
		f := detect(head)
		if err == nil && f.image != nil {
			head, err = s.Peek(imageHeadBytes)
		}
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, in.explain(err)
		case f.compression == nil:
			a.content, a.head = f, slices.Clone(head)
			a.refine()
			return a, nil
		case len(a.layers) == maxLayers:
			return nil, fmt.Errorf("%w: compressed more than %d times over", ErrUnsupported, maxLayers)
		}
		a.layers = append(a.layers, f)
		a.name, _ = cutSuffix(a.name, f.suffixes...)
		if err := s.decompress(f); err != nil {
			return nil, in.explain(err)
		}
	}
}

// refine settles what the first bytes cannot.
func (a *Archive) refine() {
	switch {
	case a.content == formatZip && isZipDocument(a.name, a.head):
		a.content = formatZipDocument
	case a.content != formatPlain:
	case hasSuffix(a.name, formatVHD.suffixes...) && !isText(a.head), len(a.layers) == 0 && EndsAsVHD(a.src, a.size):
		a.content = formatFixedVHD
	case hasSuffix(a.name, formatTar.suffixes...) && bytes.Count(a.head, []byte{0}) == tarBlock:
		// A tar of nothing is only its end marker.
		a.content = formatTar
	}
}

// check refuses content that must not be unpacked, or passed on as it is.
func (a *Archive) check() error {
	switch f := a.content; {
	case f.instead != "":
		return f.refusal()
	case f.image != nil:
		_, err := f.image.check(a.head)
		return err
	case f == formatPlain:
		return a.checkPlain()
	}
	return nil
}

// checkPlain catches what a server sends with status 200 in place of the file.
func (a *Archive) checkPlain() error {
	named := a.namedFormat()
	// A raw disk is often named after the image that it was, or is a part of.
	if named != nil && named.image != nil && !isText(a.head) {
		return nil
	}
	switch {
	case isHTML(a.head) && (named != nil || len(a.layers) == 0 && !hasSuffix(a.name, ".html", ".htm", ".xhtml")):
		return fmt.Errorf("%w: the server sent an HTML web page, such as a login page, and no archive or image; use a direct link to the file, with credentials if it needs them", ErrBadArchive)
	case named == nil:
		return nil
	case named.instead != "":
		return named.refusal()
	}
	return fmt.Errorf("%w: %s is named as %s data, but starts with %q; check the URL, or turn unpacking off to take it as it is",
		ErrBadArchive, quote(a.name), named, a.head[:min(len(a.head), 60)])
}

// namedFormat is the format that the name promises, if any. Any compression keeps the promise of another.
func (a *Archive) namedFormat() *format {
	for _, f := range formats {
		if hasSuffix(a.name, f.suffixes...) && (f.compression == nil || len(a.layers) == 0) {
			return f
		}
	}
	return nil
}

func isText(head []byte) bool { return strings.HasPrefix(http.DetectContentType(head), "text/") }

// isHTML asks for a whole page, as Markdown often starts with a tag.
func isHTML(head []byte) bool {
	text := strings.ToLower(strings.TrimLeft(string(head), "\ufeff \t\r\n"))
	return strings.HasPrefix(text, "<") && slices.ContainsFunc([]string{"<!doctype html", "<html", "<head>", "<body"},
		func(tag string) bool { return strings.Contains(text, tag) })
}
