// Package docs reads the manual, so that tests can check its links and apply its examples.
package docs

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Page is one Markdown file.
type Page struct {
	// Path starts at the repository's root.
	Path    string
	Blocks  []Block
	links   []string
	anchors map[string]bool
}

// Block is a block of code.
type Block struct {
	Line           int
	Language, Text string
	// Marker is the KIND of a comment <!-- example: KIND --> just above the block.
	Marker string
}

// Pages reads the pages in the repository's root, and every page under docs.
func Pages(repository fs.FS) ([]Page, error) {
	paths, err := fs.Glob(repository, "*.md")
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(repository, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			paths = append(paths, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	pages := make([]Page, len(paths))
	for i, name := range paths {
		if pages[i], err = readPage(repository, name); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

func readPage(repository fs.FS, name string) (Page, error) {
	source, err := fs.ReadFile(repository, name)
	if err != nil {
		return Page{}, err
	}
	page := Page{Path: name, anchors: map[string]bool{}}
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			page.addAnchor(plainText(node, source))
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.FencedCodeBlock:
			page.addBlock(node, string(node.Language(source)), source)
		case *ast.CodeBlock:
			page.addBlock(node, "", source)
		}
		return ast.WalkContinue, nil
	})
	return page, err
}

var markerPattern = regexp.MustCompile(`^<!--\s*example:\s*(.*?)\s*-->`)

func (p *Page) addBlock(node ast.Node, language string, source []byte) {
	block := Block{Language: strings.ToLower(language), Text: string(node.Lines().Value(source))}
	if node.Lines().Len() > 0 {
		block.Line = 1 + bytes.Count(source[:node.Lines().At(0).Start], []byte("\n"))
	}
	if above, ok := node.PreviousSibling().(*ast.HTMLBlock); ok {
		if match := markerPattern.FindSubmatch(above.Lines().Value(source)); match != nil {
			block.Marker = string(match[1])
		}
	}
	p.Blocks = append(p.Blocks, block)
}

func plainText(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(util.UnescapePunctuations(leaf.Value(source)))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plainText(child, source))
	}
	return all.String()
}

// addAnchor names a heading as GitHub does.
func (p *Page) addAnchor(heading string) {
	slug := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	anchor := slug
	for n := 1; p.anchors[anchor]; n++ {
		anchor = fmt.Sprintf("%s-%d", slug, n)
	}
	p.anchors[anchor] = true
}
