package cluster_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/kubelet"
)

const (
	resultFile = "/dev/termination-log"
	idle       = "while :; do sleep 0.2; done"
)

// TestCluster has this test's own binary run in place of stow-mover.
func TestCluster(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	f, dir := fixture{T: t, namespace: "default"}, t.TempDir()
	self, err := os.Executable()
	f.must(err)
	fake := filepath.Join(dir, kubelet.MoverCommand)
	f.must(os.Symlink(self, fake))
	f.Cluster, err = cluster.Start(t.Context(), cluster.Options{Dir: dir, Mover: fake, Nodes: []cluster.NodeSpec{{Name: "node-1", NoAgent: true}, {Name: "node-2"}}})
	f.must(err)
	stop := sync.OnceFunc(f.Stop)
	defer stop()

	var all sync.WaitGroup
	for name, scenario := range map[string]func(fixture){
		"volumes and environment": volumesAndEnvironment, "missing inputs": missingInputs, "restarts": restarts,
		"deletion": deletion, "network": network, "lost node": lostNode, "no route to Services": noRouteToServices,
	} {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				own := fixture{T: t, Cluster: f.Cluster}
				var err error
				own.namespace, err = f.CreateNamespace(t.Context(), "test", nil)
				own.must(err)
				scenario(own)
			})
		})
	}
	all.Wait()

	pod := f.pod("survivor", script("main", `trap '' TERM; echo $$$$ >"$1"; echo up; `+idle, filepath.Join(dir, "pid")))
	f.create(pod)
	f.await("up", f.log(pod))
	stop()
	text, err := os.ReadFile(filepath.Join(dir, "pid"))
	f.must(err)
	pid, err := strconv.Atoi(string(text[:len(text)-1]))
	f.must(err)
	if syscall.Kill(pid, 0) == nil {
		t.Errorf("process %d has outlived the cluster", pid)
	}
}

func (f fixture) claim(name string) (*corev1.PersistentVolumeClaim, corev1.Volume) {
	return &corev1.PersistentVolumeClaim{ObjectMeta: f.meta(name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}},
	}}, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}
}

func secretVolume(name string, optional bool) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name, Optional: &optional}}}
}

func volumesAndEnvironment(f fixture) {
	claim, data := f.claim("data")
	first := script("first", `printf first >"$1"; printf done >"$2"`, "/scratch/note", resultFile)
	main := script("main", `{ cat "$NOTE" "$2/name"; ls "$3"; echo " $4 $5 ${HTTPS_PROXY-none} $AWS_EC2_METADATA_DISABLED"; } >"${1#--out=}"; exit 3`,
		"--out=/data/out", "/info", "/absent", "$(WHERE)", "$$(WHERE)")
	name := &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}
	main.Env = []corev1.EnvVar{
		{Name: "NOTE", Value: "/scratch/note"},
		{Name: "NODE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}},
		{Name: "WHERE", Value: "on-$(NODE)"},
	}
	first.VolumeMounts = []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}}
	main.VolumeMounts = append(first.VolumeMounts, corev1.VolumeMount{Name: "data", MountPath: "/data", SubPath: "sub"},
		corev1.VolumeMount{Name: "info", MountPath: "/info"}, corev1.VolumeMount{Name: "absent", MountPath: "/absent"})
	pod := f.pod("writer", main)
	pod.Spec.InitContainers = []corev1.Container{{Name: "other", Image: "other"}, first}
	pod.Spec.Volumes = []corev1.Volume{
		data, secretVolume("absent", true), {Name: "scratch"},
		{Name: "info", VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{{Path: "name", FieldRef: name}}}}},
	}
	f.create(claim, pod)
	f.await("Failed other:0() first:0(done) main:3()", f.state(pod))
	dir, err := f.ClaimDir(f.Context(), f.namespace, "data")
	f.must(err)
	got, err := os.ReadFile(filepath.Join(dir, "sub", "out"))
	if want := "firstwriter on-node-1 $(WHERE) none true\n"; string(got) != want {
		f.Errorf("the claim contains %q (%v), want %q", got, err, want)
	}
}

