{{- $manager := list $ "manager" -}}
# RBAC cannot grant one annotation, or a dry run.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-sidecars
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: ["*"]
        resources: [deployments, statefulsets, daemonsets]
        operations: [UPDATE]
      - apiGroups: [kubestow.io]
        apiVersions: ["*"]
        resources: [ondemandsidecars]
        operations: [UPDATE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager'
    # mover-policy.yaml has the pods that are really created.
    - name: is-not-a-real-pod
      expression: request.resource.resource != 'pods' || request.dryRun
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    # Each is a map before and after, and the one key in which they may differ. The API server itself changes the first.
    - name: workloadMaps
      expression: >-
        [[variables.old.metadata.?annotations.orValue({}), variables.new.metadata.?annotations.orValue({}), dyn('deprecated.daemonset.template.generation')],
         [variables.old.spec, variables.new.spec, dyn('template')],
         [variables.old.spec.template, variables.new.spec.template, dyn('metadata')],
         [variables.old.spec.template.metadata, variables.new.spec.template.metadata, dyn('annotations')],
         [variables.old.spec.template.metadata.?annotations.orValue({}), variables.new.spec.template.metadata.?annotations.orValue({}), dyn('sidecars.kubestow.io/rollout')]]
  validations:
    - expression: request.resource.resource != 'ondemandsidecars' || variables.new.spec == variables.old.spec
      message: the manager may not change the spec of an OnDemandSidecar
      reason: Forbidden
    - expression: >-
        request.resource.resource == 'ondemandsidecars' || (
          !(request.namespace in {{ list "kube-system" .Release.Namespace | uniq | toJson }}) &&
          has(namespaceObject.metadata.labels) && 'kubestow.io/sidecars' in namespaceObject.metadata.labels &&
          namespaceObject.metadata.labels['kubestow.io/sidecars'] == 'enabled')
      message: the manager may touch workloads only in a namespace labelled kubestow.io/sidecars=enabled
      reason: Forbidden
    - expression: >-
        request.resource.group != 'apps' || (
          variables.workloadMaps.all(m,
            m[0].all(k, k == m[2] || k in m[1]) && m[1].all(k, k == m[2] || (k in m[0] && m[0][k] == m[1][k]))) &&
          ['labels', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]))
      message: of a workload, the manager may change only the pod template's annotation sidecars.kubestow.io/rollout
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-sidecars
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  policyName: stow-manager-sidecars
  validationActions: [Deny]
