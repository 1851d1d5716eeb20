// Package integration tests KubeStow's real binaries against a real control plane.
package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
)

// patience is how long a test waits for something that should happen at once.
const patience = 3 * time.Minute

var (
	// runDir holds a directory for each cluster. Their logs are kept if a test fails.
	runDir string
	shared *cluster.Cluster

	startShared = sync.OnceValue(func() (err error) {
		shared, err = cluster.Start(context.Background(), cluster.Options{Dir: filepath.Join(runDir, "shared"), Nodes: cluster.DefaultNodes()})
		return err
	})
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	var err error
	if runDir, err = os.MkdirTemp("", "kubestow-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if shared != nil {
		if err := stopCluster(shared); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL: the shared cluster:", err)
			code = 1
		}
	}
	if code == 0 {
		_ = os.RemoveAll(runDir)
	} else {
		fmt.Fprintln(os.Stderr, "The clusters' logs are in", runDir)
	}
	os.Exit(code)
}

// stopCluster also reports any process that crashed along the way.
func stopCluster(c *cluster.Cluster) error {
	crashes := c.Err()
	c.Stop()
	return errors.Join(crashes, cluster.RemoveData(c.Dir))
}

// sharedCluster has node-1 to node-6, with agents. A test that stops one of its
// components or fills its pools must not be parallel, and must put things back.
func sharedCluster(t *testing.T) *cluster.Cluster {
	t.Helper()
	must(t, startShared())
	return shared
}

// privateCluster starts a cluster for this test alone. It has only the nodes in opts.
func privateCluster(t *testing.T, opts cluster.Options) *cluster.Cluster {
	t.Helper()
	var err error
	opts.Dir, err = os.MkdirTemp(runDir, "private-")
	must(t, err)
	t.Log("Private cluster in", opts.Dir)
	c, err := cluster.Start(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, stopCluster(c)) })
	return c
}

// addNode adds a node until the test ends. On the shared cluster, taint it to keep other tests' pods off.
func addNode(t *testing.T, c *cluster.Cluster, spec cluster.NodeSpec) *cluster.Node {
	t.Helper()
	node, err := c.AddNode(t.Context(), spec)
	must(t, err)
	t.Cleanup(func() {
		if node.Agent != nil && node.Agent.Err() != nil {
			t.Error(node.Agent.Err())
		}
		must(t, node.Remove(context.Background()))
	})
	return node
}

// newNamespace makes a namespace that has opted in to the profile, or has not
// if profile is empty. Its deletion begins when the test ends.
func newNamespace(t *testing.T, c *cluster.Cluster, profile string) string {
	t.Helper()
	labels := map[string]string{}
	if profile != "" {
		labels[v1alpha1.LabelProfile] = profile
	}
	name, err := c.CreateNamespace(t.Context(), "test", labels)
	must(t, err)
	t.Cleanup(func() {
		must(t, client.IgnoreNotFound(c.Clientset.CoreV1().Namespaces().Delete(context.Background(), name, metav1.DeleteOptions{})))
	})
	return name
}

// managerClient has the rights of the manager that is installed in a namespace.
func managerClient(t *testing.T, c *cluster.Cluster, namespace string) client.Client {
	t.Helper()
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":stow-manager"
	manager, err := client.New(config, client.Options{Scheme: c.Client.Scheme()})
	must(t, err)
	return manager
}

// stopComponent stops a component, and makes sure that it runs again when the test ends.
func stopComponent(t *testing.T, component *cluster.Component) {
	t.Helper()
	component.Stop()
	t.Cleanup(func() { must(t, component.Start(context.Background())) })
}

// kubectl runs kubectl as the admin, and returns its standard output.
func kubectl(t *testing.T, c *cluster.Cluster, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), args...)
	must(t, err)
	return out
}

// eventually polls until check returns nil, or fails the test with its last error.
func eventually(t *testing.T, check func(ctx context.Context) error) {
	t.Helper()
	// Not t.Context, which is already cancelled when clean-ups run.
	must(t, process.Poll(context.Background(), patience, check))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
