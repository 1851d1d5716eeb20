{{- $manager := list $ "manager" -}}
# The admission policy stow-manager-datasets narrows every write here to what belongs to a Dataset.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-datasets
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  - apiGroups: [kubestow.io]
    resources: [datasets]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubestow.io]
    resources: [datasets/status]
    verbs: [patch]
  - apiGroups: [kubestow.io]
    resources: [nodedisks]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-datasets
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-datasets}
{{ include "kubestow.subjects" $manager }}
