package injection

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/demand"
)

// Exempt reports whether the webhook never sees a namespace's pods, whatever its labels.
func Exempt(namespace, ownNamespace string) bool {
	return namespace == metav1.NamespaceSystem || namespace == ownNamespace
}

// Validate lists what is wrong with a spec, beyond what its schema can tell.
// Whether the container is valid in a given pod is for a dry run to find.
func Validate(spec *v1alpha1.OnDemandSidecarSpec, ownNamespace string) field.ErrorList {
	path := field.NewPath("spec")
	errs := metavalidation.ValidateLabelSelector(&spec.Target.Selector, metavalidation.LabelSelectorValidationOptions{}, path.Child("target", "selector"))
	if Exempt(spec.Target.Namespace, ownNamespace) {
		errs = append(errs, field.Invalid(path.Child("target", "namespace"), spec.Target.Namespace, "its pods never pass through KubeStow's webhooks"))
	}
	checkName := func(path *field.Path, name string) {
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			errs = append(errs, field.Invalid(path.Child("name"), name, strings.Join(problems, "; ")))
		}
	}
	checkName(path.Child("container"), spec.Container.Name)
	if strings.TrimSpace(spec.Container.Image) == "" {
		errs = append(errs, field.Required(path.Child("container", "image"), ""))
	}
	for i := range spec.Volumes {
		checkName(path.Child("volumes").Index(i), spec.Volumes[i].Name)
	}
	if _, err := demand.Compile(spec.Demand.When); err != nil {
		errs = append(errs, field.Invalid(path.Child("demand", "when"), field.OmitValueType{}, err.Error()))
	}
	return errs
}
