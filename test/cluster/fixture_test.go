package cluster_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/kubelet"
	"kubestow.io/kubestow/test/cluster/process"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == kubelet.MoverCommand {
		fmt.Println(fakeMover(os.Args[1], os.Args[2:]))
		os.Exit(99)
	}
	ctrllog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// fakeMover returns only if it fails.
func fakeMover(mode string, args []string) error {
	switch mode {
	case "serve":
		listener, err := net.Listen("tcp", args[0])
		for err == nil {
			var conn net.Conn
			if conn, err = listener.Accept(); err == nil {
				_, _ = io.WriteString(conn, os.Getenv("HOSTNAME"))
				_ = conn.Close()
			}
		}
		return err
	case "dial":
		for range time.Tick(200 * time.Millisecond) {
			fmt.Println(ask(args[0]))
		}
	}
	shell, err := exec.LookPath("sh")
	if err != nil {
		return err
	}
	return syscall.Exec(shell, append([]string{"sh", "-ec"}, args...), os.Environ())
}

func ask(address string) string {
	if !strings.HasPrefix(address, "127.") {
		return "not on loopback: " + address
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = conn.Close() }()
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

type fixture struct {
	*testing.T
	*cluster.Cluster
	namespace string
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

func (f fixture) create(objects ...client.Object) {
	f.Helper()
	for _, object := range objects {
		f.must(f.Client.Create(f.Context(), object))
	}
}

func mover(name string, args ...string) corev1.Container {
	return corev1.Container{Name: name, Image: "kubestow", Command: []string{kubelet.MoverCommand}, Args: args}
}

// script runs in a shell, with args as $1 and so on.
func script(name, text string, args ...string) corev1.Container {
	return mover(name, append([]string{"sh", text, "sh"}, args...)...)
}

func (f fixture) pod(name string, containers ...corev1.Container) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: f.meta(name), Spec: corev1.PodSpec{
		Containers: containers, RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: ptr.To[int64](60),
		NodeSelector: map[string]string{corev1.LabelHostname: "node-1"},
	}}
}

// await polls until what get returns has the text in it.
func (f fixture) await(want string, get func() string) {
	f.Helper()
	f.must(process.Poll(f.Context(), 90*time.Second, func(context.Context) error {
		if got := get(); !strings.Contains(got, want) {
			return fmt.Errorf("got %q, want %q in it", got, want)
		}
		return nil
	}))
}

// state reads the pod again, and sums it up as "Phase name:state name:state".
func (f fixture) state(pod *corev1.Pod) func() string {
	return func() string {
		fresh := &corev1.Pod{}
		if err := f.Client.Get(f.Context(), client.ObjectKeyFromObject(pod), fresh); err != nil {
			return err.Error()
		}
		*pod = *fresh
		text := string(pod.Status.Phase)
		for _, c := range append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses...) {
			switch text += " " + c.Name + ":"; {
			case c.State.Waiting != nil:
				text += c.State.Waiting.Reason
			case c.State.Running != nil:
				text += "running"
			default:
				text += fmt.Sprintf("%d(%s)", c.State.Terminated.ExitCode, c.State.Terminated.Message)
			}
			text += strings.Repeat("+", int(c.RestartCount))
		}
		return text
	}
}

func (f fixture) log(pod *corev1.Pod) func() string {
	return func() string { return process.Tail(f.PodLog(pod, pod.Spec.Containers[0].Name)) }
}

func (f fixture) events() string {
	events := &corev1.EventList{}
	f.must(f.Client.List(f.Context(), events, client.InNamespace(f.namespace)))
	var text string
	for _, event := range events.Items {
		text += event.Reason + ": " + event.Message + "\n"
	}
	return text
}
