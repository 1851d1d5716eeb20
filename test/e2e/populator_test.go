//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/e2e/rig"
	"kubestow.io/kubestow/test/origin"
)

// readOnce has a pod say what it found when it started, and fails it if that is nothing.
const readOnce = "sha256sum /data/disk.img; " + rig.Idle

func serveDisk(s *rig.Scenario) (url string, object origin.Object) {
	source, err := origin.Start(origin.Options{})
	s.Must(err)
	s.Cleanup(source.Close)
	object = origin.Generated(1, 4<<20)
	source.Put("disk.img", object)
	return s.Serve(source) + "/disk.img", object
}

// wantReaders returns the nodes of so many pods, each of which found the whole object at its first start.
func wantReaders(s *rig.Scenario, namespace string, count int, object origin.Object) map[string]bool {
	var pods corev1.PodList
	s.Eventually(func(ctx context.Context) error {
		if err := s.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{"app": "reader"}); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if !rig.IsReady(&pod) || !strings.HasPrefix("sha256:"+s.Logs(&pod), object.Checksum()) {
				return fmt.Errorf("%s has not read the object: %s", pod.Name, rig.State(&pod))
			}
		}
		if len(pods.Items) != count {
			return fmt.Errorf("there are %d pods, want %d", len(pods.Items), count)
		}
		return nil
	})
	nodes := map[string]bool{}
	for _, pod := range pods.Items {
		if nodes[pod.Spec.NodeName] = true; pod.Status.ContainerStatuses[0].RestartCount > 0 {
			s.Errorf("%s first started without its data", pod.Name)
		}
	}
	return nodes
}

// Helm applies custom resources last, and the namespace has not opted in.
func TestPopulatorKeepsAChartsDeploymentWaiting(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	url, object := serveDisk(s)
	namespace, chart := s.Namespace(""), t.TempDir()
	s.Must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	s.Must(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: reader, version: 1.0.0}"), 0o600))
	s.Must(os.WriteFile(filepath.Join(chart, "templates", "all.yaml"), fmt.Appendf(nil, `
apiVersion: kubestow.io/v1alpha1
kind: Import
metadata: {name: disk}
spec:
  source: {url: %q}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 16Mi}}
  dataSourceRef: {apiGroup: kubestow.io, kind: Import, name: disk}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reader}
spec:
  selector: {matchLabels: {app: reader}}
  template:
    metadata: {labels: {app: reader}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: main
          image: %q
          command: [sh, -ec, %q]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
`, url, s.Busybox, readOnce), 0o600))
	_, err := process.Output(s.Command(t.Context(), "helm", "install", "reader", chart, "--namespace", namespace))
	s.Must(err)
	wantReaders(s, namespace, 1, object)
}

func TestPopulatorFillsAStatefulSetsClaims(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	url, object := serveDisk(s)
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	claim := rig.Claim("", "data", rig.LocalClass)
	claim.Spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: new("kubestow.io"), Kind: "Import", Name: "disk"}
	pod := rig.MountClaim(s.Pod("", "", readOnce), "data")
	pod.Labels = map[string]string{"app": "reader", v1alpha1.LabelReplicaGroup: "reader"}
	pod.Spec.Volumes, pod.Spec.RestartPolicy = nil, corev1.RestartPolicyAlways
	s.Create(&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "reader"}, Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(3)), PodManagementPolicy: appsv1.ParallelPodManagement, Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*claim},
	}}, &v1alpha1.Import{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "disk"}, Spec: v1alpha1.ImportSpec{Source: v1alpha1.Source{URL: url}}})

	if nodes := wantReaders(s, namespace, 3, object); len(nodes) != 3 {
		t.Errorf("the replicas share the nodes %v", nodes)
	}
	s.Kubectl("--namespace", namespace, "wait", "import/disk", "--for=condition=Ready")
}
