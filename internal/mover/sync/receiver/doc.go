// Package receiver is `stow-mover receive`: it keeps a directory a copy of a
// sender's. It trusts the sender with the content of files and nothing else: it
// runs the rsync that writes, and does all deleting itself, behind the guards.
//
// A run starts in receiver.go, takes a sender in peer.go, and waits in loop.go for
// a pass to be due. The pass is in pass.go, and each of its steps has a file:
//
//  1. compare.go asks for a listing, which planner.go turns into a plan.
//  2. owners.go checks that the application could use the copies.
//  3. judge.go asks package guard about the deletions. Nothing has changed so far.
//  4. prepare.go saves the state, and deletes or moves files to the trash (trash.go).
//  5. copy.go runs rsync. An empty target is filled by way of firstcopy.go.
//  6. outcome.go flushes, records and reports, and pause.go stands still for a snapshot.
//
// The steps reach the target through volume.go and remove.go, and the receiver's
// own files on it through statedir.go and state.go.
package receiver
