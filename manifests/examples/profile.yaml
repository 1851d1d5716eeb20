# Opt a namespace in with: kubectl label namespace NAME kubestow.io/profile=production
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: data-movers
value: 1000
preemptionPolicy: Never
description: Movers and importers go ahead of ordinary pods, but evict none.
---
apiVersion: kubestow.io/v1alpha1
kind: Profile
metadata:
  name: production
spec:
  mode: Enforce
  peers: [VolSync, CDI, Velero]
  scheduling:
    maxDiskPerPod: 1Ti
  mover:
    imagePullPolicy: IfNotPresent
    priorityClassName: data-movers
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 1Gi}
    tolerations:
      - {key: example.com/storage, operator: Exists, effect: NoSchedule}
    nodeSelector: {kubernetes.io/os: linux}
    env:
      - {name: HTTPS_PROXY, value: "http://proxy.example:3128"}
    bandwidthLimit: 100Mi
  importer:
    imagePullPolicy: IfNotPresent
    priorityClassName: data-movers
    resources:
      requests: {cpu: 500m, memory: 256Mi}
    env:
      - {name: HTTPS_PROXY, value: "http://proxy.example:3128"}
      - {name: NO_PROXY, value: .cluster.local}
    bandwidthLimit: 200Mi
    retry: {initialBackoff: 10s, maxBackoff: 6m}
    allowedSources: ["https://images.example/", "s3://datasets/"]
    maxDatasetStorage: 10Ti
  fencing:
    podSelector:
      matchLabels: {kubestow.io/failover: "true"}
    # Read docs/reference/fencing.md first: a wrong entry can corrupt data.
    fenced:
      - {driver: linstor.csi.linbit.com, storageClasses: [replicated]}
    evictMixedVolumeTypes: false
    failoverAfter: 10s
    deny: [Mixed]
