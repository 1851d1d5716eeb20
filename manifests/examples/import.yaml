# Fills a claim with a disk image, converted to raw. Put in a URL of your own. If the
# storage class waits for a consumer, the import starts once a pod uses the claim.
#   kubectl apply -f manifests/examples/import.yaml
#   kubectl get imports --watch
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vm-disk
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
  dataSourceRef: {apiGroup: kubestow.io, kind: Import, name: debian}
---
apiVersion: kubestow.io/v1alpha1
kind: Import
metadata:
  name: debian
spec:
  source:
    url: https://images.example/debian.qcow2
    unpack: Auto
  target:
    path: disk.img
