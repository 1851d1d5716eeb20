{{- $manager := list $ "manager" -}}
# The key by which movers know the manager. The manager fills it in. It has no
# data here, so that an upgrade leaves the data alone.
apiVersion: v1
kind: Secret
metadata:
  name: stow-manager-identity
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stow-manager-identity
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [stow-manager-identity]
    # Limited by name, create works only through server-side apply.
    verbs: [get, update, patch, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stow-manager-identity
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stow-manager-identity}
{{ include "kubestow.subjects" $manager }}
