# A sidecar that runs while any ConfigMap has the label example.com/debug: "true".
#   kubectl apply -f manifests/examples/sidecar.yaml
#   kubectl -n sidecar-example create configmap ask
#   kubectl -n sidecar-example label configmap ask example.com/debug=true
apiVersion: v1
kind: Namespace
metadata:
  name: sidecar-example
  labels: {kubestow.io/sidecars: enabled}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: server, namespace: sidecar-example}
spec:
  replicas: 2
  selector: {matchLabels: {app: server}}
  template:
    metadata: {labels: {app: server}}
    spec:
      containers:
        - {name: server, image: "registry.k8s.io/pause:3.10"}
---
# Lets the manager read the demand kind.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sidecar-example-demand
  labels: {kubestow.io/aggregate-to-demand: "true"}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
---
apiVersion: kubestow.io/v1alpha1
kind: OnDemandSidecar
metadata: {name: debugger}
spec:
  target: {namespace: sidecar-example, selector: {matchLabels: {app: server}}}
  container: {name: debugger, image: "registry.k8s.io/pause:3.10"}
  demand:
    apiVersion: v1
    kind: ConfigMap
    when: object.metadata.labels['example.com/debug'] == 'true'
  removeAfter: 30s
