# Keeps the claim uploads-copy up to date with the claim uploads. See docs/reference/sync.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 50Mi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads-copy
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 50Mi}}
---
apiVersion: kubestow.io/v1alpha1
kind: Sync
metadata:
  name: uploads
spec:
  source: {claimName: uploads}
  target: {claimName: uploads-copy}
  trigger: {always: {}}
  exclude: ["*.tmp"]
