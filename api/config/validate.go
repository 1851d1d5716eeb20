package config

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// minStaleAfter leaves room for one heartbeat, which comes once a minute, to be late.
const minStaleAfter = 90 * time.Second

// Validate checks defaulted arguments, and reports every fault.
func (a *DiskHeadroomArgs) Validate() error {
	var errs field.ErrorList
	if a.OnUnknown != UnknownReject && a.OnUnknown != UnknownAllow {
		errs = append(errs, field.NotSupported(field.NewPath("onUnknown"), a.OnUnknown, []UnknownPolicy{UnknownReject, UnknownAllow}))
	}
	if a.StaleAfter.Duration < minStaleAfter {
		errs = append(errs, field.Invalid(field.NewPath("staleAfter"), a.StaleAfter.Duration.String(),
			"must be at least 90s, as an idle agent reports once a minute; a valid example is 3m"))
	}
	if len(validation.IsDNS1123Label(a.SurveyNamespace)) > 0 {
		errs = append(errs, field.Invalid(field.NewPath("surveyNamespace"), a.SurveyNamespace,
			"must be a namespace name; a valid example is kubestow-system"))
	}
	poolOf := map[string]string{}
	for i, pool := range a.Pools {
		path := field.NewPath("pools").Index(i)
		if len(validation.IsDNS1123Label(pool.Name)) > 0 {
			errs = append(errs, field.Invalid(path.Child("name"), pool.Name,
				"must be lower-case letters, digits and '-'; a valid example is data"))
		}
		for j, class := range pool.StorageClasses {
			path := path.Child("storageClasses").Index(j)
			if other, taken := poolOf[class]; taken {
				errs = append(errs, field.Invalid(path, class, fmt.Sprintf("is already listed for pool %q; list a class once", other)))
			} else if len(validation.IsDNS1123Subdomain(class)) > 0 {
				errs = append(errs, field.Invalid(path, class, "must be a storage class name; a valid example is local-path"))
			}
			poolOf[class] = pool.Name
		}
	}
	return errs.ToAggregate()
}
