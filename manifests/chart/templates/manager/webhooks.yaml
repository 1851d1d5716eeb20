{{- define "kubestow.webhookMetadata" -}}
name: kubestow
labels:
  {{- include "kubestow.componentLabels" (list . "manager") | nindent 2 }}
{{- if .Values.certManager.enabled }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/stow-manager
{{- end }}
{{- end }}

{{- /* Takes (list $ PATH). It has no caBundle, so that an upgrade leaves the injected one alone. */}}
{{- define "kubestow.podWebhook" -}}
{{- $namespace := (first .).Release.Namespace -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Fail
timeoutSeconds: 10
clientConfig:
  service:
    namespace: {{ quote $namespace }}
    name: stow-manager
    path: {{ last . }}
namespaceSelector:
  matchExpressions:
    - {key: kubestow.io/profile, operator: Exists}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ list "kube-system" $namespace | uniq | toJson }}}
{{- end -}}

apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "kubestow.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: mutate-pods.kubestow.io
    {{- include "kubestow.podWebhook" (list $ "/mutate-pods") | nindent 4 }}
    # A later webhook may add a container that has a disk need.
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
  {{- with include "kubestow.sidecarMutatingWebhooks" . | trim }}
  {{- nindent 2 . }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "kubestow.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: validate-pods.kubestow.io
    {{- include "kubestow.podWebhook" (list $ "/validate-pods") | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    # Any other update, such as removing a finalizer, never waits for the manager.
    matchConditions:
      - name: created-or-our-keys-changed
        expression: >-
          request.operation == 'CREATE' || [
            [object.metadata.?labels.orValue({}), oldObject.metadata.?labels.orValue({})],
            [object.metadata.?annotations.orValue({}), oldObject.metadata.?annotations.orValue({})]
          ].exists(p, p[0] != p[1] && (
            p[0].exists(k, k.lowerAscii().startsWith('kubestow.io/') && (!(k in p[1]) || p[0][k] != p[1][k])) ||
            p[1].exists(k, k.lowerAscii().startsWith('kubestow.io/') && !(k in p[0]))))
  {{- with include "kubestow.sidecarValidatingWebhooks" . | trim }}
  {{- nindent 2 . }}
  {{- end }}
