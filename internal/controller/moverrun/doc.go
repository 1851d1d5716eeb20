// Package moverrun is the lifecycle of a mover pod: starting it, observing it,
// replacing it, counting its failures, and following its progress. A controller
// supplies only the pod's spec and what its result means.
//
// A pass observes, decides with no client in hand, and then acts:
//
//	pod := runtime.Observe(ctx, object, found)
//	mover := &Mover{Pod: pod, ...}
//	mover.Settle(judge)             // What does the end of the pod mean?
//	outcome := mover.Advance(false) // Or Halt, or Finish.
//	owner.Apply(ctx, mover)         // Store the record, then delete the pod.
//	owner.Start(ctx, mover, launch) // If mover.Start is set.
//
// An owner with several movers has a Mover for each. One whose pods share their
// attempts, as the copies of a Dataset do, uses Attempts and Owner.Create alone.
//
// The count stays exact across crashes and stale caches because the record is stored
// with the owner's resource version as a precondition, and always before the pod is
// created or deleted. An attempt that is open and has no pod gets one, under the same number.
package moverrun
