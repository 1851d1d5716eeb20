# Some clusters admit pods of the system priority classes only where a quota covers them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: kubestow-critical-pods
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "kubestow.labels" . | nindent 4 }}
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical, system-node-critical]}
