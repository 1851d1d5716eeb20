# For a Prometheus that runs in the cluster without the operator. It gives the
# same labels as the chart's ServiceMonitors: see docs/operations/monitoring.md.
rule_files:
  - ../chart/files/alerts.yaml

scrape_configs:
  - job_name: stow-manager-metrics
    # A series' namespace is that of its object, not of the pod that serves it.
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [kubestow-system]}
        selectors: [{role: pod, label: "app.kubernetes.io/name=kubestow,app.kubernetes.io/component=manager"}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics}

  - job_name: stow-agent-metrics
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [kubestow-system]}
        selectors: [{role: pod, label: "app.kubernetes.io/name=kubestow,app.kubernetes.io/component=agent"}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics}
      - {source_labels: [__meta_kubernetes_pod_node_name], target_label: node}

  - job_name: stow-scheduler-metrics
    # Like the stock scheduler, it signs its own certificate and asks for a token that may get /metrics.
    scheme: https
    tls_config: {insecure_skip_verify: true}
    authorization: {credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token}
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [kubestow-system]}
        selectors: [{role: pod, label: "app.kubernetes.io/name=kubestow,app.kubernetes.io/component=scheduler"}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics}
