// Package receiver is `stow-mover receive`: it keeps a directory a copy of a
// sender's. It trusts the sender with the content of files and nothing else: it
// runs the rsync that writes, and does all deleting itself, behind the guards.
//
// A run starts in receiver.go, takes a sender in peer.go, and waits in loop.go for
// a pass to be due, or to be asked for (last.go). The pass is in pass.go, and each
// of its steps has a file:
//
//  1. compare.go asks for a listing, which planner.go turns into a plan (plan.go).
//  2. owners.go checks that the application could use the copies.
//  3. judge.go asks package guard about the deletions. Nothing has changed so far.
//  4. stage.go puts names together out of sight, reusing renamed files (reuse.go).
//  5. The target changes in one of two ways:
//     switch.go takes it from one snapshot to the next by a journal (journalplan.go), and
//     update.go follows a live volume file by file, or fills an empty target by firstcopy.go.
//     Both fetch by copy.go, and delete by prune.go and trash.go.
//  6. outcome.go flushes, records (pointintime.go) and reports, and pause.go stands still for a snapshot.
//
// The steps reach the target through volume.go and remove.go, and the receiver's
// own files on it through statedir.go, state.go and partials.go.
package receiver
