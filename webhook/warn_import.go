package webhook

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/profile"
)

// adviseImport says at once what would otherwise show only in the Import's status.
func (v *validator) adviseImport(ctx context.Context, request *admission.Request) ([]string, reason, error) {
	var im v1alpha1.Import
	if err := decodeObject(request.Object, &im); err != nil {
		return nil, reasonNone, err
	}
	// The same apply may have written the Profile.
	policy, err := readPolicy(ctx, v.lookup.live, request.Namespace)
	if err != nil {
		return nil, reasonNone, err
	}
	warnings, why := policy.adviseSource("Import", im.Spec.Source)
	return warnings, why, nil
}

func (p policy) adviseSource(kind string, source v1alpha1.Source) ([]string, reason) {
	if !p.optedIn {
		return nil, reasonNone
	}
	if p.spec == nil {
		return []string{fmt.Sprintf("the %s will wait: the namespace's label %s names the Profile %q, which does not exist; create it",
			kind, v1alpha1.LabelProfile, p.name)}, "ProfileMissing"
	}
	var endpoint string
	if source.S3 != nil {
		endpoint = source.S3.Endpoint
	}
	if err := profile.AllowsSource(p.spec, source.URL, endpoint); err != nil {
		return []string{p.violation(kind, "spec.source: "+err.Error())}, reasonSourceNotAllowed
	}
	return nil, reasonNone
}

// violation words a broken limit, which the kind's controller enforces.
func (p policy) violation(kind, text string) string {
	if p.spec.Mode == v1alpha1.ModeWarn {
		return text
	}
	return fmt.Sprintf("the %s will wait: %s", kind, text)
}
