{{- $manager := list $ "manager" -}}
# RBAC cannot grant one annotation, or one list in the status of some nodes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-failover
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [storage.k8s.io]
        apiVersions: ["*"]
        resources: [volumeattachments]
        operations: [UPDATE, DELETE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [nodes/status, pods/status]
        operations: [UPDATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager'
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: isNode
      expression: request.resource.resource == 'nodes'
    - name: mark
      expression: "'failover.kubestow.io/release'"
    - name: before
      expression: variables.old.metadata.?annotations.orValue({})
    - name: after
      expression: variables.new.metadata.?annotations.orValue({})
    - name: keepsTheRest
      expression: >-
        variables.new.spec == variables.old.spec &&
        ['labels', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k])
  validations:
    - expression: >-
        request.operation != 'DELETE' || (variables.mark in variables.before && dyn(request.options).?preconditions.?uid.orValue('') != '')
      message: the manager may delete only an attachment that records a failover, and only by UID
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE' || variables.isNode || (
          variables.keepsTheRest &&
          variables.before.all(k, k == variables.mark || k in variables.after) &&
          variables.after.all(k, k == variables.mark || (k in variables.before && variables.before[k] == variables.after[k])))
      message: of an attachment, the manager may change only the annotation failover.kubestow.io/release
      reason: Forbidden
    - expression: >-
        !variables.isNode || (
          variables.keepsTheRest && variables.before == variables.after &&
          (variables.old.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'Unknown') ||
            variables.old.spec.?taints.orValue([]).exists(t, t.key == 'failover.kubestow.io/silent')) &&
          variables.old.status.all(k, k == 'volumesInUse' || k in variables.new.status) &&
          variables.new.status.all(k, k == 'volumesInUse' || (k in variables.old.status && variables.old.status[k] == variables.new.status[k])) &&
          variables.new.status.?volumesInUse.orValue([]).all(v, v in variables.old.status.?volumesInUse.orValue([])))
      message: of a Node's status, the manager may only remove entries from volumesInUse, while the node is unreachable or silent
      reason: Forbidden
    - expression: >-
        request.resource.resource != 'pods' || (
          variables.before == variables.after && variables.old.metadata.?labels[?'app.kubernetes.io/component'].orValue('') == 'manager' &&
          variables.old.status.all(k, k in variables.new.status) &&
          variables.new.status.all(k, k == 'conditions' || (k in variables.old.status && variables.old.status[k] == variables.new.status[k])) &&
          variables.new.status.conditions.all(c, c in variables.old.status.?conditions.orValue([]) || (c.type == 'Ready' && c.status == 'False')))
      message: of a pod's status, the manager may only say that another manager is not ready
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-failover
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  policyName: stow-manager-failover
  validationActions: [Deny]
---
# Fencing leaves a mover alone, and the controllers take it for their own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubestow-mover-label
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: mover.kubestow.io/kind, operator: Exists}
    resourceRules:
      # A status update can change labels too.
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods, pods/status]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: is-not-manager
      expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager'
  variables:
    - name: key
      expression: "'mover.kubestow.io/kind'"
  validations:
    - expression: >-
        !(variables.key in object.metadata.?labels.orValue({})) ||
        request.operation == 'UPDATE' && object.metadata.?labels[?variables.key] == oldObject.metadata.?labels[?variables.key]
      message: only KubeStow's own movers may have the label mover.kubestow.io/kind; remove it
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubestow-mover-label
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  policyName: kubestow-mover-label
  validationActions: [Deny]
