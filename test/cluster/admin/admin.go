// Package admin is a test's access to a cluster, whatever runs that cluster:
// clients, kubectl and helm, all bound to one explicit kubeconfig.
package admin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/process"
)

// ChartDir is where the Helm chart lies in the repository.
const ChartDir = "manifests/chart"

// Access may do anything in its cluster.
type Access struct {
	Config *rest.Config
	// Client has no cache, and knows KubeStow's kinds.
	Client     client.WithWatch
	Clientset  kubernetes.Interface
	Kubeconfig string
	// Root is the repository.
	Root string

	home string
}

// Connect uses the current context of the kubeconfig, and reads no other file.
// Commands keep their caches in home. All three paths are absolute.
func Connect(root, kubeconfig, home string) (*Access, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, err
	}
	a := &Access{Kubeconfig: kubeconfig, Root: root, home: home}
	if a.Config, err = clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig(); err != nil {
		return nil, fmt.Errorf("%s: %w", kubeconfig, err)
	}
	a.Config.QPS = -1 // The server's own fairness is limit enough.
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	if a.Client, err = client.NewWithWatch(a.Config, client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	if a.Clientset, err = kubernetes.NewForConfig(a.Config); err != nil {
		return nil, err
	}
	return a, nil
}

// Command prepares a short run of a program in bin/, such as kubectl, in the
// repository's root. It can reach this cluster and no other.
func (a *Access) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	bin := filepath.Join(a.Root, "bin")
	cmd := exec.CommandContext(ctx, filepath.Join(bin, program), args...) //nolint:gosec // One of our own programs.
	cmd.Dir = a.Root
	cmd.Env = []string{"KUBECONFIG=" + a.Kubeconfig, "HOME=" + a.home, "PATH=" + bin}
	return cmd
}

// Kubectl runs kubectl, which finds `kubectl stow`, and returns its standard
// output. An error includes its standard error.
func (a *Access) Kubectl(ctx context.Context, args ...string) (string, error) {
	if len(args) > 0 && args[0] == "stow" {
		if err := process.RequireBinaries(filepath.Join(a.Root, "bin"), "kubectl-stow"); err != nil {
			return "", err
		}
	}
	return process.Output(a.Command(ctx, "kubectl", args...))
}

// RepositoryRoot finds the repository that contains the working directory.
func RepositoryRoot() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ChartDir)); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("found no %s in or above %s; run this within the KubeStow repository", ChartDir, start)
		}
	}
}
