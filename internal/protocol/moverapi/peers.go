package moverapi

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
)

const (
	// PeerPort is where a Dataset's movers and servers listen for each other.
	PeerPort          = "9181"
	PeerListenAddress = ":" + PeerPort

	// KeyPeerCert and KeyPeerKey are the files in a KeyDir. All of one Dataset's pods have the same.
	KeyPeerCert = "tls.crt"
	KeyPeerKey  = "tls.key"

	// AssignmentKey is the pod's annotation that has its Assignment.
	AssignmentKey = "dataset.kubestow.io/peers"
	// MaxBases bounds the copies that a mover looks into for files, on its node and again on others.
	MaxBases = 4

	// ServeCommand is the subcommand that takes a ServeSpec.
	ServeCommand = "serve"

	assignmentVersion = 1
)

// The values of Progress.From that are not a node's name.
const (
	FromOrigin = "the origin"
	FromBase   = "this node"
)

// PeerOptions make an import one copy of a Dataset, which it fills from other copies where it can.
type PeerOptions struct {
	// Address is where to serve the copy while it is made, as host:port.
	Address string
	// KeyDir contains the Dataset's key and certificate.
	KeyDir string
	// File has the Assignment. It may be missing or empty at first, and change at any time.
	File string
	// BaseDir is the copy's datasetdir.Base. It need not exist.
	BaseDir string
}

// A Peer is a mover or a server.
type Peer struct {
	// Node names it to users.
	Node    string `json:"node"`
	Address string `json:"address"`
	// List is the digest of a base's list of files.
	List string `json:"list,omitempty"`
}

// Assignment is what the controller tells one mover about the others.
type Assignment struct {
	Version int `json:"version"`
	// Place orders the movers: by zone, and within it. It stays for the pod's life.
	Place [2]int `json:"place"`
	// Peers are those to read from, the best first. With none, the mover reads the origin.
	Peers []Peer `json:"peers,omitempty"`
	// Head is the first mover, whose word on the content counts while no published copy is served.
	Head *Peer `json:"head,omitempty"`
	// Bases serve other Datasets' copies, for a mover that reads the origin.
	Bases []Peer `json:"bases,omitempty"`
	// List and Digest are those of a published copy's list of files, and of its content.
	List   string `json:"list,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Pending means that a server is on its way, and worth waiting for.
	Pending bool `json:"pending,omitempty"`
}

// Encode gives the value of the annotation.
func (a Assignment) Encode() string {
	a.Version = assignmentVersion
	// Strings and numbers always marshal.
	text, _ := json.Marshal(a)
	return string(text)
}

// ParseAssignment is the inverse of Encode.
func ParseAssignment(text string) (Assignment, error) {
	var a Assignment
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		return Assignment{}, err
	}
	if a.Version != assignmentVersion {
		return Assignment{}, fmt.Errorf("the list of peers has version %d, want %d", a.Version, assignmentVersion)
	}
	return a, nil
}

// Sources says how many bytes a run has taken from where.
type Sources struct {
	Origin int64 `json:"origin,omitempty"`
	Peers  int64 `json:"peers,omitempty"`
	// Base is what another copy on the node has, and so is not stored again.
	Base int64 `json:"base,omitempty"`
}

// ServeSpec is one run of `stow-mover serve`, which serves a published copy until it is stopped.
type ServeSpec struct {
	// Dir is the copy's directory, with its data and its list.
	Dir string
	// Address and KeyDir are as in PeerOptions.
	Address, KeyDir string
}

// AddFlags binds every field but Dir to a flag, and resets those fields.
func (s *ServeSpec) AddFlags(f *pflag.FlagSet) {
	addPeerFlags(f, &s.Address, &s.KeyDir)
}

func addPeerFlags(f *pflag.FlagSet, address, keyDir *string) {
	f.StringVar(address, "peer-address", "", "`host:port` on which to serve the copy to peers")
	f.StringVar(keyDir, "peer-key-dir", "", "`directory` with the "+KeyPeerCert+" and "+KeyPeerKey+" that all peers share")
}

// Args renders s as the arguments of stow-mover, as ImportSpec.Args does.
func (s ServeSpec) Args() []string {
	var bound ServeSpec
	flags := pflag.NewFlagSet(ServeCommand, pflag.ContinueOnError)
	bound.AddFlags(flags)
	bound = s
	return renderArgs(ServeCommand, flags, s.Dir)
}

// Validate reports why the mover would refuse s.
func (s ServeSpec) Validate() error {
	if s.Dir == "" || s.Address == "" || s.KeyDir == "" {
		return errors.New("serving needs a directory, --peer-address and --peer-key-dir")
	}
	return nil
}
