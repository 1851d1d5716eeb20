# Fills a claim with a disk image, converted to raw. Put in a URL of your own.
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
    claimName: vm-disk
    path: disk.img
