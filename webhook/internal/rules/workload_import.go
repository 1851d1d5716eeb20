package rules

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/webhook/internal/podimport"
)

// SourceEdit is an edit of a workload that gives its injected import another
// source, while the volumes that the old one has filled stay.
type SourceEdit struct {
	before, after moverapi.Origin
	volume        string
	path          *field.Path
}

// SourceEditOf takes the first pods of a workload's two versions. It returns nil
// for any other edit, and for one that its author has confirmed.
func SourceEditOf(old, edited Subject) *SourceEdit {
	before, _ := podimport.Parse(old.Pod)
	after, _ := podimport.Parse(edited.Pod)
	// Any change of the value confirms, so that a rollback does too.
	confirmed := old.Pod.Annotations[v1alpha1.AnnotationImportConfirm] != edited.Pod.Annotations[v1alpha1.AnnotationImportConfirm]
	if before == nil || after == nil || confirmed || !after.Persists() || !equality.Semantic.DeepEqual(before.Volume.VolumeSource, after.Volume.VolumeSource) {
		return nil
	}
	e := &SourceEdit{
		before: moverpod.SpecOf(before.Source).Origin(), after: moverpod.SpecOf(after.Source).Origin(), volume: after.Volume.Name,
		path: field.NewPath(edited.Template).Child("metadata", "annotations").Key(v1alpha1.AnnotationImportFrom),
	}
	if e.before == e.after {
		return nil
	}
	return e
}

// Judge refuses the edit if it would leave a filled volume with the old data. filled has
// the content digest of each such volume, so a source that never worked is free to correct.
func (e *SourceEdit) Judge(filled []string, governing profile.Governing) (j Judgement) {
	outdated := func(digest string) bool { return e.before.DiffersFrom(e.after, digest) }
	if governing.Spec == nil || !slices.ContainsFunc(filled, outdated) {
		return j
	}
	const reason = "ImportSourceChanged"
	finding := field.Forbidden(e.path, fmt.Sprintf(
		"volume %q is filled only once, so pods that have it would keep the old data, and only new volumes would get the new; "+
			"for a mirror, set %s to the checksum of the data; to go ahead, give the template's annotation %s a new value in the same edit",
		e.volume, v1alpha1.AnnotationImportChecksum, v1alpha1.AnnotationImportConfirm))
	if governing.Spec.Mode == v1alpha1.ModeEnforce {
		j.refuse(reason, finding)
	} else {
		j.warn(reason, "%s: %s", finding.Field, finding.Detail)
	}
	return j
}
