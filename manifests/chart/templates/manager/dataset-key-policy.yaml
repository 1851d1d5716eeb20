{{- $manager := list $ "manager" -}}
# The one Secret that the manager writes for a Dataset: the key by which its pods know each other.
# The policy stow-manager-syncs judges every other.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-dataset-keys
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager'
    - name: is-a-datasets-key
      expression: request.?name.orValue('').startsWith('kubestow-peer-')
  validations:
    - expression: >-
        request.operation == 'CREATE' && object.type == 'kubernetes.io/tls' &&
        object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'Dataset' && request.name == 'kubestow-peer-' + o.uid)
      message: the manager may only create a Dataset's key, which that Dataset owns and which is only a certificate
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-dataset-keys
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  policyName: stow-manager-dataset-keys
  validationActions: [Deny]
