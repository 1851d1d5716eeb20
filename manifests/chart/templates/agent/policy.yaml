{{- $agent := list $ "agent" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "kubestow.clusterMetadata" $agent | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [nodedisks]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [coordination.k8s.io]
        apiVersions: ["*"]
        resources: [leases]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: is-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:stow-agent'
  variables:
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    - name: target
      expression: "request.operation == 'DELETE' ? oldObject.metadata.name : object.metadata.name"
  validations:
    - expression: variables.node != ''
      message: an agent's token must be bound to a pod on a node, and this one names no node
      reason: Forbidden
    - expression: variables.node == '' || request.resource.resource != 'leases' || variables.target == 'stow-agent-' + variables.node
      messageExpression: "'the agent of node ' + variables.node + ' may write only the Lease stow-agent-' + variables.node"
      reason: Forbidden
    - expression: variables.node == '' || request.resource.resource == 'leases' || variables.target == variables.node
      messageExpression: "'the agent of node ' + variables.node + ' may write only the NodeDisk of that name'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "kubestow.clusterMetadata" $agent | nindent 2 }}
spec:
  policyName: stow-agent
  validationActions: [Deny]
