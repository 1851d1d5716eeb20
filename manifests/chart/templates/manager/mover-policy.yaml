{{- $manager := list $ "manager" -}}
# RBAC cannot grant some pods and not others, or one field of a pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stow-manager-movers
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: is-manager
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:stow-manager'
    # sidecar-policy.yaml has the dry runs that try a sidecar.
    - name: is-not-a-trial
      expression: request.operation != 'CREATE' || !request.dryRun
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: creates
      expression: request.operation == 'CREATE'
    - name: isMover
      expression: "'mover.kubestow.io/kind' in (variables.creates ? variables.new : variables.old).metadata.?labels.orValue({})"
    - name: holds
      expression: >-
        'kubestow.io/profile' in dyn(namespaceObject).metadata.?labels.orValue({}) &&
        variables.new.metadata.?annotations[?'kubestow.io/fencing'].orValue('') in ['Mixed', 'Unfenced']
    - name: containers
      expression: variables.new.spec.containers + variables.new.spec.?initContainers.orValue([])
  validations:
    - expression: "!variables.creates || variables.isMover"
      message: the manager may create a pod that is not a mover only in a dry run
      reason: Forbidden
    - expression: "!variables.creates || !(request.namespace in {{ list "kube-system" .Release.Namespace | uniq | join "', '" | printf "['%s']" }})"
      message: movers do not run in kube-system or in KubeStow's own namespace
      reason: Forbidden
    - expression: >-
        !variables.creates || variables.containers.all(c,
          c.image == {{ include "kubestow.image" . | toJson }} && c.?command.orValue([]) == ['stow-mover']
          {{- range .Values.mover.extraImages }} || c.image.startsWith({{ toJson . }}){{ end }})
      message: a mover pod may run only stow-mover from KubeStow's image; if a webhook adds a container or rewrites the image, list that image in the chart's mover.extraImages
      reason: Forbidden
    - expression: >-
        !variables.creates || (
          !variables.new.spec.?hostNetwork.orValue(false) && !variables.new.spec.?hostPID.orValue(false) && !variables.new.spec.?hostIPC.orValue(false) &&
          variables.containers.all(c, !c.?securityContext.?privileged.orValue(false)) &&
          variables.new.spec.?volumes.orValue([]).all(v, !has(v.hostPath) &&
            v.?projected.?sources.orValue([]).all(s, !has(s.serviceAccountToken) || s.serviceAccountToken.?audience.orValue('') != '')))
      message: a mover pod may have no access to its node, and no API token
      reason: Forbidden
    - expression: >-
        request.operation != 'DELETE' || variables.isMover || (
          'kubestow.io/profile' in dyn(namespaceObject).metadata.?labels.orValue({}) &&
          dyn(request.options).?preconditions.?uid.orValue('') != '' &&
          variables.old.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) &&
            !(o.apiVersion + '/' + o.kind in ['apps/v1/DaemonSet', 'v1/Node'])))
      message: the manager may delete only mover pods and, by UID, pods of opted-in namespaces that a controller can start elsewhere
      reason: Forbidden
    # The API server itself refuses a gate that is added, and a toleration that is removed.
    - expression: >-
        request.operation != 'UPDATE' || (
          variables.old.spec.all(k, k == 'schedulingGates' || k in variables.new.spec) &&
          variables.new.spec.all(k, k in ['schedulingGates', 'tolerations'] || (k in variables.old.spec && variables.old.spec[k] == variables.new.spec[k])) &&
          variables.old.spec.?schedulingGates.orValue([]).all(g, g.name.startsWith('kubestow.io/') || g in variables.new.spec.?schedulingGates.orValue([])) &&
          variables.new.spec.?tolerations.orValue([]).all(t, t in variables.old.spec.?tolerations.orValue([]) ||
            variables.holds && t.?key.orValue('') == 'node.kubernetes.io/unreachable' && !has(t.tolerationSeconds)) &&
          (variables.isMover ||
            ['labels', 'finalizers', 'ownerReferences'].all(k, variables.old.metadata[?k] == variables.new.metadata[?k]) &&
            [variables.old, variables.new].all(p, p.metadata.?annotations.orValue({}).all(k,
              variables.holds && k in ['kubestow.io/fencing', 'kubestow.io/applied'] ||
              variables.old.metadata.?annotations[?k] == variables.new.metadata.?annotations[?k]))))
      message: of a pod, the manager may only remove KubeStow's scheduling gates, and add the hold in a namespace that has opted in
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stow-manager-movers
  labels:
    {{- include "kubestow.componentLabels" $manager | nindent 4 }}
spec:
  policyName: stow-manager-movers
  validationActions: [Deny]
