{{- $manager := list $ "manager" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kubestow.metadata" $manager | nindent 2 }}
spec:
  replicas: {{ int .Values.manager.replicas }}
  selector:
    matchLabels:
      {{- include "kubestow.selector" "manager" | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        {{- include "kubestow.componentLabels" $manager | nindent 8 }}
      {{- with .Values.manager.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "kubestow.replicatedPod" $manager | nindent 6 }}
      containers:
        - name: manager
          {{- include "kubestow.container" $manager | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --webhook-bind-address=:9443
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --leader-elect=true
            - --evict-overruns={{ dig "evictOverruns" true .Values.manager }}
            - --rotate-certificate={{ not .Values.certManager.enabled }}
            - --mover-image={{ include "kubestow.image" . }}
            - --mover-image-pull-policy={{ .Values.image.pullPolicy }}
            {{- with .Values.mover.pullSecrets }}
            - --mover-image-pull-secrets={{ join "," . }}
            {{- end }}
            - --pools={{ keys .Values.pools | sortAlpha | join "," }}
            {{- with include "kubestow.storageClasses" . | fromJsonArray }}
            - --pool-storage-classes={{ join "," . }}
            {{- end }}
            - --scheduler-names=kubestow{{ range .Values.scheduler.extraProfiles }},{{ .name }}{{ end }}
            {{- with .Values.failover }}
            - --failover-dry-run={{ .dryRun }}
            - --failover-max-lost-nodes={{ .maxLostNodes }}
            - --failover-settle-time={{ .settleTime }}
            - --failover-pods-per-minute={{ int .podsPerMinute }}
            - --failover-initial-backoff={{ .initialBackoff }}
            - --failover-max-backoff={{ .maxBackoff }}
            {{- end }}
            {{- range .Values.manager.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          # Keep answering until every API server has dropped this endpoint.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kubestow.metadata" $manager | nindent 2 }}
spec:
  selector:
    {{- include "kubestow.selector" "manager" | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
{{ include "kubestow.disruptionBudget" $manager }}
