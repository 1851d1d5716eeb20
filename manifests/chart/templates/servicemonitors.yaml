{{- if .Values.serviceMonitor.enabled }}
{{- range $component, $port := dict "agent" 8080 "manager" 8080 "scheduler" 10259 }}
---
apiVersion: v1
kind: Service
metadata:
  name: stow-{{ $component }}-metrics
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" (list $ $component) | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "kubestow.selector" $component | nindent 4 }}
  ports:
    - {name: metrics, port: {{ $port }}, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: stow-{{ $component }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "kubestow.componentLabels" (list $ $component) | fromYaml | merge (dict) ($.Values.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "kubestow.selector" $component | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $.Values.serviceMonitor.interval }}
      {{- if eq $component "scheduler" }}
      # Like the stock scheduler, it signs its own certificate and asks for a token that may get /metrics.
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig: {insecureSkipVerify: true}
      {{- else }}
      honorLabels: true
      {{- end }}
{{- end }}
{{- end }}
