apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kubestow.metadata" (list $ "agent") | nindent 2 }}
data:
  config.yaml: |
    apiVersion: config.kubestow.io/v1alpha1
    kind: AgentConfiguration
    pools:
      {{- range $name, $pool := .Values.pools }}
      - name: {{ quote $name }}
        path: {{ clean $pool.path | quote }}
        {{- range $key, $size := pick $pool "capacity" "minFree" "minFreeInodes" }}
        {{ $key }}: {{ kindIs "string" $size | ternary $size (int64 $size) | quote }}
        {{- end }}
        {{- with $pool.storageClasses }}
        storageClasses: {{ toJson . }}
        {{- end }}
      {{- end }}
