{{- $manager := list $ "manager" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-profiles
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  # A Profile's settings must not get a pod refused for a missing class or by a LimitRange.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list, watch]
  # To gate the pods of a claim that an Import has yet to fill.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [kubestow.io]
    resources: [imports]
    verbs: [list, watch]
  # To warn of maxDatasetStorage.
  - apiGroups: [kubestow.io]
    resources: [datasets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-profiles
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-profiles}
{{ include "kubestow.subjects" $manager }}
