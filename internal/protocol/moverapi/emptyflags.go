package moverapi

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
)

// RefuseEmptyFlags reports each flag that was given with no text, as from an unset
// variable. Taking it for absent would skip a checksum, or use another endpoint.
func RefuseEmptyFlags(flags *pflag.FlagSet) error {
	var errs []error

	flags.Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if len(values) == 0 || slices.Contains(values, "") {
			errs = append(errs, fmt.Errorf("--%s is empty: give it a value, or leave the flag out", f.Name))
		}
	})
	return errors.Join(errs...)
}
