package integration

// peerProfile gives the two roles different settings, so that a mix-up shows.
const peerProfile = `
peers: [VolSync, CDI, Velero]
mover:
  imagePullPolicy: IfNotPresent
  priorityClassName: profile-movers
  resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}
  tolerations:
    - {key: example.com/storage, operator: Exists}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 3600}
  nodeSelector: {example.com/movers: "true"}
  env: [{name: HTTPS_PROXY, value: "http://proxy.example:3128"}]
importer:
  imagePullPolicy: Always
  resources: {requests: {cpu: 2}}
  nodeSelector: {example.com/importers: "true"}
  env:
    - {name: HTTPS_PROXY, valueFrom: {secretKeyRef: {name: proxy, key: url}}}
    - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
`

// What every mover gets, and what its working container gets.
const (
	moverPodChanges = `
  priorityClassName: profile-movers
  priority: 1000
  preemptionPolicy: Never
  tolerations:
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
    - {key: example.com/storage, operator: Exists}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 3600}`
	moverResources = `resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}`
	moverProxy     = `{name: HTTPS_PROXY, value: "http://proxy.example:3128"}`
	importerEnv    = `{name: HTTPS_PROXY, valueFrom: {secretKeyRef: {name: proxy, key: url}}}, {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}`
)

// A peerFixture is a pod as a tool creates it, and all that peerProfile changes
// in it, as a strategic merge patch.
type peerFixture struct{ pod, changes string }

func volSyncFixture(container string) peerFixture {
	return peerFixture{`
metadata:
  labels: {app.kubernetes.io/created-by: volsync, job-name: volsync-src-db}
spec:
  restartPolicy: Never
  nodeSelector: {kubernetes.io/hostname: node-2}
  containers:
    - {name: mesh, image: "registry.example/mesh:latest"}
    - name: ` + container + `
      image: quay.io/backube/volsync:latest
      env: [{name: DIRECTION, value: source}]
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: db}}]`, `
metadata:
  annotations: {kubestow.io/applied: "schedulerName,imagePullPolicy,priorityClassName,resources,tolerations,env"}
spec:` + moverPodChanges + `
  schedulerName: kubestow
  containers:
    - {name: ` + container + `, imagePullPolicy: IfNotPresent, ` + moverResources + `, env: [` + moverProxy + `]}`}
}

func cdiFixture(component string) peerFixture {
	return peerFixture{`
metadata:
  labels: {app: from-the-claim, cdi.kubevirt.io: ` + component + `}
spec:
  restartPolicy: OnFailure
  containers:
    - name: ` + component + `
      image: quay.io/kubevirt/cdi-importer:v1
      env: [{name: IMPORTER_SOURCE, value: http}, {name: http_proxy}, {name: https_proxy}, {name: no_proxy}]
      resources: {requests: {memory: 60M}, limits: {memory: 600M}}`, `
metadata:
  annotations: {kubestow.io/applied: "schedulerName,imagePullPolicy,resources,nodeSelector,env"}
spec:
  schedulerName: kubestow
  nodeSelector: {example.com/importers: "true"}
  containers:
    - name: ` + component + `
      imagePullPolicy: Always
      resources: {requests: {cpu: "2"}}
      env: [` + importerEnv + `, {name: https_proxy, $patch: delete}]`}
}

func veleroFixture(label string) peerFixture {
	const uid = "0b7a2c1e-55d4-4c1b-9a60-3f2e8d7c6b5a"
	return peerFixture{`
metadata:
  labels: {velero.io/` + label + `: nightly-x7k2p}
spec:
  restartPolicy: Never
  nodeName: node-3
  containers:
    - {name: ` + uid + `, image: "velero/velero:v1", imagePullPolicy: Never, env: [{name: https_proxy, value: own}]}`, `
metadata:
  annotations: {kubestow.io/applied: "priorityClassName,resources,tolerations"}
spec:` + moverPodChanges + `
  containers: [{name: ` + uid + `, ` + moverResources + `}]`}
}

func peerFixtures() map[string]peerFixture {
	fixtures := map[string]peerFixture{
		"CDI size detection": {`
metadata: {labels: {app: containerized-data-importer, cdi.kubevirt.io: importer}}
spec: {containers: [{name: size-detection-volume, image: "quay.io/kubevirt/cdi-importer:v1"}]}`, `{}`},

		"role label": {`
metadata: {labels: {kubestow.io/role: mover}}
spec:
  containers:
    - {name: small, image: copy, resources: {limits: {cpu: 50m, memory: 64Mi}}}
    - {name: large, image: copy, resources: {requests: {memory: 2Gi}}}
    - {name: istio-proxy, image: mesh}`, `
metadata:
  annotations: {kubestow.io/applied: "schedulerName,imagePullPolicy,priorityClassName,resources,tolerations,nodeSelector,env"}
spec:` + moverPodChanges + `
  schedulerName: kubestow
  nodeSelector: {example.com/movers: "true"}
  containers:
    - {name: small, imagePullPolicy: IfNotPresent, env: [` + moverProxy + `]}
    - {name: large, imagePullPolicy: IfNotPresent, env: [` + moverProxy + `], resources: {requests: {cpu: 100m}, limits: {memory: 2Gi}}}`},
	}
	for _, container := range []string{"rsync-tls", "rsync", "rclone", "restic", "syncthing"} {
		fixtures["VolSync "+container] = volSyncFixture(container)
	}
	for _, component := range []string{"importer", "cdi-upload-server", "cdi-clone-source"} {
		fixtures["CDI "+component] = cdiFixture(component)
	}
	for _, label := range []string{"data-upload", "data-download", "pod-volume-backup", "pod-volume-restore"} {
		fixtures["Velero "+label] = veleroFixture(label)
	}
	return fixtures
}
