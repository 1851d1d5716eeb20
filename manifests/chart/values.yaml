# One image holds every binary. The default names the one that you build yourself.
image:
  repository: localhost/kubestow
  # Empty means the chart's appVersion.
  tag: ""
  # Optional, as sha256:HEX. It decides what is pulled, whatever the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# Pools are the paths on each node that pods may promise to write to. Each has:
#   path            where it is on the node; created if it is missing
#   capacity        optional: the most it may contain, such as 500Gi
#   minFree         optional: the margin, such as 10Gi, or 5% of the cap or else the filesystem
#   minFreeInodes   optional: the margin of inodes, such as 10%
#   storageClasses  optional: the classes whose volumes are provisioned from it
# Set a pool to null to remove it. The pool "node" is kubelet's root and must stay.
pools:
  node:
    path: /var/lib/kubelet
  data:
    path: /var/lib/kubestow/data

scheduler:
  replicas: 2
  clientConnection:
    qps: 500
    burst: 1000
  diskHeadroom:
    # Reject or Allow a pod with a disk need on a node whose report is missing or stale.
    onUnknown: Reject
    staleAfter: 3m
  replicaSpread:
    # Spread pods that have no replica group by their owner. With false, the stock
    # default constraints do that, which makes every pod slower to place.
    spreadByOwner: true
  # Ask the Cluster Autoscaler and Karpenter for a node when a pod lacks only disk or a slot in its group.
  requestNodes: true
  # Further scheduler names beside "kubestow". Each inherits the two blocks above.
  #   - name: kubestow-packed
  #     diskHeadroom: {onUnknown: Allow}
  #     pluginConfig:
  #       - name: NodeResourcesFit
  #         args: {scoringStrategy: {type: MostAllocated}}
  extraProfiles: []
  extraArgs: []
  priorityClassName: system-cluster-critical
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

manager:
  replicas: 2
  # Evict a pod that writes past its kubestow.io/disk on a disk with no headroom. With false it is only warned.
  evictOverruns: true
  extraArgs: []
  priorityClassName: system-cluster-critical
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Movers run the image above, in the namespaces of the objects that they serve.
mover:
  # Names of Secrets that each such namespace has, for a private registry. Without
  # any, a mover uses those of its ServiceAccount.
  pullSecrets: []
  # Prefixes of further images that a mover pod may have, where another webhook
  # injects a container or rewrites the image. For example: docker.io/istio/
  extraImages: []

# Limits on failing pods over from lost nodes. A Profile's "fencing" says which pods.
failover:
  # Only report what would be deleted. Held pods are gated all the same.
  dryRun: false
  # With more nodes unreachable than this, nothing is failed over. A count, or a
  # percentage of all nodes, which is rounded down but allows at least one.
  maxLostNodes: 34%
  # The least wait after the manager starts, the API server returns or the brake above lifts.
  settleTime: 20s
  podsPerMinute: 120
  # The pause before a workload's replacement pod is failed over too. It doubles each time.
  initialBackoff: 30s
  maxBackoff: 10m

agent:
  # Ask kubelet about pods' logs and writable layers, and about the image filesystem.
  kubeletSummary: true
  # Skip verifying kubelet's certificate, where the cluster's CA has not signed it.
  kubeletInsecureTLS: false
  # Every byte of a Dataset's copy is read again once in each interval. All of a
  # node's checks together read no more than the rate, in bytes a second.
  datasetCheck:
    interval: 24h
    rate: 32Mi
  extraArgs: []
  priorityClassName: system-node-critical
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 256Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations:
    - operator: Exists
  affinity: {}

# NetworkPolicies for the scheduler, the manager and the agents. None selects a mover.
# Each list holds a policy's peers, such as {ipBlock: {cidr: 10.0.0.0/24}}. Empty means anyone.
networkPolicy:
  enabled: true
  # Who may read the metrics.
  metricsFrom: []
  # Where the API server's calls to the webhooks come from. A wrong list makes them fail.
  webhookFrom: []
  # The API server's own addresses, not its Service's. With these, the components can
  # reach only it, DNS, kubelets and movers.
  apiServer: []

# Let cert-manager issue the webhook's certificate. Otherwise the manager issues and rotates its own.
certManager:
  enabled: false
  # An issuer that fills in ca.crt. Empty means a CA that this chart sets up.
  issuerRef: {}

# ServiceMonitors for the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s

# The alerts of files/alerts.yaml, as a PrometheusRule for the Prometheus Operator.
prometheusRule:
  enabled: false
  labels: {}

# The dashboard files/dashboard.json, as a ConfigMap for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  # Empty means the release's.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
