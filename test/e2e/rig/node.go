package rig

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/e2e/sandbox"
)

// NodeGracePeriod is how long a node is silent before it counts as lost. Kubelets call every 4 seconds.
// Neither this nor DefaultToleration applies with StockTiming.
const NodeGracePeriod = 25 * time.Second

// DefaultToleration is how long Kubernetes leaves a pod on a lost node, in place of 5 minutes.
const DefaultToleration = 20 * time.Second

// Node is a machine with containerd, kubelet and kube-proxy. Its one disk contains
// KubeletRoot, DataPool, images and logs. Path reaches its files and sockets,
// and Command and Start run programs on it, also while it is cut off.
type Node struct {
	*sandbox.Machine
	Name, Address string

	podCIDR, zone  string
	cluster        *Cluster
	daemons        []*process.Process
	kubelet, proxy *process.Process
}

// Space measures the node's disk, in bytes.
func (n *Node) Space() (capacity, free int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(n.Path(sandbox.DiskPath), &stat)
	block := uint64(stat.Bsize)
	return int64(stat.Blocks * block), int64(stat.Bavail * block), err
}

// takesPods checks that the node is Ready and has no taint.
func (n *Node) takesPods(ctx context.Context) error {
	node := &corev1.Node{}
	if err := n.cluster.Client.Get(ctx, client.ObjectKey{Name: n.Name}, node); err != nil {
		return err
	}
	if len(node.Spec.Taints) > 0 {
		return fmt.Errorf("%s has the taint %s", n.Name, node.Spec.Taints[0].Key)
	}
	for _, condition := range node.Status.Conditions {
		if (condition.Type == corev1.NodeReady) != (condition.Status == corev1.ConditionTrue) {
			return fmt.Errorf("%s has %s=%s: %s", n.Name, condition.Type, condition.Status, condition.Message)
		}
	}
	return nil
}

// reported checks that the node's NodeDisk shows the free space as it is now.
func (n *Node) reported(ctx context.Context) error {
	capacity, free, err := n.Space()
	if err != nil {
		return err
	}
	disk := &v1alpha1.NodeDisk{}
	if err := n.cluster.Client.Get(ctx, client.ObjectKey{Name: n.Name}, disk); err != nil {
		return err
	}
	for _, fs := range disk.Status.Filesystems {
		// An agent reports a change of 1%.
		if max(fs.FreeBytes-free, free-fs.FreeBytes) <= capacity/80 {
			return nil
		}
	}
	return fmt.Errorf("%s has %d bytes free, but reports %q", n.Name, free, disk.Status.Summary)
}

// Nodes gives node-1 to node-3, in zone-a to zone-c. It skips the test on another cluster.
func (s *Scenario) Nodes() []*Node {
	s.Helper()
	s.NeedNodes()
	return s.nodes
}

// Node gives the named node. It skips the test on another cluster.
func (s *Scenario) Node(name string) *Node {
	s.Helper()
	s.NeedNodes()
	node := s.node(name)
	if node == nil {
		s.Fatalf("there is no node %q", name)
	}
	return node
}

// Fill takes space on the node's disk until that share of it is used, and waits
// for the agent to report it. The space is freed when the test ends.
func (s *Scenario) Fill(node *Node, share float64) {
	s.Helper()
	s.needExclusive("Fill")
	capacity, free, err := node.Space()
	s.Must(err)
	size := free - int64(float64(capacity)*(1-share))
	if size <= 0 {
		s.Fatalf("%s has only %d of %d bytes free, so more than %.2f is used already", node.Name, free, capacity, share)
	}
	file, err := os.CreateTemp(node.Path(sandbox.DiskPath), "filler-")
	s.Must(err)
	s.Cleanup(func() { s.Must(os.Remove(file.Name())) })
	s.Must(file.Close())
	s.Must(run(s.Context(), "fallocate", "--length", strconv.FormatInt(size, 10), file.Name()))
	s.Eventually(node.reported)
}

// CutOff drops all traffic to and from the node and its pods, which keep
// running. It returns at once. The node is back on heal, or when the test ends.
// While node-1 is cut off, the test process itself cannot reach cluster IPs.
func (s *Scenario) CutOff(node *Node) (heal func()) {
	s.Helper()
	s.needExclusive("CutOff")
	heal = func() {
		s.Must(ip(context.Background(), "link set "+node.Name+" master "+bridge))
		s.Must(s.tellDrivers(node, false))
	}
	s.Cleanup(heal)
	// The link stays up, so that the node gets no hint.
	s.Must(ip(s.Context(), "link set "+node.Name+" nomaster"))
	s.Must(s.tellDrivers(node, true))
	return heal
}

// DeleteNode deletes the object, and leaves the machine running. It registers again
// when the test ends, and must not be cut off by then.
func (s *Scenario) DeleteNode(node *Node) {
	s.Helper()
	s.needExclusive("DeleteNode")
	// It would end by itself once it heard of that.
	node.proxy.Stop()
	s.Kubectl("delete", "node", node.Name)
	s.Cleanup(func() {
		// A kubelet registers only as it starts.
		node.kubelet.Stop()
		s.Must(node.startKubelet())
		s.Must(node.kubelet.WaitReady(context.Background(), node.takesPods))
		s.Must(node.startProxy())
	})
}