func missingInputs(f fixture) {
	claim, data := f.claim("data")
	claim.Spec.StorageClassName, claim.Spec.VolumeName = ptr.To(""), f.namespace
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data/later"}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpExists}},
		}}}},
	}}
	main := script("main", `while :; do cat "$1"; echo " $WORD"; sleep 0.2; done`, "/mounted/key")
	main.VolumeMounts = []corev1.VolumeMount{{Name: "mounted", MountPath: "/mounted"}, {Name: "data", MountPath: "/data"}}
	main.Env = []corev1.EnvVar{{Name: "WORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: "word"}, Key: "key",
	}}}}
	pod := f.pod("reader", main)
	pod.Spec.Volumes = []corev1.Volume{data, secretVolume("mounted", false)}
	f.create(pv, claim, pod)

	f.await(`volume "mounted" : secret "mounted" not found`, f.events)
	f.await(`later" does not exist`, f.events)
	f.await("Pending main:ContainerCreating", f.state(pod))
	mounted := &corev1.Secret{ObjectMeta: f.meta("mounted"), StringData: map[string]string{"key": "old"}}
	f.create(mounted)
	dir, err := f.Node("node-1").ClaimDir(f.Context(), f.namespace, "data")
	f.must(err)
	f.must(os.Mkdir(dir, 0o750))
	f.await("Pending main:CreateContainerConfigError", f.state(pod))
	f.create(&corev1.Secret{ObjectMeta: f.meta("word"), StringData: map[string]string{"key": "word"}})
	f.await("old word", f.log(pod))
	mounted.StringData = map[string]string{"key": "new"}
	f.must(f.Client.Update(f.Context(), mounted))
	f.await("new word", f.log(pod))
}

func restarts(f fixture) {
	second := script("second", `test -e "$1" || { touch "$1"; exit 1; }`, "/scratch/tried")
	second.VolumeMounts = []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}}
	onFailure, always := f.pod("on-failure", second), f.pod("always", corev1.Container{Name: "app", Image: "app"}, script("idle", idle))
	onFailure.Spec.RestartPolicy, always.Spec.RestartPolicy = corev1.RestartPolicyOnFailure, corev1.RestartPolicyAlways
	always.Spec.InitContainers = []corev1.Container{second}
	onFailure.Spec.Volumes, always.Spec.Volumes = []corev1.Volume{{Name: "scratch"}}, []corev1.Volume{{Name: "scratch"}}
	never := f.pod("never", script("main", "true"))
	never.Spec.InitContainers = []corev1.Container{script("init", "exit 2")}
	f.create(onFailure, always, never)

	f.await("Succeeded second:0()+", f.state(onFailure))
	f.await("Failed init:2() main:PodInitializing", f.state(never))
	f.await("Running second:0()+ app:running idle:running", f.state(always))
	f.must(f.KillPod(always))
	f.await("idle:running+", f.state(always))
	if last := always.Status.ContainerStatuses[1].LastTerminationState.Terminated; last == nil || last.ExitCode != 137 {
		f.Errorf("after SIGKILL, the last state is %v", last)
	}
}

func deletion(f fixture) {
	polite := f.pod("polite", script("main", `trap 'printf bye >"$1"; exit 0' TERM; echo up; `+idle, resultFile))
	deaf := f.pod("deaf", script("main", `trap '' TERM; echo up; `+idle))
	deaf.Spec.TerminationGracePeriodSeconds = ptr.To[int64](1)
	for pod, want := range map[*corev1.Pod]string{polite: "Succeeded main:0(bye)", deaf: "Failed main:137()"} {
		pod.Finalizers = []string{"local-cluster.test/keep"}
		f.create(pod)
		f.await("up", f.log(pod))
		f.must(f.Client.Delete(f.Context(), pod))
		f.await(want, f.state(pod))
	}
}

