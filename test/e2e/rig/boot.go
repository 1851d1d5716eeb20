package rig

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path"
	"text/template"

	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/e2e/sandbox"
)

const (
	nodeCount = 3
	diskBytes = 3 << 30
	// configDir is on each node.
	configDir = "/run/rig"
)

//go:embed config
var configFiles embed.FS

func newNode(c *Cluster, number int) *Node {
	return &Node{
		Name:    fmt.Sprintf("node-%d", number),
		Address: fmt.Sprintf("198.18.0.%d", 10+number),
		podCIDR: fmt.Sprintf("198.18.%d.0/24", number),
		zone:    fmt.Sprintf("zone-%c", 'a'+number-1),
		cluster: c,
	}
}

// start returns once the node takes pods, and has the images of these archives.
func (n *Node) start(ctx context.Context, archives ...string) (err error) {
	n.Machine, err = sandbox.StartMachine(ctx, sandbox.MachineSpec{
		Name: n.Name, DiskBytes: diskBytes, ScratchDir: n.cluster.scratch(""), LogPath: n.log("init"),
		Binds: map[string]string{sharedOnNode: sharedDir, binOnNode: controlplane.KubernetesDir(n.cluster.fromRoot("bin"))},
	})
	if err != nil {
		return err
	}
	if err := errors.Join(n.plugIn(ctx), n.writeConfig(), n.writeCredentials()); err != nil {
		return err
	}
	containerd, err := n.startDaemon("containerd", "--config="+configDir+"/containerd.toml")
	if err != nil {
		return err
	}
	err = containerd.WaitReady(ctx, func(context.Context) error {
		_, err := os.Stat(n.Path("/run/containerd/containerd.sock"))
		return err
	})
	if err != nil {
		return err
	}
	for _, archive := range archives {
		if err := n.importImage(ctx, archive); err != nil {
			return err
		}
	}
	if err := n.startKubelet(); err != nil {
		return err
	}
	if err := n.startProxy(); err != nil {
		return err
	}
	return n.kubelet.WaitReady(ctx, n.takesPods)
}

func (n *Node) startKubelet() (err error) {
	n.kubelet, err = n.startDaemon(binOnNode+"/kubelet", "--config="+configDir+"/kubelet.yaml", "--kubeconfig="+configDir+"/kubelet.kubeconfig",
		"--node-ip="+n.Address, "--node-labels=topology.kubernetes.io/zone="+n.zone, "-v=2")
	return err
}

func (n *Node) startProxy() (err error) {
	n.proxy, err = n.startDaemon(binOnNode+"/kube-proxy", "--config="+configDir+"/kube-proxy.yaml")
	return err
}

func (n *Node) log(name string) string {
	return n.cluster.log(path.Join(n.Name, name+".log"))
}

func (n *Node) startDaemon(argv ...string) (*process.Process, error) {
	daemon, err := n.Start(n.log(path.Base(argv[0])), argv...)
	if err == nil {
		n.daemons = append(n.daemons, daemon)
	}
	return daemon, err
}

func (n *Node) writeConfig() error {
	if err := os.MkdirAll(n.Path(configDir), 0o700); err != nil {
		return err
	}
	files, err := template.ParseFS(configFiles, "config/*")
	if err != nil {
		return err
	}
	values := struct {
		Dir, PodCIDR, Busybox, StatusFrequency string
		StockTiming                            bool
	}{configDir, n.podCIDR, busyboxImage, os.Getenv(envKubeletStatus), StockTiming()}
	for _, file := range files.Templates() {
		var text bytes.Buffer
		if err := file.Execute(&text, values); err != nil {
			return err
		}
		if err := os.WriteFile(n.configFile(file.Name()), text.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) writeCredentials() error {
	plane := n.cluster.controlPlane
	serving, err := plane.ServingCert(n.Name, n.Name, n.Address)
	if err != nil {
		return err
	}
	kubelet, err := plane.UserConfig("system:node:"+n.Name, "system:nodes")
	if err != nil {
		return err
	}
	proxy, err := plane.UserConfig("system:kube-proxy")
	if err != nil {
		return err
	}
	return errors.Join(
		serving.Write(n.configFile("kubelet")),
		os.WriteFile(n.configFile("ca.crt"), kubelet.CAData, 0o600),
		controlplane.WriteKubeconfig(n.configFile("kubelet.kubeconfig"), kubelet),
		controlplane.WriteKubeconfig(n.configFile("kube-proxy.kubeconfig"), proxy))
}

func (n *Node) configFile(name string) string {
	return n.Path(path.Join(configDir, name))
}
