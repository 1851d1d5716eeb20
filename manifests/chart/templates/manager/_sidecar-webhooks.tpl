{{- /* List items for the webhook configurations in webhooks.yaml. */}}
{{- define "kubestow.sidecarMutatingWebhooks" -}}
{{- end }}

{{- define "kubestow.sidecarValidatingWebhooks" -}}
{{- end }}
