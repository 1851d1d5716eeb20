// Package rig runs end-to-end scenarios against the built image and chart, on a
// cluster of real kubelets that it starts in a sandbox, or on the one that
// E2E_KUBECONFIG names. A test begins with Shared or Exclusive.
package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"kubestow.io/kubestow/test/cluster/admin"
	"kubestow.io/kubestow/test/e2e/sandbox"
)

// The environment that a run reads. CONTRIBUTING.md describes it.
const (
	envKubeconfig = "E2E_KUBECONFIG"
	envImage      = "E2E_IMAGE"
	envBusybox    = "E2E_BUSYBOX"
	envValues     = "E2E_VALUES"
	envHold       = "E2E_HOLD"
	// envReleased names a checkout of the last release, with its image built. The run then begins with that installed.
	envReleased = "E2E_RELEASED"
	// envStockTiming leaves Kubernetes' waits for a lost node as they are by default.
	envStockTiming = "E2E_STOCK_TIMING"
	// envKubeletStatus is kubelet's nodeStatusUpdateFrequency, with envStockTiming.
	envKubeletStatus = "E2E_KUBELET_STATUS"
	// envDir passes the run's directory into the sandbox.
	envDir = "KUBESTOW_E2E_DIR"
)

// Main is the whole of a TestMain.
func Main(m *testing.M) {
	sandbox.Init()
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())
	var err error
	if sandbox.Inside() {
		err = runScenarios(m, os.Getenv(envDir), startOwnCluster)
	} else {
		err = supervise(m)
	}
	if err == nil {
		os.Exit(0)
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
	}
	os.Exit(1)
}

var errReported = errors.New("a failure that was already printed")

// supervise owns the run's directory, of which only a failed run's logs stay.
func supervise(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "kubestow-e2e-")
	if err != nil {
		return err
	}
	scratch := filepath.Join(dir, "scratch")
	defer func() {
		if err != nil {
			_ = os.RemoveAll(scratch)
			if os.Remove(dir) != nil {
				fmt.Fprintln(os.Stderr, "The logs are in", filepath.Join(dir, "logs"))
			}
			return
		}
		err = os.RemoveAll(dir)
	}()
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return err
	}
	if os.Getenv(envKubeconfig) != "" {
		return runScenarios(m, dir, connectToCluster)
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	// An interrupted test does not get to remove its temporary files.
	code, err := sandbox.Run(ctx, envDir+"="+dir, "TMPDIR="+scratch, "GOTMPDIR="+scratch)
	if err := sandbox.ReleaseLoops(dir); err != nil {
		fmt.Fprintln(os.Stderr, "Loop devices may be left:", err)
	}
	switch {
	case err != nil && ctx.Err() == nil:
		return fmt.Errorf("%w; to use an existing cluster instead, set %s", err, envKubeconfig)
	case code != 0:
		return errReported
	}
	return err
}

func runScenarios(m *testing.M, dir string, connect func(context.Context, *Cluster) error) error {
	// Every scenario is parallel to Go, and waits for its turn in Shared or Exclusive.
	if err := flag.Set("test.parallel", "10000"); err != nil {
		return err
	}
	root, err := admin.RepositoryRoot()
	if err != nil {
		return err
	}
	ctx, began := context.Background(), time.Now()
	c := &Cluster{Access: &admin.Access{Root: root}, dir: dir}
	defer c.savePodLogs()
	if err := connect(ctx, c); err != nil {
		return errors.Join(err, c.crashes())
	}
	fmt.Printf("The cluster is up after %s. Logs go to %s.\n", time.Since(began).Round(time.Second), c.log(""))

	if err = c.installFirst(ctx); err != nil {
		c.describe("install", SystemNamespace)
	} else {
		fmt.Printf("KubeStow is installed after %s.\n", time.Since(began).Round(time.Second))
		cluster = c
		if m.Run() != 0 {
			err = errReported
		}
	}
	if !c.HasNodes() {
		return unreported(err, c.Uninstall(ctx))
	}
	if os.Getenv(envHold) != "" {
		c.stayUp(err)
	}
	return unreported(err, c.crashes())
}

// unreported keeps a later failure from being taken for the one already printed.
func unreported(first, later error) error {
	if later != nil && errors.Is(first, errReported) {
		return later
	}
	return errors.Join(first, later)
}

// stayUp keeps the cluster until the sandbox is killed.
func (c *Cluster) stayUp(result error) {
	if result != nil && !errors.Is(result, errReported) {
		fmt.Println("FAIL:", result)
	}
	namespace, _ := os.Readlink("/proc/self/ns/net") // Only a hint depends on it.
	fmt.Printf("The cluster stays up until Ctrl-C. To reach it:\n"+
		"  nsenter --net --target $(lsns -n -o NS,PID -t net | awk '\"net:[\" $1 \"]\" == \"%s\" { print $2 }') env KUBECONFIG=%s bash\n",
		namespace, c.Kubeconfig)
	for {
		time.Sleep(time.Hour)
	}
}
