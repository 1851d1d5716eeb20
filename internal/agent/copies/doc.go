// Package copies keeps a node's copies of Datasets as its Node's labels ask. It
// is the only part of the agent that writes to a disk. Whatever a mover left is
// a tenant's, so nothing here follows a symlink or believes a digest.
//
// A new copy, a new version and a repair go through the same steps:
//
//	stage.go     link the files that the node has, and make the mover's directory
//	publish.go   take that directory away, add the linked files, and read them all
//	share.go     store once what another copy has too
//	repair.go    if the copy exists, make it equal to the result
//
// A published copy is then checked against its list of files (checker.go). One of
// the first release has no list, and is given one (takeup.go).
//
// The agent may be killed between any two system calls. So each step can be
// repeated, and the next follows from the disk and the order alone (step.go).
package copies
