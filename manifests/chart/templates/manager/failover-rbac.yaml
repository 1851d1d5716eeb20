{{- $manager := list $ "manager" -}}
# What failover needs beside import-rbac.yaml. failover-policy.yaml and mover-policy.yaml narrow its writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stow-manager-failover
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, persistentvolumes]
    verbs: [get, list, watch]
  # Those of kubelets. A Role would have to be in kube-node-lease, where a GitOps project may not write.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, list, watch{{ if not .Values.failover.dryRun }}, patch, delete{{ end }}]
  {{- if not .Values.failover.dryRun }}
  # To tell Kubernetes at once that a lost node has given up a volume.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stow-manager-failover
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stow-manager-failover}
{{ include "kubestow.subjects" $manager }}
---
# The recent failovers of each workload. It has no data here, so that an upgrade leaves the data alone.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stow-manager-failover
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stow-manager-failover
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [stow-manager-failover]
    verbs: [get, patch]
  # The agents' heartbeats, and its own pulse.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [stow-manager-pulse]
    verbs: [patch]
  {{- if not .Values.failover.dryRun }}
  # To take a manager on a silent node out of the webhook's Service.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stow-manager-failover
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stow-manager-failover}
{{ include "kubestow.subjects" $manager }}
