package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/fencing"
)

var driverName = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9.]{0,61}[A-Za-z0-9])?$`)

// validateProfile refuses what the schema would, in the fields that bear on a verdict.
func validateProfile(p *v1alpha1.Profile, written item, unknown []string) error {
	if len(unknown) > 0 {
		return fmt.Errorf("unknown field %q", unknown[0])
	}
	if repeats := written.repeats(); len(repeats) > 0 {
		return fmt.Errorf("the field %q is given twice", repeats[0])
	}
	var errs field.ErrorList
	spec := field.NewPath("spec")
	if modes := []v1alpha1.Mode{v1alpha1.ModeEnforce, v1alpha1.ModeWarn}; p.Spec.Mode != "" && !slices.Contains(modes, p.Spec.Mode) {
		errs = append(errs, field.NotSupported(spec.Child("mode"), p.Spec.Mode, modes))
	}
	if f := p.Spec.Fencing; f != nil {
		path := spec.Child("fencing")
		errs = slices.Concat(errs, validateFenced(f.Fenced, path.Child("fenced")), validateSelector(f.PodSelector, path.Child("podSelector")))
		for i, driver := range f.DatalessDrivers {
			if !driverName.MatchString(driver) {
				errs = append(errs, field.Invalid(path.Child("datalessDrivers").Index(i), driver, "must be the name of a CSI driver, such as csi.spiffe.io"))
			}
		}
		if after := textAt(written.value, "spec.fencing.failoverAfter"); after != "" && f.FailoverAfter.Duration < time.Second {
			errs = append(errs, field.Invalid(path.Child("failoverAfter"), after, "must be at least 1s"))
		}
		for i, verdict := range f.Deny {
			if !slices.Contains(fencing.Verdicts, verdict) {
				errs = append(errs, field.NotSupported(path.Child("deny").Index(i), verdict, fencing.Verdicts))
			}
		}
	}
	if len(errs) > 0 {
		return errs[0]
	}
	return nil
}

func validateFenced(fenced []v1alpha1.FencedStorage, path *field.Path) (errs field.ErrorList) {
	for i, entry := range fenced {
		if !driverName.MatchString(entry.Driver) {
			errs = append(errs, field.Invalid(path.Index(i).Child("driver"), entry.Driver, "must be the name of a CSI driver, such as linstor.csi.linbit.com"))
		}
		for j, class := range entry.StorageClasses {
			if len(validation.IsDNS1123Subdomain(class)) > 0 {
				errs = append(errs, field.Invalid(path.Index(i).Child("storageClasses").Index(j), class, "must be the name of one storage class"))
			}
		}
	}
	return errs
}

func validateSelector(selector *v1alpha1.PodSelector, path *field.Path) field.ErrorList {
	if selector == nil {
		return nil
	}
	stock := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for key, value := range selector.MatchLabels {
		stock.MatchLabels[key] = string(value)
	}
	for _, term := range selector.MatchExpressions {
		requirement := metav1.LabelSelectorRequirement{Key: term.Key, Operator: term.Operator}
		for _, value := range term.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		stock.MatchExpressions = append(stock.MatchExpressions, requirement)
	}
	return metavalidation.ValidateLabelSelector(stock, metavalidation.LabelSelectorValidationOptions{}, path)
}
