# Each replica fills its own claim before its first start. Apply it in a namespace that has opted in.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: model-server
spec:
  replicas: 2
  selector:
    matchLabels: {app: model-server}
  template:
    metadata:
      labels: {app: model-server}
      annotations:
        kubestow.io/import-from: https://images.example/model.tar.zst
        kubestow.io/import-into: model
        kubestow.io/import-unpack: Auto
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: registry.example/server:v1
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: model, mountPath: /model, readOnly: true}
  volumeClaimTemplates:
    - metadata: {name: model}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 200Mi}
