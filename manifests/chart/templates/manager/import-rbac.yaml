{{- $manager := list $ "manager" -}}
# What the Import controller needs. mover-policy.yaml, import-policy.yaml and dataset-policy.yaml narrow its writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-imports
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  - apiGroups: [kubestow.io]
    resources: [imports]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [kubestow.io]
    resources: [imports/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  # To hand a filled volume to the claim that names an Import.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, patch]
  # It creates and deletes movers, and removes its scheduling gate from other pods.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  # To bind a claim where its consumer can run.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  # Only events say that a mover waits for a Secret or a mount.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-imports
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-imports}
{{ include "kubestow.subjects" $manager }}
