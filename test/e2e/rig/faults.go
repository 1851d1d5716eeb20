package rig

import (
	"context"
	"os"
	"syscall"
	"time"
)

// StockTiming reports whether Kubernetes notices and gives up a lost node as late as it does by default.
func StockTiming() bool { return os.Getenv(envStockTiming) != "" }

// AwaitHealth waits until all nodes take pods, and KubeStow's own are in place.
func (s *Scenario) AwaitHealth() {
	s.Helper()
	for _, node := range s.nodes {
		s.Eventually(node.takesPods)
	}
	s.Eventually(s.installed)
}

// WithoutKubelet stops a node's kubelet for so long. Its pods keep running.
func (s *Scenario) WithoutKubelet(node *Node, d time.Duration) {
	s.Helper()
	s.needExclusive("WithoutKubelet")
	node.kubelet.Stop()
	time.Sleep(d)
	s.Must(node.startKubelet())
}

// WithoutAPIServer kills it, and starts it again after so long.
func (s *Scenario) WithoutAPIServer(d time.Duration) {
	s.Helper()
	s.needExclusive("WithoutAPIServer")
	s.Must(s.controlPlane.InterruptAPIServer(s.Context(), d))
}

// StallAPIServer has it answer nothing for so long, and keep its connections.
func (s *Scenario) StallAPIServer(d time.Duration) {
	s.Helper()
	s.needExclusive("StallAPIServer")
	s.Must(s.controlPlane.SignalAPIServer(syscall.SIGSTOP))
	time.Sleep(d)
	s.Must(s.controlPlane.SignalAPIServer(syscall.SIGCONT))
}

// LimitCPU leaves all of a node's processes that share of one core, until the test ends.
func (s *Scenario) LimitCPU(node *Node, share float64) {
	s.Helper()
	s.needExclusive("LimitCPU")
	s.Cleanup(func() { s.Must(node.LimitCPU(0)) })
	s.Must(node.LimitCPU(share))
}

// OnNode runs a program there.
func (s *Scenario) OnNode(node *Node, argv ...string) {
	s.Helper()
	if out, err := node.Command(context.Background(), argv...).CombinedOutput(); err != nil {
		s.Fatalf("running %q on %s: %v: %s", argv, node.Name, err, out)
	}
}
