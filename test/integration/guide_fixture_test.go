package integration

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kubestow.io/kubestow/test/docs"
)

// guideObject returns the first object of a kind that a page of the manual shows.
// Before creating it, make sure that its source leads to a server of the test's.
func guideObject[T any](t *testing.T, path, kind string) *T {
	t.Helper()
	pages, err := docs.Pages(repositoryFiles)
	must(t, err)
	var shown []*unstructured.Unstructured
	for _, page := range slices.DeleteFunc(pages, func(p docs.Page) bool { return p.Path != path }) {
		for _, block := range page.Blocks {
			examples, err := block.Examples(nil)
			must(t, err)
			for _, example := range examples {
				if example.Object != nil && example.Object.GetKind() == kind {
					shown = append(shown, example.Object)
				}
			}
		}
	}
	if len(shown) == 0 {
		t.Fatalf("%s shows no %s", path, kind)
	}
	object := new(T)
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(shown[0].Object, object, true))
	return object
}
