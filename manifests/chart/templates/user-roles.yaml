{{- /* The plurals of the namespaced kinds. Whoever may view or edit a namespace may view or edit them there. */}}
{{- $namespaced := list "datasets" "imports" "syncs" -}}
# Reading a cluster-scoped kind takes a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-view
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kubestow.io]
    resources: [{{ concat (list "nodedisks" "ondemandsidecars" "profiles") $namespaced | join ", " }}]
    verbs: [get, list, watch]
{{- with $namespaced }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-edit
  labels:
    {{- include "kubestow.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [kubestow.io]
    resources: [{{ join ", " . }}]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [kubestow.io]
    resources: [datasets/scale]
    verbs: [get, update, patch]
{{- end }}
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
---
# All that kubectl stow explain, status, doctor, nodes and check read. It has no Secret, and no right to write.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubestow-inspect
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
rules:
  - apiGroups: [kubestow.io]
    resources: [{{ concat (list "nodedisks" "profiles") $namespaced | join ", " }}]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses]
    verbs: [get, list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [kubestow]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kubestow-manager, kubestow-scheduler]
    verbs: [get]
  # It tells which namespace KubeStow is in.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [stow-manager]
    verbs: [get]
