# Rendered from manifests/chart by `make generate`. Do not edit. It adds to install.yaml from Kubernetes 1.36.
---
# Source: kubestow/templates/dataset-read-only.yaml
# Spares users the refusal by the validating policy of this name.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: kubestow-dataset-readers
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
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
      expression: "!params.?status.?conditions.orValue([]).exists(c, c.reason == 'ClaimExists')"
    - name: mounts-it-writable
      expression: "object.spec.?volumes.orValue([]).exists(v, has(v.persistentVolumeClaim) && v.persistentVolumeClaim.claimName == params.metadata.name && !v.persistentVolumeClaim.?readOnly.orValue(false))"
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.volumes.transformList(i, v, has(v.persistentVolumeClaim) && v.persistentVolumeClaim.claimName == params.metadata.name && !v.persistentVolumeClaim.?readOnly.orValue(false),
            JSONPatch{op: 'add', path: '/spec/volumes/' + string(i) + '/persistentVolumeClaim/readOnly', value: true})


---
# Source: kubestow/templates/dataset-read-only.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: kubestow-dataset-readers
  labels:
    app.kubernetes.io/name: kubestow
    app.kubernetes.io/instance: "kubestow"
    app.kubernetes.io/version: "v0.1.0"
spec:
  policyName: kubestow-dataset-readers
  paramRef: {selector: {}, parameterNotFoundAction: Allow}


