// Package peers runs a Dataset's movers and servers as processes on one
// machine, for tests and benchmarks. It plays the controller with the real
// layout of the chain, the agent with the least that publishes a copy, and the
// network with a link for each node that can be slowed or cut.
package peers

import (
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"kubestow.io/kubestow/internal/policy/chain"
	"kubestow.io/kubestow/internal/protocol/datasetdir"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/internal/protocol/peercert"
	cluster "kubestow.io/kubestow/test/cluster/process"
)

// contentDir is where in staging a mover puts the files.
const contentDir = "content"

const loopback = "127.0.0.1"

// A Dataset is a key, and the nodes that have it.
type Dataset struct {
	// Spec is what each mover starts from. Its BandwidthLimit also caps the links of new nodes.
	Spec moverapi.ImportSpec

	binary, dir string
	nodes       []*Node
	ports       cluster.Ports
}

// New keeps all nodes under dir.
func New(binary, dir string, spec moverapi.ImportSpec) (*Dataset, error) {
	spec.Owner, spec.Path, spec.Peers.KeyDir = "dataset", contentDir+"/", filepath.Join(dir, "key")
	pair, err := peercert.SelfSigned(peercert.Request{Subject: pkix.Name{CommonName: "peers"}})
	if err != nil {
		return nil, err
	}
	return &Dataset{Spec: spec, binary: binary, dir: dir}, errors.Join(
		os.MkdirAll(spec.Peers.KeyDir, 0o755),
		os.WriteFile(filepath.Join(spec.Peers.KeyDir, moverapi.KeyPeerCert), pair.Cert, 0o600),
		os.WriteFile(filepath.Join(spec.Peers.KeyDir, moverapi.KeyPeerKey), pair.Key, 0o600),
	)
}

// Close ends every process and link.
func (d *Dataset) Close() {
	for _, n := range d.nodes {
		n.Kill()
		n.Link.Close()
	}
	d.ports.Release()
}

// A Node has one copy's directory, and runs one process at a time.
type Node struct {
	*process
	// Dir is laid out as a copy's directory is on a real node.
	Name, Dir string
	// Link carries what the node sends to its peers.
	Link *Link
	// List is the digest of its published copy's list.
	List string

	dataset            *Dataset
	listen, assignment string
}

// AddNode makes a node that has nothing yet.
func (d *Dataset) AddNode() (*Node, error) {
	name := fmt.Sprint("node-", len(d.nodes))
	n := &Node{Name: name, Dir: filepath.Join(d.dir, name), dataset: d}
	if err := os.MkdirAll(n.Dir, 0o755); err != nil {
		return nil, err
	}
	port, err := d.ports.Reserve(loopback)
	if err != nil {
		return nil, err
	}
	n.listen = cluster.Address(loopback, port)
	if n.Link, err = NewLink(n.listen, d.Spec.BandwidthLimit); err != nil {
		return nil, err
	}
	d.nodes = append(d.nodes, n)
	return n, nil
}

func (n *Node) path(names ...string) string {
	return filepath.Join(append([]string{n.Dir}, names...)...)
}

// Staged is where the mover leaves the files that it has fetched.
func (n *Node) Staged() string { return n.path(datasetdir.Staging, contentDir) }

// Data is the published copy.
func (n *Node) Data() string { return n.path(datasetdir.Data) }

// Copy starts a mover.
func (n *Node) Copy() (err error) {
	spec := n.dataset.Spec
	spec.Dir, spec.ResultFile = n.path(datasetdir.Staging), n.path("result")
	spec.Peers.Address, spec.Peers.File, spec.Peers.BaseDir = n.listen, n.path("assignment"), n.path(datasetdir.Base)
	n.process, err = start(n.dataset.binary, n.path("log"), spec.Args())
	return err
}

// Serve starts a server of the copy that is published on a node, which may be another Dataset's.
func (n *Node) Serve(published *Node) (err error) {
	spec := moverapi.ServeSpec{Dir: published.Dir, Address: n.listen, KeyDir: n.dataset.Spec.Peers.KeyDir}
	n.List = published.List
	n.process, err = start(n.dataset.binary, n.path("log"), spec.Args())
	return err
}

// Result is that of the last mover to end.
func (n *Node) Result() (moverapi.Result, error) {
	text, err := os.ReadFile(n.path("result"))
	if err != nil {
		return moverapi.Result{}, err
	}
	return moverapi.ParseResult(string(text))
}

// Members gives nodes as the controller sees their pods.
func Members(nodes ...*Node) (members []chain.Member) {
	for _, n := range nodes {
		members = append(members, chain.Member{Pod: n.Name, Peer: moverapi.Peer{Node: n.Name, Address: n.Link.Address()}, Assignment: n.assignment})
	}
	return members
}

// Assign tells the movers what the controller would.
func (d *Dataset) Assign(facts chain.Facts) error {
	for name, text := range chain.Assign(facts) {
		n := d.nodes[slices.IndexFunc(d.nodes, func(n *Node) bool { return n.Name == name })]
		n.assignment = text
		// Kubelet too changes the file in one step.
		if err := errors.Join(os.WriteFile(n.path("next"), []byte(text), 0o644), os.Rename(n.path("next"), n.path("assignment"))); err != nil {
			return err
		}
	}
	return nil
}
