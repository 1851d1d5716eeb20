{{- $scheduler := list $ "scheduler" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kubestow.metadata" $scheduler | nindent 2 }}
spec:
  replicas: {{ int .Values.scheduler.replicas }}
  selector:
    matchLabels:
      {{- include "kubestow.selector" "scheduler" | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        {{- include "kubestow.componentLabels" $scheduler | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/scheduler/config.yaml") . | sha256sum | quote }}
        {{- with .Values.scheduler.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "kubestow.replicatedPod" $scheduler | nindent 6 }}
      containers:
        - name: scheduler
          {{- include "kubestow.container" $scheduler | nindent 10 }}
          args:
            - --config=/etc/kubestow/config.yaml
            - --secure-port=10259
            {{- if .Values.scheduler.requestNodes }}
            - {{ print "--placeholder-image=" (include "kubestow.image" .) | quote }}
            {{- end }}
            {{- range .Values.scheduler.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 10259}
          startupProbe:
            httpGet: {path: /livez, port: metrics, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /livez, port: metrics, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/kubestow, readOnly: true}
      volumes:
        - name: config
          configMap: {name: stow-scheduler}
---
{{ include "kubestow.disruptionBudget" $scheduler }}
