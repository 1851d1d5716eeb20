{{- $scheduler := list $ "scheduler" -}}
# Whoever can run any pod in this namespace controls the cluster, and RBAC cannot grant some pods and not others.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-scheduler-placeholders
  labels:
    {{- include "kubestow.componentLabels" $scheduler | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: is-scheduler
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:stow-scheduler'
  variables:
    - name: spec
      expression: dyn(object).spec
  validations:
    - expression: >-
        variables.spec.schedulerName == 'kubestow-placeholder' &&
        dyn(object).metadata.?labels.orValue({}).all(k, k.startsWith('placeholder.kubestow.io/')) &&
        ['nodeName', 'volumes', 'initContainers', 'resourceClaims', 'hostNetwork', 'hostPID', 'hostIPC'].all(k, !(k in variables.spec)) &&
        variables.spec.containers.all(c,
          c.image == {{ include "kubestow.image" . | toJson }} && c.?command.orValue([]) == ['stow-mover'] &&
          !c.?securityContext.?privileged.orValue(false) &&
          ['args', 'env', 'envFrom', 'lifecycle', 'livenessProbe', 'readinessProbe', 'startupProbe'].all(k, !(k in c)))
      message: the scheduler may create only placeholders, which run nothing and have no volume
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-scheduler-placeholders
  labels:
    {{- include "kubestow.componentLabels" $scheduler | nindent 4 }}
spec:
  policyName: stow-scheduler-placeholders
  validationActions: [Deny]
