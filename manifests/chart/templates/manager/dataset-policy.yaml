{{- $manager := list $ "manager" }}
{{- $user := printf "system:serviceaccount:%s:stow-manager" .Release.Namespace }}
{{- $root := "" }}
{{- with .Values.pools.data }}
{{- $root = print .path "/kubestow-datasets/v1" | clean }}
{{- end -}}
# RBAC cannot grant some labels of a Node, or some volumes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-datasets
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [nodes]
        operations: [UPDATE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [persistentvolumes, persistentvolumeclaims]
        operations: [CREATE, DELETE]
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [datasets]
        operations: [UPDATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == '{{ $user }}'
  variables:
    - name: kind
      expression: request.resource.resource
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: target
      expression: "request.operation == 'DELETE' ? variables.old : variables.new"
    - name: uid
      expression: variables.target.metadata.?labels[?'dataset.kubestow.io/uid'].orValue('')
    # A shared volume is named for the Dataset that has the copies, and then for the one that reads them.
    - name: shared
      expression: >-
        variables.target.metadata.name.matches('^kubestow-dataset-[-0-9a-f]{73}$') && variables.target.metadata.name.endsWith('-' + variables.uid)
    - name: owner
      expression: "variables.shared ? variables.target.metadata.name.substring(17, 53) : variables.uid"
    - name: reads
      expression: variables.shared || variables.target.metadata.name == 'kubestow-dataset-' + variables.uid
    - name: serves
      expression: variables.target.metadata.name == 'kubestow-peer-' + variables.uid
    # These keep a Dataset's last copy from autoscalers. Another annotation records which of them are the manager's own.
    - name: marks
      expression: >-
        ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt'].filter(k,
          [variables.old, variables.new].all(node, !(k in node.metadata.?annotations.orValue({})) ||
            node.metadata.annotations[k] == 'true' && node.metadata.annotations[?'dataset.kubestow.io/scale-down'].orValue('').contains(k)))
  validations:
    - expression: variables.kind != 'datasets' || variables.new.spec == variables.old.spec
      message: the manager may not change the spec of a Dataset
      reason: Forbidden
    - expression: >-
        variables.kind != 'nodes' || (
          variables.old.spec.all(k, k == 'taints' || k in variables.new.spec) &&
          variables.new.spec.all(k, k == 'taints' || (k in variables.old.spec && variables.old.spec[k] == variables.new.spec[k])) &&
          variables.new.spec.?taints.orValue([]).filter(t, t.key != 'failover.kubestow.io/silent' || t.effect != 'NoSchedule') ==
            variables.old.spec.?taints.orValue([]).filter(t, t.key != 'failover.kubestow.io/silent') &&
          ['finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]) &&
          ['labels', 'annotations'].all(part,
            [[variables.old.metadata[?part].orValue({}), variables.new.metadata[?part].orValue({})],
             [variables.new.metadata[?part].orValue({}), variables.old.metadata[?part].orValue({})]].all(m,
              m[0].all(k, (k in m[1] && m[0][k] == m[1][k]) || k.startsWith('dataset.kubestow.io/') || (part == 'annotations' && k in variables.marks)))))
      message: of a Node, the manager may change only the labels and annotations under dataset.kubestow.io/, its own marks for autoscalers, and the taint failover.kubestow.io/silent:NoSchedule
      reason: Forbidden
    # A tenant can take the label off a claim, but that must not keep its access from ending.
    - expression: >-
        variables.kind != 'persistentvolumeclaims' || (variables.uid != '' && variables.target.spec.?storageClassName.orValue('none') == '') ||
        (request.operation == 'DELETE' && variables.old.spec.?volumeName.orValue('').startsWith('kubestow-dataset-')) ||
        (variables.target.metadata.name.matches('^kubestow-(fill|temporary)-') && (request.operation == 'DELETE' || !has(variables.new.spec.volumeName))) ||
        (variables.target.metadata.name.endsWith('-sync-state') && request.operation == 'CREATE' && !has(variables.new.spec.volumeName))
      message: the manager may create and delete only the claims of Datasets, and the temporary ones of Imports and Syncs
      reason: Forbidden
    - expression: >-
        variables.kind != 'persistentvolumes' || (
          variables.uid.matches('^[-0-9a-f]{36}$') && (variables.reads || variables.serves || variables.target.metadata.name == 'kubestow-staging-' + variables.uid))
      message: the manager may create and delete only the volumes of Datasets
      reason: Forbidden
    - expression: >-
        variables.kind != 'persistentvolumes' || request.operation == 'DELETE' || (
          {{ ne $root "" }} &&
          variables.new.spec.?local.?path.orValue('') == {{ toJson $root }} + '/' + variables.owner + (variables.reads ? '/data' : variables.serves ? '' : '/staging') &&
          variables.new.spec.?mountOptions.orValue([]) == (variables.reads || variables.serves ? ['ro'] : []) &&
          variables.new.spec.?claimRef.?uid.orValue('') != '' &&
          variables.new.spec.persistentVolumeReclaimPolicy == 'Retain')
      message: a Dataset's volume must be its own directory in the pool data, for one claim only, and read-only once published
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-datasets
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  policyName: stow-manager-datasets
  validationActions: [Deny]
