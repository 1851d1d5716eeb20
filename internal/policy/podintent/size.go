package podintent

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// MaxBytes, 32Pi, bounds every size that this package returns, and the sum of
// a pod's annotation.
const MaxBytes int64 = 1 << 55

// maxSizeLength keeps arbitrary-precision arithmetic cheap.
const maxSizeLength = 32

var errNotASize = errors.New(`is not a size; write one such as "10Gi", "10G" or "1.5Ti"`)

// parseSize reads a Kubernetes quantity that makes sense as bytes. Its errors
// continue a sentence whose subject is the text.
func parseSize(text string) (int64, error) {
	if len(text) > maxSizeLength {
		return 0, errNotASize
	}
	unsigned, negative := strings.CutPrefix(text, "-")
	unit := strings.TrimLeft(unsigned, "0123456789.")
	number := unsigned[:len(unsigned)-len(unit)]
	value, err := strconv.ParseFloat(number, 64)
	switch {
	case err != nil:
		return 0, errNotASize
	case negative:
		return 0, errors.New(`is negative; write a size such as "10Gi"`)
	case unit == "" && value != math.Trunc(value):
		return 0, fmt.Errorf("is not a whole number of bytes; add a unit, as in %q", number+"Gi")
	case !isUnit(unit):
		return 0, explainUnit(number, unit)
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return 0, errNotASize
	}
	if quantity.CmpInt64(MaxBytes) > 0 {
		return 0, fmt.Errorf(`is more than the limit of %s; write a size such as "10Gi"`, FormatBytes(MaxBytes))
	}
	return quantity.Value(), nil
}

func isUnit(unit string) bool {
	switch unit {
	case "", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei":
		return true
	}
	// An exponent, as in 1e9. A long one would take minutes to expand.
	exponent := unit[1:]
	return (unit[0] == 'e' || unit[0] == 'E') && len(exponent) <= 2 && strings.Trim(exponent, "0123456789") == "" && exponent != ""
}

// explainUnit guesses what was meant by a unit such as GB, gi or m.
func explainUnit(number, unit string) error {
	if unit == "m" {
		return fmt.Errorf("means thousandths of a byte; write %q or %q", number+"Mi", number+"M")
	}
	stem := strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(unit)), "B")
	if stem == "" {
		return fmt.Errorf("has an unknown unit; write %q for bytes", number)
	}
	letter, binary := strings.CutSuffix(stem, "I")
	if len(letter) != 1 || !strings.Contains("KMGTP", letter) {
		return errNotASize
	}
	if binary {
		return fmt.Errorf("has an unknown unit; write %q", number+letter+"i")
	}
	return fmt.Errorf("has an unknown unit; write %q (powers of 1000) or %q (powers of 1024)",
		number+strings.Replace(letter, "K", "k", 1), number+letter+"i")
}

// QuantityBytes converts a quantity to bytes, clamped to between 0 and MaxBytes.
// Quantity.Value alone wraps around on values that the API server accepts.
func QuantityBytes(q resource.Quantity) int64 {
	switch {
	case q.Sign() <= 0:
		return 0
	case q.AsApproximateFloat64() >= float64(MaxBytes):
		return MaxBytes
	}
	return q.Value()
}

// FormatBytes writes a size for people, to at most two decimals: 512Mi, 1.5Gi.
func FormatBytes(bytes int64) string {
	value, unit := float64(bytes), ""
	for _, next := range [...]string{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"} {
		if math.Abs(value) < 1023.995 {
			break
		}
		value, unit = value/1024, next
	}
	return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64) + unit
}
