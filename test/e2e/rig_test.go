//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/hack/image"
	"kubestow.io/kubestow/test/e2e/rig"
)

// These test what the rig promises to other scenarios.

func TestRigNetwork(t *testing.T) {
	s := rig.Shared(t)
	nodes, namespace := s.Nodes(), s.Namespace("")
	server := rig.OnNode(s.Pod(namespace, "server", "echo from the pod >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"), nodes[2].Name)
	server.Labels["app"] = "server"
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "server"},
		Spec:       corev1.ServiceSpec{Selector: server.Labels, Ports: []corev1.ServicePort{{Port: 8080}}},
	}
	caller := rig.OnNode(s.Pod(namespace, "caller", rig.Idle), nodes[1].Name)
	s.Create(service)
	s.Start(server, caller)

	address := net.JoinHostPort(service.Spec.ClusterIP, "8080")
	here := s.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "from the test\n") }))
	for url, want := range map[string]string{"http://" + address: "from the pod\n", here: "from the test\n"} {
		s.Eventually(func(ctx context.Context) error {
			got, err := s.Exec(ctx, caller, "wget", "-qO-", url)
			if err == nil && got != want {
				return fmt.Errorf("%s answered %q, want %q", url, got, want)
			}
			return err
		})
	}
	s.Eventually(func(context.Context) error { return dial(address) })
}

func dial(address string) error {
	conn, err := net.DialTimeout("tcp", address, 2*time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}

func TestRigIsSealed(t *testing.T) {
	s := rig.Shared(t)
	node := s.Nodes()[0]
	if routes, err := exec.CommandContext(t.Context(), "ip", "route", "show", "default").CombinedOutput(); err != nil || len(routes) > 0 {
		t.Errorf("the sandbox has the default route %q: %v", routes, err)
	}
	for _, path := range []string{"/etc", "/proc/sys/vm/swappiness", "/proc/sys/kernel/pid_max", "/sys/module"} {
		if err := unix.Access(node.Path(path), unix.W_OK); !errors.Is(err, unix.EROFS) && !errors.Is(err, unix.EACCES) {
			t.Errorf("write access to %s on a node: got %v, want it refused", path, err)
		}
	}
}

func TestRigClaims(t *testing.T) {
	s := rig.Shared(t)
	nodes, namespace := s.Nodes(), s.Namespace("")
	shared, local := rig.Claim(namespace, "shared", rig.SharedClass), rig.Claim(namespace, "local", rig.LocalClass)
	s.Create(shared, local)
	s.Must(os.WriteFile(filepath.Join(s.ClaimDir(shared), "first"), []byte("passed along"), 0o644))

	s.Complete(rig.OnNode(rig.MountClaim(s.Pod(namespace, "first", "cp /shared/first /shared/second"), "shared"), nodes[1].Name))
	second := rig.MountClaim(rig.MountClaim(s.Pod(namespace, "second", "cp /shared/second /local/third"), "shared"), "local")
	s.Complete(rig.OnNode(second, nodes[2].Name))

	dir := s.ClaimDir(local)
	if want := nodes[2].Path(rig.DataPool); filepath.Dir(dir) != want {
		t.Errorf("the local claim is at %s, want it in %s", dir, want)
	}
	if got, err := os.ReadFile(filepath.Join(dir, "third")); string(got) != "passed along" {
		t.Errorf("the local claim has %q: %v", got, err)
	}
}

func TestRigAddsImages(t *testing.T) {
	s := rig.Shared(t)
	s.NeedNodes()
	files, err := image.Program("/cat", "cat")
	s.Must(err)
	s.AddImage("localhost/greeting:1", image.Image{Files: append(files, image.Text("/greeting", "hello\n"))})
	pod := s.Pod(s.Namespace(""), "greeter", "")
	pod.Spec.Containers[0].Image, pod.Spec.Containers[0].Command = "localhost/greeting:1", []string{"/cat", "/greeting"}
	if got := s.Complete(pod); got != "hello\n" {
		t.Errorf("the pod logged %q", got)
	}
}

// A CSI driver in the test process registers by such a socket.
func TestRigReachesPluginSockets(t *testing.T) {
	s := rig.Shared(t)
	listener, err := net.Listen("unix", s.Nodes()[0].Path(rig.KubeletRoot+"/plugins_registry/e2e.sock"))
	s.Must(err)
	defer func() { _ = listener.Close() }()
	s.Must(listener.(*net.UnixListener).SetDeadline(time.Now().Add(rig.Patience)))
	fromKubelet, err := listener.Accept()
	s.Must(err)
	s.Must(fromKubelet.Close())
}

func TestRigCutsOffAndHeals(t *testing.T) {
	s := rig.Exclusive(t)
	node := s.Nodes()[2]
	unreachable := func(want bool) func(context.Context) error {
		return func(ctx context.Context) error {
			object := &corev1.Node{}
			if err := s.Client.Get(ctx, client.ObjectKey{Name: node.Name}, object); err != nil {
				return err
			}
			if slices.ContainsFunc(object.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnreachable }) != want {
				return fmt.Errorf("%s has the taints %v", node.Name, object.Spec.Taints)
			}
			return nil
		}
	}
	heal := s.CutOff(node)
	if dial(net.JoinHostPort(node.Address, "10250")) == nil {
		t.Error("its kubelet still answers")
	}
	s.Eventually(unreachable(true))
	heal()
	s.Eventually(unreachable(false))
}
