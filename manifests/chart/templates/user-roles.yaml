# KubeStow's kinds are cluster-scoped, so these roles have an effect only through a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-view
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kubestow.io]
    resources: [nodedisks, profiles]
    verbs: [get, list, watch]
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
