{{- $manager := list $ "manager" -}}
# What the OnDemandSidecar controller needs. sidecar-policy.yaml narrows its writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-sidecars
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  - apiGroups: [kubestow.io]
    resources: [ondemandsidecars]
    verbs: [list, watch, patch]
  - apiGroups: [kubestow.io]
    resources: [ondemandsidecars/status]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, patch]
  # It tries each sidecar in a dry run.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create]
  # To tell that a demand kind is being uninstalled.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
# Kubernetes fills in the rules, from the ClusterRoles that have this label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-demand
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {kubestow.io/aggregate-to-demand: "true"}
{{- range list "stow-manager-sidecars" "stow-manager-demand" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ . }}}
{{ include "kubestow.subjects" $manager }}
{{- end }}
