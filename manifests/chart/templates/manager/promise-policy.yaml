{{- $manager := list $ "manager" -}}
# RBAC cannot grant the namespaces that have a label. The policy on deleting pods does not see evictions.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-promises
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods/eviction]
        operations: [CREATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager'
  validations:
    - expression: >-
        'kubestow.io/profile' in dyn(namespaceObject).metadata.?labels.orValue({}) &&
        !(request.namespace in {{ list "kube-system" .Release.Namespace | uniq | join "', '" | printf "['%s']" }}) &&
        dyn(object).?deleteOptions.?preconditions.?uid.orValue('') != '' &&
        !dyn(object).?deleteOptions.?gracePeriodSeconds.hasValue()
      message: the manager may evict only pods of opted-in namespaces, by UID, and with their own grace period
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-promises
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  policyName: stow-manager-promises
  validationActions: [Deny]
