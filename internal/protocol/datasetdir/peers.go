package datasetdir

import "kubestow.io/kubestow/internal/protocol/moverapi"

// Names in a copy's directory, by which copies are made from other copies.
const (
	// List is the published copy's list of files, in the format of package filelist.
	List = "list"
	// Base has a directory for each copy on the node whose files a mover may
	// take. Each contains a List, and Data made of hard links. Only the agent writes here.
	Base = "base"
)

// Names in the staging directory.
const (
	// StagedList is the list of all the copy's files.
	StagedList = moverapi.StateDir + "/list"
	// StagedLinks lists the files that the mover has left for the agent to link.
	// Each Target is relative to Base.
	StagedLinks = moverapi.StateDir + "/links"
)

// PeerName names the claim, and its volume, through which movers and servers
// read a copy's whole directory. They cannot write through it.
func PeerName(uid string) string { return "kubestow-peer-" + uid }
