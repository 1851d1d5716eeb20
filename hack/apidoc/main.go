// Command apidoc writes the API reference. The CRDs give the text and the
// limits, so that it says what the API server enforces; the Go types give the
// names and the order.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: apidoc DIRECTORY-OF-CRDS")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "apidoc:", err)
		os.Exit(1)
	}
}

func run(dir string) error {
	kinds, err := readKinds(dir)
	if err != nil {
		return err
	}
	page, err := render(kinds)
	if err != nil {
		return err
	}
	_, err = os.Stdout.WriteString(page)
	return err
}

// kind is a CRD and the Go type that it was made from.
type kind struct {
	scope  apiextensionsv1.ResourceScope
	schema schema
	goType reflect.Type
}

func readKinds(dir string) ([]kind, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var kinds []kind
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(data, &crd); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		goType := scheme.KnownTypes(v1alpha1.GroupVersion)[crd.Spec.Names.Kind]
		if goType == nil || len(crd.Spec.Versions) != 1 || crd.Spec.Versions[0].Schema == nil {
			return nil, fmt.Errorf("%s is not the CRD of a kind that has only the version %s", file.Name(), v1alpha1.GroupVersion)
		}
		kinds = append(kinds, kind{crd.Spec.Scope, *crd.Spec.Versions[0].Schema.OpenAPIV3Schema, goType})
	}
	if len(kinds) == 0 {
		return nil, fmt.Errorf("%s contains no CRD", dir)
	}
	return kinds, nil
}
