# Chart values of the local cluster. Pool paths are under nodes/NAME in its directory.
#
# The pools are capped and their margins explicit, so that it does not matter
# how full this machine's own disk is.
pools:
  node:
    path: /kubelet
    capacity: 1Gi
    minFree: 5%
    minFreeInodes: 0%
  data:
    path: /data
    capacity: 1Gi
    minFree: 5%
    minFreeInodes: 0%
    storageClasses: [local-data]

scheduler:
  replicas: 1

manager:
  replicas: 1

agent:
  kubeletSummary: false
