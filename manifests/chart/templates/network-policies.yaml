{{- /* Only for the three components. A policy that selected movers would cut them off from, or open them past, a tenant's own. */}}
{{- $values := .Values.networkPolicy }}
{{- if $values.enabled }}
{{- range $component, $metrics := dict "agent" 8080 "manager" 8080 "scheduler" 10259 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kubestow.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "kubestow.selector" $component | nindent 6 }}
  policyTypes: [Ingress{{ if $values.apiServer }}, Egress{{ end }}]
  # Kubelet's probes need no rule: a pod's own node always reaches it.
  ingress:
    - ports: [{protocol: TCP, port: {{ $metrics }}}]
      {{- with $values.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if eq $component "manager" }}
    - ports: [{protocol: TCP, port: 9443}]
      {{- with $values.webhookFrom }}
      from: {{ toJson . }}
      {{- end }}
    # Some network plugins hold probes to the rules all the same. This port serves nothing else.
    - ports: [{protocol: TCP, port: 8081}]
    {{- end }}
  {{- with $values.apiServer }}
  egress:
    - to: {{ toJson . }}
    # Some clusters give pods the API server by name.
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    {{- if eq $component "manager" }}
    - ports: [{protocol: TCP, port: 9180}]
      to:
        - namespaceSelector: {}
          podSelector:
            matchExpressions: [{key: mover.kubestow.io/kind, operator: Exists}]
    {{- end }}
    {{- if and (eq $component "agent") $.Values.agent.kubeletSummary }}
    - ports: [{protocol: TCP, port: 10250}]
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
