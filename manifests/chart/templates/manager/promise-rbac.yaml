{{- if dig "evictOverruns" true .Values.manager }}
{{- $manager := list $ "manager" -}}
# To evict pods that write past their promise of disk. promise-policy.yaml narrows it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-promises
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-promises
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-promises}
{{ include "kubestow.subjects" $manager }}
{{- end }}
