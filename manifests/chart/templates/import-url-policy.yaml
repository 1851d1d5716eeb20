{{- /* The schema of source.url has the same pattern. */}}
{{- $secret := `(?i)^[[:space:]]*https?://([^/?#]*@|[^/?#[]*:[0-9]*[^0-9/?#][^@]*@|[^?#]*[?]([^#]*&)?((x-amz-|x-goog-)?signature|(access_|private_)?token|password|sig=[^#]*&sv|sv=[^#]*&sig)=)` -}}
# Whoever may view a pod or a workload can read its annotations. What was stored
# with a secret in its URL can still be edited, and its controller still makes pods.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-import-url
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions: [{key: kubestow.io/profile, operator: Exists}]
    resourceRules:
      # The webhook refuses a change to a pod's import.
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
      - apiGroups: [apps, batch]
        apiVersions: ["*"]
        resources: [deployments, replicasets, statefulsets, daemonsets, jobs, cronjobs]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: has-no-controller
      expression: "!object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))"
  variables:
    - name: hasSecret
      expression: >-
        [object, oldObject].map(o, o != null &&
          (request.kind.kind == 'Pod' ? dyn(o) : request.kind.kind == 'CronJob' ? dyn(o).spec.jobTemplate.spec.template : dyn(o).spec.template)
            .?metadata.?annotations[?'kubestow.io/import-from'].orValue('').matches('{{ $secret }}'))
  validations:
    - expression: "!variables.hasSecret[0] || variables.hasSecret[1]"
      message: >-
        the annotation kubestow.io/import-from has a user, password, token or signature, which the role view can read;
        give the URL without it, put the whole link in a Secret under the key url, and name that Secret in kubestow.io/import-secret
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-import-url
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  policyName: kubestow-import-url
  validationActions: [Deny]
