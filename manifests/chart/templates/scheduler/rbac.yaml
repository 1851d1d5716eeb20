{{- $scheduler := list $ "scheduler" -}}
{{ include "kubestow.account" $scheduler }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "kubestow.clusterMetadata" $scheduler | nindent 2 }}
rules:
  - apiGroups: [kubestow.io]
    resources: [nodedisks, profiles{{ if .Values.scheduler.requestNodes }}, datasets{{ end }}]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kubestow.metadata" $scheduler | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kubestow-scheduler, kubestow-survey]
    verbs: [get, update]
  {{- if .Values.scheduler.requestNodes }}
  # The admission policy stow-scheduler-placeholders narrows this to pods that do nothing.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  # It owns those pods.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [stow-scheduler]
    verbs: [get]
  {{- end }}
{{- range $role := list "kube-scheduler" "volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-scheduler-as-{{ $role }}
  labels:
    {{- include "kubestow.componentLabels" $scheduler | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:{{ $role }}"}
{{ include "kubestow.subjects" $scheduler }}
{{- end }}
---
# Lets the scheduler authenticate those who read its metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stow-scheduler-authentication-reader
  namespace: kube-system
  labels:
    {{- include "kubestow.componentLabels" $scheduler | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
{{ include "kubestow.subjects" $scheduler }}
