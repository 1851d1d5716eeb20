// Package fanout makes one copy of a Dataset, and feeds the others meanwhile.
//
// A copy is a plan, which is a list of files, filled in order. Each file comes
// from another copy on the node, else from a peer, else from the origin. So how
// far a copy is, is one position, and a peer can read up to there while it moves.
//
//	mover.go     a run, from the choice between peers and origin to the last reader
//	follow*.go   fill from peers: whom to read, which plan to take, whose word counts
//	lead.go      or from the origin, and from other Datasets' servers
//	finish.go    write the lists that the agent publishes the copy by
//	plan.go      a list of files on disk, in blocks
//	tree*.go     the files of one plan: writing, saving the position, changing the plan
//	catalog.go   find a file in other copies by its content
//	server.go    the peers' protocol, with client.go, wire.go and tls.go
//
// Bytes are passed on before they are verified, but a file's sum only after. A
// file counts once it has the sum that came with it. A copy is published only if
// its whole list has the digest that the controller, or else the first mover,
// gives. A mover that turns to the origin keeps only what the first mover sent
// it, or a digest will check. So a lie of any other peer costs only time.
//
// Its state is in the importer's work directory:
//
//	copy/plan      the list, whose sums may be missing
//	copy/sums      the SHA-256 of each file that was verified, at its index
//	copy/journal   the position up to which all is flushed
//	copy/tree/     the files, except those that another copy on the node has
//	copy-next/, copy-old/   the same, while the plan changes
package fanout
