{{- $manager := list $ "manager" -}}
# What the Sync controller needs beside import-rbac.yaml. sync-policy.yaml narrows its writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-syncs
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  - apiGroups: [kubestow.io]
    resources: [syncs]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubestow.io]
    resources: [syncs/status]
    verbs: [patch]
  # Not patch or delete, whose answers can give away what a Secret holds.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, update]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, update]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses]
    verbs: [list]
  # So that a class which retains its snapshots does not keep a temporary one for each pass.
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-syncs
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-syncs}
{{ include "kubestow.subjects" $manager }}
