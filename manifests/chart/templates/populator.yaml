# Only a CSI driver leaves a claim unbound for its populator. Any other provisioner would
# give the application an empty volume at once. The in-tree names below lead to CSI drivers.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-populated-claims
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  # It sees every new claim of the cluster. The manager reports one that gets past it.
  failurePolicy: Ignore
  paramKind: {apiVersion: storage.k8s.io/v1, kind: StorageClass}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [persistentvolumeclaims]
        operations: [CREATE]
  matchConditions:
    - name: names-an-import
      expression: >-
        object.spec.?dataSourceRef.?apiGroup.orValue('') == 'kubestow.io' && object.spec.?volumeName.orValue('') == ''
  validations:
    - expression: object.spec.dataSourceRef.kind == 'Import'
      message: of KubeStow's kinds, only an Import can be a claim's data source
    - expression: >-
        object.spec.?storageClassName.orValue('') != params.metadata.name || !params.provisioner.contains('/') ||
        params.provisioner.matches('^kubernetes[.]io/(aws-ebs|azure-disk|azure-file|cinder|gce-pd|portworx-volume|vsphere-volume)$')
      messageExpression: >-
        'the storage class ' + params.metadata.name + ' has the provisioner ' + params.provisioner +
        ', which is no CSI driver and would bind this claim empty; leave out dataSourceRef, and name the claim in the target.claimName of its Import'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-populated-claims
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  policyName: kubestow-populated-claims
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
{{- if .Capabilities.APIVersions.Has "populator.storage.k8s.io/v1beta1/VolumePopulator" }}
---
# Without this, the volume-data-source-validator warns on each such claim.
apiVersion: populator.storage.k8s.io/v1beta1
kind: VolumePopulator
metadata:
  name: kubestow-import
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
sourceKind: {group: kubestow.io, kind: Import}
{{- end }}
