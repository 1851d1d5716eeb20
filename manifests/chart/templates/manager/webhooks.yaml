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
{{- define "kubestow.profileWebhookClient" -}}
admissionReviewVersions: [v1]
sideEffects: None
clientConfig:
  service:
    namespace: {{ quote (first .).Release.Namespace }}
    name: stow-manager
    path: {{ last . }}
{{- end }}

{{- define "kubestow.optedInNamespaces" -}}
namespaceSelector:
  matchExpressions:
    - {key: kubestow.io/profile, operator: Exists}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ list "kube-system" .Release.Namespace | uniq | toJson }}}
{{- end }}

{{- define "kubestow.podWebhook" -}}
{{ include "kubestow.profileWebhookClient" . }}
failurePolicy: Fail
timeoutSeconds: 10
{{ include "kubestow.optedInNamespaces" (first .) }}
{{- end }}

{{- /* It gives the Profile to the pods that need not wait for the manager. */}}
{{- define "kubestow.ifUpWebhook" -}}
{{ include "kubestow.profileWebhookClient" . }}
failurePolicy: Ignore
timeoutSeconds: 2
{{ include "kubestow.optedInNamespaces" (first .) }}
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    operations: [CREATE]
    scope: Namespaced
{{- end }}

{{- /*
The requests after which a pod that may be running would count as stopped: a deletion or an eviction
with no grace, and the garbage collector's word that it has failed because its Node is gone.
An eviction does not show its pod, which may itself ask for no grace.
*/}}
{{- define "kubestow.guardedRequests" -}}
rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE], scope: Namespaced}
matchConditions:
  - name: is-not-kubelet-or-manager
    expression: >-
      !request.userInfo.username.startsWith('system:node:') &&
      request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager'
  - name: removes-a-running-pod
    expression: >-
      request.operation == 'CREATE' ||
      oldObject.spec.?nodeName.orValue('') != '' && !(oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed']) &&
      (request.operation == 'DELETE' ?
        dyn(request.options).?gracePeriodSeconds.orValue(oldObject.spec.?terminationGracePeriodSeconds.orValue(1)) == 0 :
        object.?status.?phase.orValue('') == 'Failed' && object.status.?conditions.orValue([]).exists(c, c.?reason.orValue('') == 'DeletionByPodGC'))
{{- end }}

{{- /* True for those of them that are refused while the manager is down. */}}
{{- define "kubestow.removalNeedsManager" -}}
(request.operation == 'CREATE' ? object.?deleteOptions.?gracePeriodSeconds.orValue(1) == 0 :
oldObject.metadata.?annotations[?'kubestow.io/applied'].orValue('').split(',').exists(a, a in ['hold', 'turn']))
{{- end }}

{{- define "kubestow.warningWebhook" -}}
{{ include "kubestow.profileWebhookClient" . }}
failurePolicy: Ignore
timeoutSeconds: 3
{{- end -}}

apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "kubestow.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: mutate-pods.kubestow.io
    {{- include "kubestow.podWebhook" (list $ "/mutate-pods") | nindent 4 }}
    # A later webhook may add a container that has a disk need, or a role label.
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    matchConditions:
      - name: needs-the-manager
        expression: >-
          {{- include "kubestow.podNeedsManager" . | nindent 10 }}
  {{- with include "kubestow.sidecarMutatingWebhooks" . | trim }}
  {{- nindent 2 . }}
  {{- end }}
  # It has no condition. A later webhook may give a plain pod a volume, and the API
  # server then calls only those again that it called at first and that still match.
  - name: mutate-if-up.kubestow.io
    {{- include "kubestow.ifUpWebhook" (list $ "/mutate-if-up") | nindent 4 }}
    reinvocationPolicy: IfNeeded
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
      # A status update can change labels and annotations too, and an ephemeral container may write a volume.
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/status, pods/ephemeralcontainers]
        operations: [UPDATE]
        scope: Namespaced
    # Any other update, such as removing a finalizer, never waits for the manager.
    # The webhook refuses to take the fencing gate off a held pod, so it must not see the manager do that.
    # Nor need it see the manager open a Sync's lock.
    matchConditions:
      - name: needs-the-manager
        expression: >-
          request.operation != 'CREATE' ||
          {{- include "kubestow.podNeedsManager" . | nindent 10 }}
      - name: created-or-our-keys-changed
        expression: >-
          request.operation == 'CREATE' ||
          object.spec.?ephemeralContainers.orValue([]).exists(c, !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name) &&
            (has(c.volumeMounts) || has(c.volumeDevices) || {{ include "kubestow.canMount" . }})) ||
          oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kubestow.io/import') &&
          !object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'kubestow.io/import') ||
          oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name in ['kubestow.io/fencing', 'kubestow.io/sync'] &&
            !object.spec.?schedulingGates.orValue([]).exists(kept, kept.name == g.name)) &&
          request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager' ||
          oldObject.metadata.?annotations[?'kubestow.io/fencing'].orValue('') in ['Mixed', 'Unfenced'] &&
          object.spec.?tolerations.orValue([]) != oldObject.spec.?tolerations.orValue([]) || [
            [object.metadata.?labels.orValue({}), oldObject.metadata.?labels.orValue({})],
            [object.metadata.?annotations.orValue({}), oldObject.metadata.?annotations.orValue({})]
          ].exists(p, p[0] != p[1] && (
            p[0].exists(k, k.lowerAscii().startsWith('kubestow.io/') && (!(k in p[1]) || p[0][k] != p[1][k])) ||
            p[1].exists(k, k.lowerAscii().startsWith('kubestow.io/') && !(k in p[0]))))
  - name: guard-pods.kubestow.io
    {{- include "kubestow.podWebhook" (list $ "/guard-pods") | nindent 4 }}
    {{- include "kubestow.guardedRequests" . | nindent 4 }}
      - name: needs-the-manager
        expression: >-
          {{- include "kubestow.removalNeedsManager" . | nindent 10 }}
  - name: guard-if-up.kubestow.io
    {{- include "kubestow.warningWebhook" (list $ "/guard-if-up") | nindent 4 }}
    {{- include "kubestow.optedInNamespaces" . | nindent 4 }}
    {{- include "kubestow.guardedRequests" . | nindent 4 }}
      - name: is-plain
        expression: >-
          !{{ include "kubestow.removalNeedsManager" . | indent 10 | trim }}
  - name: warn-workloads.kubestow.io
    {{- include "kubestow.warningWebhook" (list $ "/warn-workloads") | nindent 4 }}
    {{- include "kubestow.optedInNamespaces" . | nindent 4 }}
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: created-or-spec-changed
        expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  {{- range list "imports" "datasets" }}
  - name: warn-{{ . }}.kubestow.io
    {{- include "kubestow.warningWebhook" (list $ (print "/warn-" .)) | nindent 4 }}
    {{- /* An Import may find its claim in use in any namespace. */}}
    {{- if ne . "imports" }}
    {{- include "kubestow.optedInNamespaces" $ | nindent 4 }}
    {{- end }}
    rules:
      - apiGroups: [kubestow.io]
        apiVersions: [v1alpha1]
        resources: [{{ . }}]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: created-or-spec-changed
        expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  {{- end }}
  - name: warn-namespaces.kubestow.io
    {{- include "kubestow.warningWebhook" (list $ "/warn-namespaces") | nindent 4 }}
    {{- include "kubestow.optedInNamespaces" . | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [CREATE, UPDATE]
        scope: Cluster
    matchConditions:
      - name: created-or-profile-changed
        expression: >-
          request.operation == 'CREATE' ||
          object.metadata.?labels[?'kubestow.io/profile'] != oldObject.metadata.?labels[?'kubestow.io/profile']
  - name: warn-profiles.kubestow.io
    {{- include "kubestow.warningWebhook" (list $ "/warn-profiles") | nindent 4 }}
    rules:
      - apiGroups: [kubestow.io]
        apiVersions: [v1alpha1]
        resources: [profiles]
        operations: [CREATE, UPDATE, DELETE]
        scope: Cluster
  {{- with include "kubestow.sidecarValidatingWebhooks" . | trim }}
  {{- nindent 2 . }}
  {{- end }}
  - name: validate-if-up.kubestow.io
    {{- include "kubestow.ifUpWebhook" (list $ "/validate-if-up") | nindent 4 }}
    matchConditions:
      - name: is-plain
        expression: >-
          !{{ include "kubestow.podNeedsManager" . | indent 10 | trim }}
