{{- $agent := list $ "agent" }}
{{- /* Every agent would refuse to start with two pools at one path. */}}
{{- $poolAt := dict }}
{{- range $name, $pool := .Values.pools }}
{{- with get $poolAt (clean $pool.path) }}
{{- fail (printf "pools.%s.path: %q is already the path of pool %q; give each pool a directory of its own" $name $pool.path .) }}
{{- end }}
{{- $_ := set $poolAt (clean $pool.path) $name }}
{{- end }}
{{- $container := include "kubestow.container" $agent | fromYaml }}
{{- if .Values.pools.data }}
{{- /* To publish and delete what movers of any user wrote. These cover reading too. */}}
{{- $_ := set $container.securityContext.capabilities "add" (list "DAC_OVERRIDE" "FOWNER") }}
{{- end }}
{{- $paths := keys $poolAt | sortAlpha -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "kubestow.metadata" $agent | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "kubestow.selector" "agent" | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "kubestow.componentLabels" $agent | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/agent/config.yaml") . | sha256sum | quote }}
        {{- with .Values.agent.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "kubestow.pod" $agent | nindent 6 }}
      # Only root keeps an added capability.
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          {{- toYaml $container | nindent 10 }}
          args:
            - --config=/etc/kubestow/config.yaml
            - --host-root=/host
            - --metrics-bind-address=:8080
            - --kubelet-summary={{ .Values.agent.kubeletSummary }}
            - --kubelet-insecure-tls={{ .Values.agent.kubeletInsecureTLS }}
            {{- with .Values.agent.datasetCheck }}
            - --dataset-check-interval={{ .interval }}
            - --dataset-check-rate={{ kindIs "string" .rate | ternary .rate (int64 .rate) }}
            {{- end }}
            {{- range .Values.agent.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_UID
              valueFrom:
                fieldRef: {fieldPath: metadata.uid}
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/kubestow, readOnly: true}
            {{- range $i, $path := $paths }}
            - name: pool-{{ $i }}
              readOnly: {{ ne (get $poolAt $path) "data" }}
              {{- if eq (get $poolAt $path) "node" }}
              mountPath: {{ print "/host" $path "/pods" | clean | quote }}
              {{- /* With no propagation, volumes that are mounted later never show. Enabled would keep the agent off older runtimes. */}}
              recursiveReadOnly: IfPossible
              {{- else }}
              mountPath: {{ print "/host" $path | clean | quote }}
              mountPropagation: HostToContainer
              {{- end }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: stow-agent}
        {{- range $i, $path := $paths }}
        - name: pool-{{ $i }}
          hostPath:
            {{- if eq (get $poolAt $path) "node" }}
            {{- /* Not the whole root: a private copy of a driver's staging mount would keep its device busy. Kubelet removes the mount points here, which ends every copy. */}}
            path: {{ print $path "/pods" | clean | quote }}
            # A wrong path for kubelet's root must fail, not measure some other disk.
            type: Directory
            {{- else }}
            path: {{ quote $path }}
            type: DirectoryOrCreate
            {{- end }}
        {{- end }}
