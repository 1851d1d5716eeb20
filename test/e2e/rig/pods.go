package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Idle is a script that runs until its pod is deleted.
const Idle = `trap exit TERM; sleep 365d & wait`

// Pod is a pod, not yet created, that runs a shell script once as a user who is not root.
func (c *Cluster) Pod(namespace, name, script string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			TerminationGracePeriodSeconds: ptr.To[int64](2),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: ptr.To(true), RunAsUser: ptr.To[int64](1000), RunAsGroup: ptr.To[int64](1000), FSGroup: ptr.To[int64](1000),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name: "main", Image: c.Busybox, Command: []string{"sh", "-ec", script},
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: ptr.To(false),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}

// Claim is a claim of 16Mi, not yet created. An empty class means the default one.
func Claim(namespace, name, class string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("16Mi")}
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	if class == SharedClass {
		claim.Spec.AccessModes[0] = corev1.ReadWriteMany
	}
	if class != "" {
		claim.Spec.StorageClassName = &class
	}
	return claim
}

// Mount gives the pod's first container a volume at /NAME.
func Mount(pod *corev1.Pod, name string, source corev1.VolumeSource) *corev1.Pod {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	container := &pod.Spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/" + name})
	return pod
}

// MountClaim gives the pod's first container the claim at /NAME.
func MountClaim(pod *corev1.Pod, name string) *corev1.Pod {
	return Mount(pod, name, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}})
}

// OnNode ties the pod to a node. It is still scheduled, as its claims may need.
func OnNode(pod *corev1.Pod, node string) *corev1.Pod {
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
	return pod
}

// IsReady reports the pod's Ready condition.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// HasEnded reports whether the pod has succeeded or failed.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// State says in a line how the pod is doing, and why.
func State(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase), pod.Spec.NodeName, pod.Status.Reason, pod.Status.Message}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			words = append(words, condition.Message)
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			words = append(words, waiting.Reason, waiting.Message)
		}
		if ended := container.State.Terminated; ended != nil {
			words = append(words, ended.Reason, ended.Message)
		}
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}

// Await reads the pod again, in place, until it is as wanted. A pod that ends otherwise ends the test.
func (s *Scenario) Await(pod *corev1.Pod, wanted func(*corev1.Pod) bool) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		now := &corev1.Pod{}
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(pod), now); err != nil {
			return err
		}
		if *pod = *now; !wanted(pod) && !HasEnded(pod) {
			return fmt.Errorf("pod %s is %s", pod.Name, State(pod))
		}
		return nil
	})
	if !wanted(pod) {
		s.Fatalf("pod %s has ended: %s", pod.Name, State(pod))
	}
}

// Start creates the pods and waits until they are ready.
func (s *Scenario) Start(pods ...*corev1.Pod) {
	s.Helper()
	for _, pod := range pods {
		s.Create(pod)
	}
	for _, pod := range pods {
		s.Await(pod, IsReady)
	}
}

// Complete creates the pod, waits until it has succeeded, and returns its log.
func (s *Scenario) Complete(pod *corev1.Pod) string {
	s.Helper()
	s.Create(pod)
	s.Await(pod, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
	return s.Logs(pod)
}

// Logs returns the log of the pod's first container.
func (s *Scenario) Logs(pod *corev1.Pod) string {
	s.Helper()
	log, err := s.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name}).DoRaw(s.Context())
	s.Must(err)
	return string(log)
}

// Exec runs a command in the pod's default container, and returns its standard output.
func (c *Cluster) Exec(ctx context.Context, pod *corev1.Pod, argv ...string) (string, error) {
	return c.Kubectl(ctx, append([]string{"exec", "--namespace", pod.Namespace, pod.Name, "--"}, argv...)...)
}

// BindClaim creates a claim of LocalClass and has a pod bind it. It returns the claim's directory, which any user can write.
func (s *Scenario) BindClaim(claim *corev1.PersistentVolumeClaim) string {
	s.Helper()
	s.Create(claim)
	binder := MountClaim(s.Pod(claim.Namespace, "binder-"+claim.Name, "true"), claim.Name)
	binder.Spec.SecurityContext.FSGroup = nil
	s.Complete(binder)
	return s.ClaimDir(claim)
}

// Format makes a volume's directory look like a new filesystem, which only root can write.
func (s *Scenario) Format(dir string) {
	s.Helper()
	s.Must(errors.Join(os.Chown(dir, 0, 0), os.Chmod(dir, 0o755), os.Mkdir(filepath.Join(dir, "lost+found"), 0o700)))
}

// ClaimDir waits until the claim is bound, and returns its directory, or its device, for
// this process. A claim of LocalClass or DiskClass is bound only once a pod uses it.
func (s *Scenario) ClaimDir(claim *corev1.PersistentVolumeClaim) string {
	s.Helper()
	s.NeedNodes()
	pv := &corev1.PersistentVolume{}
	s.Eventually(func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(claim), claim); err != nil {
			return err
		}
		if claim.Spec.VolumeName == "" {
			return fmt.Errorf("claim %s is not bound", claim.Name)
		}
		return s.Client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, pv)
	})
	if source := pv.Spec.CSI; source != nil {
		return s.drivers[source.Driver].Path(source.VolumeHandle)
	}
	return s.volumes.Dir(pv)
}
