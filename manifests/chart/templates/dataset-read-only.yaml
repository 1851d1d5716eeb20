{{- /* Served from 1.36. Rendered with no cluster, as install.yaml is, the chart fits every version. */}}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- $ownsClaim := include "kubestow.dataset.ownsClaim" . }}
{{- $writable := include "kubestow.dataset.writable" . -}}
# Spares users the refusal by the validating policy of this name.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: kubestow-dataset-readers
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: kubestow.io/v1alpha1, kind: Dataset}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: owns-claim
      expression: {{ quote $ownsClaim }}
    - name: mounts-it-writable
      expression: {{ printf "object.spec.?volumes.orValue([]).exists(v, %s)" $writable | quote }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.volumes.transformList(i, v, {{ $writable }},
            JSONPatch{op: 'add', path: '/spec/volumes/' + string(i) + '/persistentVolumeClaim/readOnly', value: true})
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: kubestow-dataset-readers
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  policyName: kubestow-dataset-readers
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
{{- end }}