func network(f fixture) {
	server := func(name string) *corev1.Pod {
		pod := f.pod(name, mover("main", "serve", ":19873"))
		pod.Labels = map[string]string{"app": name[:1]}
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "data", ContainerPort: 19873}}
		f.create(pod)
		f.await("Running", f.state(pod))
		return pod
	}
	service := &corev1.Service{ObjectMeta: f.meta("a"), Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": "a"}, Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("data")}},
	}}
	f.create(service)
	a1, b1 := server("a1"), server("b1")
	f.await("a1", func() string { return ask(a1.Status.PodIP + ":19873") })
	if runtime.GOOS == "linux" {
		f.await("b1", func() string { return ask(b1.Status.PodIP + ":19873") })
	} else {
		f.await("PortMoved", f.events)
	}
	byIP := f.pod("by-ip", mover("main", "dial", service.Spec.ClusterIP+":80"))
	byName := f.pod("by-name", mover("main", "dial", "a."+f.namespace+".svc:80"))
	f.create(byIP, byName)
	f.await("a1", f.log(byIP))
	f.must(f.Client.Delete(f.Context(), a1))
	server("a2")
	f.await("a2", f.log(byIP))
	f.await("a2", f.log(byName))
}

func lostNode(f fixture) {
	node := f.Node("node-2")
	crashed, forced, app := f.pod("crashed", script("main", idle)), f.pod("forced", script("main", idle)), f.pod("app", corev1.Container{Name: "app", Image: "app"})
	for _, pod := range []*corev1.Pod{crashed, forced, app} {
		pod.Spec.NodeSelector[corev1.LabelHostname] = node.Name
		f.create(pod)
		f.await("Running", f.state(pod))
	}
	node.Lose()
	f.must(node.MarkUnreachable(f.Context()))
	f.must(f.KillPod(crashed))
	f.must(f.Client.Delete(f.Context(), forced, client.GracePeriodSeconds(0)))
	f.must(f.Client.Delete(f.Context(), app))

	// By the end of this, a node that is served would have acted.
	witness := f.pod("witness", script("main", "sleep 1"))
	f.create(witness)
	f.await("Succeeded", f.state(witness))
	if a, b := f.state(crashed)(), f.state(app)(); a != "Running main:running" || b != "Running app:running" || !f.PodIsRunning(forced) {
		f.Errorf("the lost node has acted: %s, %s, process of the deleted pod: %t", a, b, f.PodIsRunning(forced))
	}

	f.must(node.Recover(f.Context()))
	f.await("Failed main:137()", f.state(crashed))
	f.await("not found", f.state(app))
	f.await("false", func() string { return strconv.FormatBool(f.PodIsRunning(forced)) })
}

// noRouteToServices uses Services that would lead nowhere but to this test, were they dialled.
func noRouteToServices(f fixture) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	defer func() { _ = listener.Close() }()
	port := int32(listener.Addr().(*net.TCPAddr).Port)
	for name, c := range map[string]struct {
		spec corev1.ServiceSpec
		want string
	}{
		"headless": {corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: port}}}, "no endpoints available"},
		"external": {corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}, "unsupported service type"},
	} {
		probe := &corev1.ConfigMap{ObjectMeta: f.meta(name)}
		probe.Labels = map[string]string{"probe": name}
		f.create(&corev1.Service{ObjectMeta: f.meta(name), Spec: c.spec}, &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Webhooks: []admissionv1.ValidatingWebhook{{
				Name: "probe.local-cluster.test", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(admissionv1.SideEffectClassNone),
				ClientConfig:   admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: f.namespace, Name: name, Port: &port}},
				ObjectSelector: &metav1.LabelSelector{MatchLabels: probe.Labels},
				Rules: []admissionv1.RuleWithOperations{{
					Operations: []admissionv1.OperationType{admissionv1.Create},
					Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
				}},
			}},
		})
		f.await(c.want, func() string { return fmt.Sprint(f.Client.Create(f.Context(), probe.DeepCopy(), client.DryRunAll)) })
	}

	// An address that it does resolve, here a kubelet's, is not dialled either.
	_, err = f.Kubectl(f.Context(), "patch", "node", "node-1", "--subresource=status",
		"--patch", fmt.Sprintf(`{"status":{"daemonEndpoints":{"kubeletEndpoint":{"Port":%d}}}}`, port))
	f.must(err)
	pod := f.pod("app", corev1.Container{Name: "app", Image: "app"})
	f.create(pod)
	f.await("Running", f.state(pod))
	f.await("no-cluster-network", func() string {
		return fmt.Sprint(f.Clientset.CoreV1().Pods(f.namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).Do(f.Context()).Error())
	})
}
