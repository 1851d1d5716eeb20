{{- $user := printf "system:serviceaccount:%s:stow-manager" .Release.Namespace }}
{{- $ownsClaim := include "kubestow.dataset.ownsClaim" . }}
{{- $writable := include "kubestow.dataset.writable" . -}}
# Whoever can write a staging claim or a peer claim decides what a Dataset's consumers read.
# This holds in every namespace, and with the manager down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-dataset-staging
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods, pods/ephemeralcontainers]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: has-staging-claim
      expression: >-
        object.spec.?volumes.orValue([]).exists(v, has(v.persistentVolumeClaim) &&
          v.persistentVolumeClaim.claimName.matches('^kubestow-(staging-|peer-[-0-9a-f]{36}$)'))
  validations:
    # A pod may read another Dataset's peer claim, to serve the files that two versions have in common.
    - expression: >-
        request.operation != 'CREATE' || (request.userInfo.username == '{{ $user }}' &&
          object.spec.volumes.all(v, !has(v.persistentVolumeClaim) || object.metadata.?ownerReferences.orValue([]).exists(o,
            o.kind == 'Dataset' && (v.persistentVolumeClaim.claimName == 'kubestow-staging-' + o.uid ||
              (v.persistentVolumeClaim.claimName.startsWith('kubestow-peer-') && v.persistentVolumeClaim.?readOnly.orValue(false))))))
      message: only a Dataset's own copy pods may mount its staging and peer claims; to read a Dataset, mount the claim that has its name
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE' || (
          object.spec.containers.map(c, c.image) == oldObject.spec.containers.map(c, c.image) &&
          object.spec.?initContainers.orValue([]).map(c, c.image) == oldObject.spec.?initContainers.orValue([]).map(c, c.image) &&
          size(object.spec.?ephemeralContainers.orValue([])) == 0 &&
          object.metadata.?labels[?'dataset.kubestow.io/uid'] == oldObject.metadata.?labels[?'dataset.kubestow.io/uid'])
      message: a Dataset's copy pod keeps its images, its containers and its label dataset.kubestow.io/uid
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-dataset-staging
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  policyName: kubestow-dataset-staging
  validationActions: [Deny]
---
# A Dataset's volume is mounted ro on the node, but runc 1.2 and later lift that
# for a container whose own mount is not read-only.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-dataset-readers
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  # With Fail, no pod in the cluster could start while the kind Dataset is unknown.
  failurePolicy: Ignore
  paramKind: {apiVersion: kubestow.io/v1alpha1, kind: Dataset}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods/ephemeralcontainers]
        operations: [UPDATE]
  matchConditions:
    - name: owns-claim
      expression: {{ quote $ownsClaim }}
  validations:
    - expression: {{ printf "request.operation != 'CREATE' || !object.spec.?volumes.orValue([]).exists(v, %s)" $writable | quote }}
      messageExpression: "'claim ' + params.metadata.name + ' is a Dataset, which cannot be written: set readOnly: true beside its claimName'"
      reason: Forbidden
    # A pod that is older than its Dataset may have only its mounts read-only.
    - expression: >-
        !object.spec.?ephemeralContainers.orValue([]).exists(c, c.?volumeMounts.orValue([]).exists(m, !m.?readOnly.orValue(false) &&
          object.spec.?volumes.orValue([]).exists(v, v.name == m.name && {{ $writable }})))
      messageExpression: "'claim ' + params.metadata.name + ' is a Dataset, which cannot be written: set readOnly: true in the volumeMounts of the ephemeral container'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-dataset-readers
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  policyName: kubestow-dataset-readers
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
