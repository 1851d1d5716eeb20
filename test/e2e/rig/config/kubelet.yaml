apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration

# Authentication and authorization are by webhook, the default in this file.
tlsCertFile: {{.Dir}}/kubelet.crt
tlsPrivateKeyFile: {{.Dir}}/kubelet.key
authentication:
  x509: {clientCAFile: {{.Dir}}/ca.crt}
authorization:
  webhook: {cacheUnauthorizedTTL: 2s}

cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
enforceNodeAllocatable: []
oomScoreAdj: 0
volumePluginDir: /var/lib/kubelet/volume-plugins

# There is no DNS. This way a look-up fails at once.
resolvConf: ""
clusterDNS: [127.0.0.1]

# No image can be pulled again.
imageMinimumGCAge: 24h

# Quick to notice. The eviction thresholds are the stock ones.
{{- if not .StockTiming}}
nodeLeaseDurationSeconds: 16
nodeStatusUpdateFrequency: 5s
{{- else if .StatusFrequency}}
nodeStatusUpdateFrequency: {{.StatusFrequency}}
nodeStatusReportFrequency: 5m
{{- end}}
syncFrequency: 10s
volumeStatsAggPeriod: 5s
evictionPressureTransitionPeriod: 5s
featureGates: {KubeletCrashLoopBackOffMax: true} # Off by default in 1.34.
crashLoopBackOff: {maxContainerRestartPeriod: 10s}
