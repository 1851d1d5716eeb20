# Six replicas, each on a node of its own that has room for 300Mi in the pool "data".
#
#   kubectl apply -f namespaces.yaml
#   kubectl apply -n with-kubestow -f replicas.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
spec:
  replicas: 6
  selector:
    matchLabels:
      app: store
  template:
    metadata:
      labels:
        app: store
        kubestow.io/replica-group: store
      annotations:
        kubestow.io/disk: data=300Mi
    spec:
      containers:
        - name: store
          image: registry.k8s.io/pause:3.10
