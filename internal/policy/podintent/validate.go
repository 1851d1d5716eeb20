package podintent

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
)

var metadataPath = field.NewPath("metadata")

// Validate lists everything that is wrong with KubeStow's labels and annotations
// on a pod or a pod template, whose metadata is at path.
func Validate(meta *metav1.ObjectMeta, path *field.Path) field.ErrorList {
	errs := unknownKeys(meta.Labels, label, path)
	errs = append(errs, unknownKeys(meta.Annotations, annotation, path)...)

	if value, ok := meta.Labels[v1alpha1.LabelRole]; ok && Role(meta) == "" {
		errs = append(errs, field.Invalid(path.Child("labels").Key(v1alpha1.LabelRole), shorten(value), `must be "mover" or "importer"`))
	}
	if value, ok := meta.Labels[v1alpha1.LabelFailover]; ok && value != "true" && value != "false" {
		errs = append(errs, field.Invalid(path.Child("labels").Key(v1alpha1.LabelFailover), shorten(value), `must be "true" or "false"`))
	}

	group, grouped := meta.Labels[v1alpha1.LabelReplicaGroup]
	if grouped && group == "" {
		errs = append(errs, field.Required(path.Child("labels").Key(v1alpha1.LabelReplicaGroup), `name the group, such as "postgres"`))
	}
	if !grouped {
		for _, key := range [...]string{v1alpha1.AnnotationSpread, v1alpha1.AnnotationSpreadBy, v1alpha1.AnnotationMaxPerDomain} {
			if _, ok := meta.Annotations[key]; ok {
				errs = append(errs, field.Forbidden(path.Child("annotations").Key(key),
					`has no effect without a replica group; add a label such as "`+v1alpha1.LabelReplicaGroup+`: postgres"`))
			}
		}
	}
	_, spreadErrs := parseSpreadSettings(meta.Annotations, path)
	errs = append(errs, spreadErrs...)

	if value, ok := meta.Annotations[v1alpha1.AnnotationDisk]; ok {
		if _, err := parseDisk(value); err != nil {
			errs = append(errs, invalidAnnotation(path, v1alpha1.AnnotationDisk, value, err.Error()))
		}
	}
	return errs
}

func invalidAnnotation(path *field.Path, key, value, detail string) *field.Error {
	return field.Invalid(path.Child("annotations").Key(key), shorten(value), detail)
}

// shorten keeps a value of up to 256Ki out of messages and events.
func shorten(value string) string {
	const limit = 80
	if len(value) <= limit {
		return value
	}
	return strings.ToValidUTF8(value[:limit], "") + "..."
}
