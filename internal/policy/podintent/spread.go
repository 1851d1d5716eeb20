package podintent

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
)

// Spread says how a pod keeps away from the other replicas of its group.
type Spread struct {
	// Group is empty for a pod that belongs to none.
	Group string
	// Required makes the limit a filter. Otherwise it only scores.
	Required bool
	// By is the node label whose values are the domains. Empty means the node itself.
	By string
	// MaxPerDomain is how many replicas may share a domain.
	MaxPerDomain int
}

// ParseSpread reads a pod's replica group and its settings. A pod with no group
// gives the zero Spread. With an error, the result still has the group, and
// the default in place of each malformed setting.
func ParseSpread(meta *metav1.ObjectMeta) (Spread, error) {
	group := meta.Labels[v1alpha1.LabelReplicaGroup]
	if group == "" {
		return Spread{}, nil
	}
	spread, errs := parseSpreadSettings(meta.Annotations, metadataPath)
	spread.Group = group
	if len(errs) > 0 {
		return spread, errs.ToAggregate()
	}
	return spread, nil
}

func parseSpreadSettings(annotations map[string]string, path *field.Path) (Spread, field.ErrorList) {
	spread := Spread{Required: true, MaxPerDomain: 1}
	var errs field.ErrorList
	refuse := func(key, detail string) {
		errs = append(errs, invalidAnnotation(path, key, annotations[key], detail))
	}

	if value, ok := annotations[v1alpha1.AnnotationSpread]; ok {
		switch value = strings.TrimSpace(value); {
		case strings.EqualFold(value, "Required"):
		case strings.EqualFold(value, "Preferred"):
			spread.Required = false
		default:
			refuse(v1alpha1.AnnotationSpread, `must be "Required" or "Preferred"`)
		}
	}
	if value, ok := annotations[v1alpha1.AnnotationSpreadBy]; ok {
		if value = strings.TrimSpace(value); len(validation.IsQualifiedName(value)) == 0 {
			spread.By = value
		} else {
			refuse(v1alpha1.AnnotationSpreadBy, `must be the key of one node label, such as "topology.kubernetes.io/zone"`)
		}
	}
	if value, ok := annotations[v1alpha1.AnnotationMaxPerDomain]; ok {
		if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32); err == nil && n >= 1 {
			spread.MaxPerDomain = int(n)
		} else {
			refuse(v1alpha1.AnnotationMaxPerDomain, `must be a whole number from 1 to 2147483647, such as "2"`)
		}
	}
	return spread, errs
}
