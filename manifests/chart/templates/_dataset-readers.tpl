{{- /* CEL for the two policies kubestow-dataset-readers. params is each Dataset of the pod's namespace in turn. */}}

{{- define "kubestow.dataset.ownsClaim" -}}
!params.?status.?conditions.orValue([]).exists(c, c.reason == 'ClaimExists')
{{- end }}

{{- define "kubestow.dataset.writable" -}}
has(v.persistentVolumeClaim) && v.persistentVolumeClaim.claimName == params.metadata.name && !v.persistentVolumeClaim.?readOnly.orValue(false)
{{- end }}
