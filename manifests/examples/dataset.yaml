# Three verified copies of one archive on three nodes, and a pod that reads one.
apiVersion: kubestow.io/v1alpha1
kind: Dataset
metadata:
  name: weights
spec:
  source:
    url: https://models.example/weights.tar.zst
    unpack: Auto
  # Room for the archive and for what it unpacks to.
  size: 300Mi
  replicas: 3
---
apiVersion: v1
kind: Pod
metadata:
  name: reader
spec:
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: reader
      image: docker.io/library/busybox:1.37
      command: [sh, -c, "ls -lR /weights && sleep 1d"]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: weights, mountPath: /weights}
  volumes:
    - name: weights
      persistentVolumeClaim: {claimName: weights, readOnly: true}
