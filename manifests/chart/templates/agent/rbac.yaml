{{- $agent := list $ "agent" -}}
{{ include "kubestow.account" $agent }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "kubestow.clusterMetadata" $agent | nindent 2 }}
rules:
  # The admission policy stow-agent narrows the writes to the agent's own node.
  # Where OwnerReferencesPermissionEnforcement is on, setting the owner of an
  # existing NodeDisk, such as one restored from a backup, needs delete.
  - apiGroups: [kubestow.io]
    resources: [nodedisks]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [nodes, persistentvolumeclaims, persistentvolumes]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  {{- if .Values.agent.kubeletSummary }}
  - apiGroups: [""]
    resources: [nodes/stats]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kubestow.metadata" $agent | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kubestow-survey]
    verbs: [get, list, watch]
  # The node's heartbeat. The admission policy stow-agent narrows this too.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, patch, delete]
