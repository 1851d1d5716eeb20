# A heartbeat must not queue behind workloads' requests, so it gets the priority of kubelet's.
# All are one flow, which cannot crowd kubelets out, and the manager's pulse shares its fate.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  {{- include "kubestow.clusterMetadata" (list $ "agent") | nindent 2 }}
spec:
  matchingPrecedence: 450
  priorityLevelConfiguration: {name: node-high}
  rules:
    - subjects:
        {{- range list "agent" "manager" }}
        - kind: ServiceAccount
          serviceAccount: {name: stow-{{ . }}, namespace: {{ quote $.Release.Namespace }}}
        {{- end }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [{{ quote .Release.Namespace }}]
          verbs: [create, patch]
