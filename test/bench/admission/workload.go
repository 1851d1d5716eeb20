// Package admission measures how long the API server takes to admit a pod, in a
// namespace that has opted in and in one that has not.
package admission

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
)

const profileYAML = `
metadata: {name: bench}
spec:
  peers: [VolSync, CDI, Velero]
  scheduling: {maxDiskPerPod: 1Ti}
  fencing: {fenced: [{driver: fenced.example}]}
  mover:
    imagePullPolicy: IfNotPresent
    priorityClassName: data-movers
    resources: {requests: {cpu: 100m, memory: 128Mi}}
    tolerations: [{key: storage, operator: Exists}]
    nodeSelector: {kubernetes.io/os: linux}
    env: [{name: HTTPS_PROXY, value: "http://proxy.example:3128"}]
`

// podYAML is a mover that every setting of the Profile changes. It has a claim and asks
// for failover, so the webhooks ask the API server for its Imports, claim and volume.
const podYAML = `
metadata:
  generateName: copy-
  labels: {app: copy, kubestow.io/role: mover, kubestow.io/replica-group: copy, kubestow.io/failover: "true"}
  annotations: {kubestow.io/disk: data=50Gi}
spec:
  containers:
    - name: copy
      image: registry.example/copy:latest
      args: [--from=/source, --to=/target]
      env: [{name: LOG_LEVEL, value: info}, {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: source, mountPath: /source}, {name: target, mountPath: /target}]
  volumes:
    - {name: source, configMap: {name: source}}
    - {name: target, persistentVolumeClaim: {claimName: target}}
`

// These take the name of the namespace.
const (
	volumeYAML = `
metadata: {name: %[1]s}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: fenced.example, volumeHandle: %[1]s}}
`
	claimYAML = `
metadata: {namespace: %[1]s, name: target}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: "", volumeName: %[1]s}
`
)

// A Namespace is one to create the pod in.
type Namespace struct {
	client client.Client
	pod    corev1.Pod
	// applied and verdict are the annotations with which each pod must come back.
	applied, verdict string
}

// Prepare makes the Profile and both namespaces.
func Prepare(ctx context.Context, c *cluster.Cluster) (optedIn, plain Namespace, err error) {
	optedIn = Namespace{applied: "schedulerName,imagePullPolicy,priorityClassName,resources,tolerations,nodeSelector,env", verdict: string(v1alpha1.VerdictSafe)}
	err = errors.Join(
		create(ctx, c, profileYAML, &v1alpha1.Profile{}),
		create(ctx, c, "{metadata: {name: data-movers}, value: 1000}", &schedulingv1.PriorityClass{}),
		optedIn.prepare(ctx, c, map[string]string{v1alpha1.LabelProfile: "bench"}),
		plain.prepare(ctx, c, nil),
	)
	return optedIn, plain, err
}

func (n *Namespace) prepare(ctx context.Context, c *cluster.Cluster, labels map[string]string) error {
	name, err := c.CreateNamespace(ctx, "bench", labels)
	if err != nil {
		return err
	}
	var claim corev1.PersistentVolumeClaim
	if err := errors.Join(
		yaml.UnmarshalStrict([]byte(podYAML), &n.pod),
		create(ctx, c, fmt.Sprintf(volumeYAML, name), &corev1.PersistentVolume{}),
		create(ctx, c, fmt.Sprintf(claimYAML, name), &claim),
	); err != nil {
		return err
	}
	n.client, n.pod.Namespace = c.Client, name
	return process.Poll(ctx, time.Minute, func(ctx context.Context) error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(&claim), &claim); err != nil || claim.Status.Phase == corev1.ClaimBound {
			return err
		}
		return errors.New("the claim is not bound")
	})
}

func create(ctx context.Context, c *cluster.Cluster, text string, object client.Object) error {
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		return err
	}
	return c.Client.Create(ctx, object)
}
