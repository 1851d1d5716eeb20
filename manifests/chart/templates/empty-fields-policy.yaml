# A template's unset variable leaves "checksum:", which is null. The schema would
# take that for absent, so it keeps the null in these fields, for this policy to see.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-empty-fields
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [imports, datasets, profiles]
        operations: [CREATE, UPDATE]
  validations:
    {{- range $parent, $field := dict "source" "checksum" "importer" "allowedSources" }}
    # A client-side apply drops the null, but not from its annotation.
    - expression: >-
        [object, oldObject].map(o, o != null && (dyn(dyn(o).?spec.?{{ $parent }}.?{{ $field }}.orValue('')) == null ||
          dyn(o).metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('').contains('"{{ $field }}":null'))) != [true, false]
      message: "spec.{{ $parent }}.{{ $field }} is empty: give it a value, or leave the field out"
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-empty-fields
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  policyName: kubestow-empty-fields
  validationActions: [Deny]
