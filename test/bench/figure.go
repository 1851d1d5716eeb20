package main

import (
	"math"
	"strconv"
)

// A figure is one of our measurements divided by a peer's.
type figure struct {
	// name is unique within the benchmark.
	name       string
	ours, peer float64
	unit       string
	// target is nil for a figure that is only there for comparison.
	target *target
}

// A target bounds the ratio: from below for rates, from above for costs.
type target struct {
	ratio   float64
	ceiling bool
}

func (f figure) ratio() float64 { return f.ours / f.peer }

// measured is false if either side has no real measurement, which could
// otherwise pass for an endless lead.
func (f figure) measured() bool {
	return f.ours > 0 && f.peer > 0 && !math.IsInf(f.ours, 0) && !math.IsInf(f.peer, 0)
}

func (f figure) met() bool {
	switch {
	case !f.measured():
		return false
	case f.target == nil:
		return true
	case f.target.ceiling:
		return f.ratio() <= f.target.ratio
	}
	return f.ratio() >= f.target.ratio
}

// formatNumber keeps at least three significant digits, and uses no exponent.
func formatNumber(n float64) string {
	decimals := 0
	for scaled := n; scaled > 0 && scaled < 100; scaled *= 10 {
		decimals++
	}
	return strconv.FormatFloat(n, 'f', decimals, 64)
}
