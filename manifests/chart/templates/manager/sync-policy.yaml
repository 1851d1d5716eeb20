{{- $manager := list $ "manager" -}}
# RBAC cannot grant only the Secrets, Services and snapshots that belong to a Sync.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-syncs
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets, services]
        operations: [CREATE, UPDATE]
      - apiGroups: [snapshot.storage.k8s.io]
        apiVersions: ["*"]
        resources: [volumesnapshots]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [snapshot.storage.k8s.io]
        apiVersions: ["*"]
        resources: [volumesnapshotcontents]
        operations: [UPDATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager'
    - name: is-not-its-own-secret
      expression: >-
        !(request.resource.resource == 'secrets' && request.namespace == '{{ .Release.Namespace }}' &&
          request.?name.orValue('') in ['stow-manager-tls', 'stow-manager-identity'])
    # dataset-key-policy.yaml judges these.
    - name: is-not-a-datasets-key
      expression: "!(request.resource.resource == 'secrets' && request.?name.orValue('').startsWith('kubestow-peer-'))"
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: resource
      expression: request.resource.resource
    - name: owners
      expression: variables.new.metadata.?ownerReferences.orValue([]).filter(o, o.kind == 'Sync' && o.apiVersion.startsWith('kubestow.io/'))
  validations:
    - expression: >-
        variables.resource.startsWith('volumesnapshot') || (
          size(variables.owners) == 1 && variables.new.metadata.?name.orValue('').startsWith('sync-' + variables.owners[0].name) &&
          (request.operation == 'CREATE' || variables.old.metadata.?ownerReferences.orValue([]).exists(o, o.uid == variables.owners[0].uid && o.kind == 'Sync')))
      message: the manager may write only the Secrets and Services that a Sync owns
      reason: Forbidden
    - expression: variables.resource != 'secrets' || variables.new.type == 'kubernetes.io/tls'
      message: a Sync's Secret may hold only a certificate
      reason: Forbidden
    - expression: >-
        variables.resource != 'services' || (
          variables.new.spec.type != 'ExternalName' && size(variables.new.spec.?externalIPs.orValue([])) == 0 &&
          'mover.kubestow.io/sync' in variables.new.spec.?selector.orValue({}))
      message: a Sync's Service may lead only to its receiver
      reason: Forbidden
    - expression: >-
        variables.resource != 'volumesnapshots' ||
        'mover.kubestow.io/sync' in (request.operation == 'CREATE' ? variables.new : variables.old).metadata.?labels.orValue({})
      message: the manager may write only the snapshots of Syncs
      reason: Forbidden
    - expression: >-
        variables.resource != 'volumesnapshotcontents' || (
          variables.old.spec.volumeSnapshotRef.name.startsWith('kubestow-temporary-') && has(variables.old.spec.source.volumeHandle) &&
          size(variables.new.spec) == size(variables.old.spec) &&
          variables.new.spec.all(k, k == 'deletionPolicy' || (k in variables.old.spec && variables.old.spec[k] == variables.new.spec[k])) &&
          ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]))
      message: of a VolumeSnapshotContent, the manager may change only the deletionPolicy of a Sync's temporary snapshot
      reason: Forbidden
    # It could otherwise bind a temporary name to a snapshot that someone keeps, and then have that deleted.
    - expression: variables.resource != 'volumesnapshots' || request.operation != 'CREATE' || has(variables.new.spec.source.persistentVolumeClaimName)
      message: the manager may create a snapshot only of a claim
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-syncs
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  policyName: stow-manager-syncs
  validationActions: [Deny]
