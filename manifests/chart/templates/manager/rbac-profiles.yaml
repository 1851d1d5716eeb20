{{- $manager := list $ "manager" -}}
# A Profile's settings must not get a pod refused for a missing class or by a LimitRange.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-profiles
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-profiles
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-profiles}
{{ include "kubestow.subjects" $manager }}
