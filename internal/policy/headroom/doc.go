// Package headroom owns the arithmetic of disk placement:
//
//	headroom = measured free − Σ max(0, promised − already written) − margin
//
// A [Ledger] takes reports and promises and keeps a [Budget] for each node. It
// does no I/O and reads no clock, so the scheduler and the CLI share it.
package headroom
