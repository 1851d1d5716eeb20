{{- /* Takes (list $ PATH). It has no caBundle, so that an upgrade leaves the injected one alone. */}}
{{- define "kubestow.sidecarWebhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: 5
clientConfig:
  service:
    namespace: {{ quote (first .).Release.Namespace }}
    name: stow-manager
    path: {{ last . }}
{{- end }}

{{- /* List items for the webhook configurations in webhooks.yaml. */}}
{{- define "kubestow.sidecarMutatingWebhooks" -}}
- name: inject-sidecars.kubestow.io
  {{- include "kubestow.sidecarWebhook" (list . "/inject-sidecars") | nindent 2 }}
  # The controller repairs the pods that were admitted meanwhile.
  failurePolicy: Ignore
  # A later webhook may add the label that a sidecar selects.
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
      - {key: kubestow.io/sidecars, operator: In, values: [enabled]}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ list "kube-system" .Release.Namespace | uniq | toJson }}}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE]
      scope: Namespaced
{{- end }}

{{- define "kubestow.sidecarValidatingWebhooks" -}}
- name: validate-sidecars.kubestow.io
  {{- include "kubestow.sidecarWebhook" (list . "/validate-sidecars") | nindent 2 }}
  failurePolicy: Fail
  rules:
    - apiGroups: [kubestow.io]
      apiVersions: [v1alpha1]
      resources: [ondemandsidecars]
      operations: [CREATE, UPDATE]
      scope: Cluster
  matchConditions:
    - name: created-or-spec-changed
      expression: request.operation == 'CREATE' || object.spec != oldObject.spec
{{- end }}
