{{/* Object names are fixed: a cluster holds one installation. */}}

{{- define "kubestow.labels" -}}
app.kubernetes.io/name: kubestow
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "kubestow.image" -}}
{{- $image := .Values.image }}
{{- $image.repository }}
{{- if or $image.tag (not $image.digest) }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* Takes a component's name. */}}
{{- define "kubestow.selector" -}}
app.kubernetes.io/name: kubestow
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* The rest take (list $ COMPONENT). */}}
{{- define "kubestow.componentLabels" -}}
{{ include "kubestow.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "kubestow.clusterMetadata" -}}
name: stow-{{ last . }}
labels:
  {{- include "kubestow.componentLabels" . | nindent 2 }}
{{- end }}

{{- define "kubestow.metadata" -}}
{{ include "kubestow.clusterMetadata" . }}
namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}

{{- define "kubestow.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: stow-{{ last . }}
    namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}

{{/* A component's ServiceAccount, bound to the ClusterRole and the Role of the same name. */}}
{{- define "kubestow.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kubestow.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "kubestow.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-{{ last . }}}
{{ include "kubestow.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "kubestow.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stow-{{ last . }}}
{{ include "kubestow.subjects" . }}
{{- end }}

{{/* The pod fields that every component takes from its values. */}}
{{- define "kubestow.pod" -}}
{{- $root := first . }}
{{- $values := get $root.Values (last .) -}}
serviceAccountName: stow-{{ last . }}
enableServiceLinks: false
nodeSelector:
  {{- merge (dict) ($values.nodeSelector | default dict) (dict "kubernetes.io/os" "linux") | toYaml | nindent 2 }}
{{- range $key := list "priorityClassName" "tolerations" "affinity" }}
{{- with get $values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* What the pods of the two Deployments share. */}}
{{- define "kubestow.replicatedPod" -}}
{{ include "kubestow.pod" . }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  {{- range $key := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ $key }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    matchLabelKeys: [pod-template-hash]
    labelSelector:
      matchLabels:
        {{- include "kubestow.selector" (last $) | nindent 8 }}
  {{- end }}
{{- end }}

{{- define "kubestow.container" -}}
{{- $root := first . -}}
image: {{ include "kubestow.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
command: [stow-{{ last . }}]
terminationMessagePolicy: FallbackToLogsOnError
{{- with (get $root.Values (last .)).resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
    {{- if eq (last .) "agent" }}
    # To measure directories that belong to any user.
    add: [DAC_READ_SEARCH]
    {{- end }}
{{- end }}

{{- define "kubestow.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "kubestow.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "kubestow.selector" (last .) | nindent 6 }}
{{- end }}

{{/* Every pool's storage classes, as a JSON list. Takes $. */}}
{{- define "kubestow.storageClasses" -}}
{{- $all := list }}
{{- range $name, $pool := .Values.pools }}
{{- range $pool.storageClasses }}
{{- if has . $all }}
{{- fail (printf "pools.%s.storageClasses: %q is already in another pool; a class provisions from one pool" $name .) }}
{{- end }}
{{- $all = append $all . }}
{{- end }}
{{- end }}
{{- toJson $all }}
{{- end }}
