{{- /* The plurals of the namespaced kinds. Whoever may view or edit a namespace may view or edit them there. */}}
{{- $namespaced := list "datasets" "imports" "syncs" -}}
# Reading a cluster-scoped kind takes a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-view
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kubestow.io]
    resources: [{{ concat (list "nodedisks" "ondemandsidecars" "profiles") $namespaced | join ", " }}]
    verbs: [get, list, watch]
{{- with $namespaced }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-edit
  labels:
    {{- include "kubestow.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [kubestow.io]
    resources: [{{ join ", " . }}]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}
---
# Not aggregated to edit or admin: a Profile limits those very users.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-profile-editor
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
rules:
  - apiGroups: [kubestow.io]
    resources: [profiles]
    verbs: [get, list, watch, create, update, patch, delete]
