{{- $manager := list $ "manager" -}}
# To fill a claim that names an Import, the manager makes a temporary claim and an
# Import of the same name, and then hands that claim's volume over.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-imports
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [persistentvolumes]
        operations: [UPDATE]
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [imports]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager'
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
  validations:
    - expression: >-
        request.resource.resource != 'imports' ||
        (request.operation == 'DELETE' ? variables.old : variables.new).metadata.name.startsWith('kubestow-fill-') ||
        (request.operation == 'UPDATE' && variables.new.spec == variables.old.spec)
      message: the manager may create, change and delete only the Imports of temporary claims
      reason: Forbidden
    - expression: >-
        request.resource.resource != 'persistentvolumes' || (
          variables.old.spec.?claimRef.?name.orValue('') == 'kubestow-fill-' + variables.new.spec.?claimRef.?uid.orValue('none') &&
          variables.new.spec.claimRef.namespace == variables.old.spec.claimRef.namespace &&
          ['persistentVolumeReclaimPolicy', 'storageClassName', 'mountOptions', 'accessModes', 'capacity', 'nodeAffinity'].all(k,
            variables.old.spec[?k] == variables.new.spec[?k]) &&
          ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k])) || (
          variables.old.spec.?claimRef.?name.orValue('').startsWith('kubestow-temporary-') &&
          ['claimRef', 'storageClassName', 'mountOptions', 'accessModes', 'capacity', 'nodeAffinity'].all(k, variables.old.spec[?k] == variables.new.spec[?k]) &&
          ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]))
      message: of a volume, the manager may change only the claim, from a temporary one to the one that it was filled for, or the reclaim policy of a Sync's temporary one
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-imports
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  policyName: stow-manager-imports
  validationActions: [Deny]
