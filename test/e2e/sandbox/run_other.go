//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

// Init does nothing on this system.
func Init() {}

// Run fails on this system.
func Run(context.Context, ...string) (int, error) {
	return 0, errors.New("real kubelets need Linux")
}
