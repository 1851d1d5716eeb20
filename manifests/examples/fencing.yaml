# A database that is failed over, and a writer of an NFS share that is held. See docs/reference/fencing.md.
apiVersion: kubestow.io/v1alpha1
kind: Profile
metadata:
  name: failover
spec:
  fencing:
    fenced:
      - {driver: linstor.csi.linbit.com, storageClasses: [drbd-quorum]}
    deny: [Mixed]
---
apiVersion: v1
kind: Namespace
metadata:
  name: ledger
  labels: {kubestow.io/profile: failover}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: drbd-quorum
provisioner: linstor.csi.linbit.com
volumeBindingMode: WaitForFirstConsumer
# Add the parameters that give three replicas, with quorum.
---
# Safe: it moves when its node is lost.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: database
  namespace: ledger
spec:
  selector:
    matchLabels: {app: database}
  template:
    metadata:
      labels: {app: database, kubestow.io/failover: "true"}
    spec:
      containers:
        - name: database
          image: docker.io/library/busybox:1.37
          command: [sh, -c, "while sleep 1; do date >>/data/log; done"]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: reference, mountPath: /reference, readOnly: true}
      volumes:
        - name: reference
          nfs: {server: files.example, path: /reference}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: drbd-quorum
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
# Unfenced: no second pod starts while the first may still be writing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: archiver
  namespace: ledger
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: archiver}
  template:
    metadata:
      labels: {app: archiver, kubestow.io/failover: "true"}
    spec:
      containers:
        - name: archiver
          image: docker.io/library/busybox:1.37
          command: [sh, -c, "while sleep 1; do date >>/archive/log; done"]
          volumeMounts:
            - {name: archive, mountPath: /archive}
      volumes:
        - name: archive
          nfs: {server: files.example, path: /archive}
