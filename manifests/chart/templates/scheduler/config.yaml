{{- $values := .Values.scheduler }}
{{- /* The scheduler would refuse to start. */}}
{{- $names := list }}
{{- range $values.extraProfiles }}
{{- if has .name $names }}
{{- fail (printf "scheduler.extraProfiles: two profiles have the name %q" .name) }}
{{- end }}
{{- $names = append $names .name }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kubestow.metadata" (list $ "scheduler") | nindent 2 }}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceName: kubestow-scheduler
      resourceNamespace: {{ quote .Release.Namespace }}
    clientConnection:
      qps: {{ int $values.clientConnection.qps }}
      burst: {{ int $values.clientConnection.burst }}
    profiles:
      {{- range $profile := prepend ($values.extraProfiles | default list) (dict "name" "kubestow") }}
      {{- $staleAfter := dig "diskHeadroom" "staleAfter" $values.diskHeadroom.staleAfter $profile }}
      {{- $spreadByOwner := dig "replicaSpread" "spreadByOwner" $values.replicaSpread.spreadByOwner $profile }}
      {{- if lt (toDate "2006 MST" "1970 UTC" | dateModify $staleAfter | unixEpoch | int) 90 }}
      {{- fail (printf "diskHeadroom.staleAfter: %s must be at least 90s, as an idle agent reports once a minute" $staleAfter) }}
      {{- end }}
      - schedulerName: {{ quote $profile.name }}
        plugins:
          multiPoint:
            enabled:
              - {name: ReplicaSpread, weight: 3}
              - {name: DiskHeadroom, weight: 2}
          postFilter:
            enabled:
              - {name: ReplicaSpread}
              - {name: DiskHeadroom}
        pluginConfig:
          - name: DiskHeadroom
            args:
              onUnknown: {{ dig "diskHeadroom" "onUnknown" $values.diskHeadroom.onUnknown $profile }}
              staleAfter: {{ $staleAfter }}
              surveyNamespace: {{ quote $.Release.Namespace }}
              pools:
                {{- range $name, $pool := $.Values.pools }}
                - name: {{ quote $name }}
                  {{- with $pool.storageClasses }}
                  storageClasses: {{ toJson . }}
                  {{- end }}
                {{- end }}
          - name: ReplicaSpread
            args:
              spreadByOwner: {{ $spreadByOwner }}
          {{- $configured := list }}
          {{- range $profile.pluginConfig }}
          {{- $configured = append $configured .name }}
          - {{ toJson . }}
          {{- end }}
          {{- if and $spreadByOwner (not (has "PodTopologySpread" $configured)) }}
          # The stock default constraints count every pod in each cycle. ReplicaSpread spreads by owner instead.
          - name: PodTopologySpread
            args: {defaultingType: List}
          {{- end }}
      {{- end }}
