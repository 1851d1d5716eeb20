//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/e2e/rig"
)

// asPod has the token that kubelet would ask for to give the pod.
func asPod(s *rig.Scenario, pod *corev1.Pod) *rest.Config {
	s.Helper()
	token, err := s.Clientset.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(s.Context(), pod.Spec.ServiceAccountName,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
		}}, metav1.CreateOptions{})
	s.Must(err)
	config := rest.AnonymousClientConfig(s.Config)
	config.BearerToken = token.Status.Token
	return config
}

func TestAgentWritesOnlyItsOwnNodeDisk(t *testing.T) {
	s := rig.Shared(t)
	agents := s.Component("agent")
	if len(agents) < 2 {
		t.Fatalf("there are %d agents, and this needs two nodes", len(agents))
	}
	own, other := agents[0].Spec.NodeName, agents[1].Spec.NodeName
	agent, err := client.New(asPod(s, &agents[0]), client.Options{Scheme: s.Client.Scheme()})
	s.Must(err)

	named := func(name string) *v1alpha1.NodeDisk {
		return &v1alpha1.NodeDisk{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	update := func(name string) error {
		for {
			disk := named(name)
			s.Must(agent.Get(t.Context(), client.ObjectKeyFromObject(disk), disk))
			metav1.SetMetaDataAnnotation(&disk.ObjectMeta, "e2e.test/writer", own)
			// The real agent writes too.
			if err := agent.Update(t.Context(), disk); !apierrors.IsConflict(err) {
				return err
			}
		}
	}
	if err := update(own); err != nil {
		t.Errorf("updating its own NodeDisk: %v", err)
	}
	want := "the agent of node " + own + " may write only the NodeDisk of that name"
	for verb, err := range map[string]error{
		"update": update(other),
		"delete": agent.Delete(t.Context(), named(other)),
		"create": agent.Create(t.Context(), named("not-yet-a-node")),
	} {
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s of another NodeDisk: got %v, want it forbidden with %q", verb, err, want)
		}
	}
}

func awaitWritten(s *rig.Scenario, pod *corev1.Pod, mib int64) {
	s.Helper()
	s.Eventually(func(ctx context.Context) error {
		disk := &v1alpha1.NodeDisk{}
		if err := s.Client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, disk); err != nil {
			return err
		}
		for _, usage := range disk.Status.Pods {
			if usage.UID == string(pod.UID) && usage.Pool == v1alpha1.NodePool && usage.WrittenBytes>>20 == mib {
				return nil
			}
		}
		return fmt.Errorf("pod %s wrote %dMi, but the report has %+v", pod.UID, mib, disk.Status.Pods)
	})
}

// Only kubelet's summary shows what a container writes outside its volumes.
func TestAgentReadsKubeletSummary(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	pod := s.Pod(s.Namespace(v1alpha1.DefaultProfileName), "writer", "dd if=/dev/zero of=/tmp/file bs=1M count=64; "+rig.Idle)
	pod.Annotations[v1alpha1.AnnotationDisk] = "100Mi"
	s.Start(pod)
	awaitWritten(s, pod, 64)

	// That took the agent's role: kubelet does not answer just anyone.
	config := asPod(s, pod)
	config.Host = "https://" + s.Node(pod.Spec.NodeName).Address + ":10250"
	kubelet, err := kubernetes.NewForConfig(config)
	s.Must(err)
	if err := kubelet.RESTClient().Get().AbsPath("/stats/summary").Do(t.Context()).Error(); !apierrors.IsForbidden(err) {
		t.Errorf("asking kubelet with an ordinary pod's token: got %v, want it forbidden", err)
	}
}

func agentOn(s *rig.Scenario, node string) *corev1.Pod {
	agents := s.Component("agent")
	return &agents[slices.IndexFunc(agents, func(a corev1.Pod) bool { return a.Spec.NodeName == node })]
}

// The mover is the one program in the agent's image that writes files.
func TestAgentCannotWritePodsVolumes(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	url := s.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "agent") })) + "/file"
	namespace := s.Namespace("")
	claim := rig.Claim(namespace, "data", rig.LocalClass)
	s.Create(claim)
	pod := rig.MountClaim(s.Pod(namespace, "tenant", rig.Idle), "data")
	rig.Mount(pod, "disk", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	rig.Mount(pod, "memory", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
	s.Start(pod)
	s.Must(s.Client.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
	agent := agentOn(s, pod.Spec.NodeName)

	for _, volume := range []string{"empty-dir/disk", "empty-dir/memory", "local-volume/" + claim.Spec.VolumeName} {
		dir := path.Join("/host", rig.KubeletRoot, "pods", string(pod.UID), "volumes", "kubernetes.io~"+volume)
		if _, err := s.Exec(t.Context(), agent, "stow-mover", "import", url, dir); err == nil || !strings.Contains(err.Error(), dir+": read-only file system") {
			t.Errorf("writing %s: got %v, want a read-only file system", dir, err)
		}
	}
	// That covers volumes which were mounted before the agent started, where the runtime has no recursiveReadOnly.
	if log := s.Logs(agent); !strings.Contains(log, "Landlock keeps the agent from writing") {
		t.Logf("NOT TESTED: the agent is not confined:\n%s", log)
	}
}

func TestAgentRestartedWalksEmptyDirsAndKeepsNoMount(t *testing.T) {
	s := rig.Exclusive(t)
	s.NeedNodes()
	s.RestoreInstall()
	namespace := s.Namespace(v1alpha1.DefaultProfileName)
	claim := rig.Claim(namespace, "data", rig.LocalClass)
	s.Create(claim)
	older := rig.MountClaim(s.Pod(namespace, "older", rig.Idle), "data")
	s.Start(older)
	s.Must(s.Install(t.Context(), "--set=agent.kubeletSummary=false"))
	pod := s.Pod(namespace, "writer", "dd if=/dev/zero of=/disk/file bs=1M count=64; "+rig.Idle)
	pod.Annotations[v1alpha1.AnnotationDisk] = "100Mi"
	s.Start(rig.Mount(pod, "disk", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}))
	awaitWritten(s, pod, 64)

	// The new agent has a copy of the older pod's mount, which must not outlive the pod.
	copies := func(ctx context.Context) string {
		found, _ := s.Node(older.Spec.NodeName).Command(ctx, "sh", "-c", `grep -hs "$0" /proc/[0-9]*/mountinfo`,
			" "+path.Join("/host", rig.KubeletRoot, "pods", string(older.UID), "volumes/kubernetes.io~local-volume")).Output()
		return string(found)
	}
	mount := copies(t.Context())
	if mount == "" {
		t.Fatal("the agent has no copy of the older pod's mount")
	}
	agent := agentOn(s, older.Spec.NodeName)
	if !slices.ContainsFunc(agent.Status.ContainerStatuses[0].VolumeMounts, func(m corev1.VolumeMountStatus) bool {
		return m.RecursiveReadOnly != nil && *m.RecursiveReadOnly == corev1.RecursiveReadOnlyEnabled
	}) {
		t.Log("NOT TESTED: this runtime has no recursiveReadOnly")
	} else if options := strings.Fields(mount)[5]; !strings.HasPrefix(options, "ro") {
		t.Errorf("the older pod's volume is mounted %s", options)
	}
	s.Must(s.Client.Delete(t.Context(), older))
	s.Eventually(func(ctx context.Context) error {
		if left := copies(ctx); left != "" {
			return fmt.Errorf("the agent keeps %s", left)
		}
		return nil
	})
}
