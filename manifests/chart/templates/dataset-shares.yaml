# The policy kubestow-dataset-readers keeps a claim read-only for as long as its Dataset
# exists and does not disown it. Where the copies are another namespace's, a tenant must
# not be able to end that. Whoever may delete volumes is no tenant.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-dataset-shares
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [datasets, datasets/status]
        operations: [UPDATE]
  matchConditions:
    - name: reads-another-dataset
      expression: has(oldObject.spec.source.dataset)
  variables:
    - name: trusted
      expression: authorizer.group('').resource('persistentvolumes').check('delete').allowed()
  validations:
    - expression: >-
        !('dataset.kubestow.io/copies' in oldObject.metadata.?finalizers.orValue([])) ||
        'dataset.kubestow.io/copies' in object.metadata.?finalizers.orValue([]) || variables.trusted
      message: a Dataset with source.dataset keeps its finalizer until no pod uses its claim; to change it, use kubectl apply and not replace
      reason: Forbidden
    - expression: request.?subResource.orValue('') != 'status' || variables.trusted
      message: only KubeStow writes the status of a Dataset with source.dataset
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-dataset-shares
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  policyName: kubestow-dataset-shares
  validationActions: [Deny]
