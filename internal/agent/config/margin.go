package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Margin is how much must stay free: a share of the whole, or a fixed amount.
type Margin struct {
	Percent float64
	Amount  int64
}

// Of returns the margin for a whole of the given size, rounded up.
func (m Margin) Of(whole int64) int64 {
	return m.Amount + int64(math.Ceil(float64(whole)*m.Percent/100))
}

func parseMargin(text string) (Margin, error) {
	number, isShare := strings.CutSuffix(text, "%")
	if !isShare {
		amount, err := ParseAmount(text)
		return Margin{Amount: amount}, err
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || math.IsNaN(percent) || percent < 0 || percent >= 100 {
		return Margin{}, fmt.Errorf("%q is not a percentage from 0 to below 100", text)
	}
	return Margin{Percent: percent}, nil
}

const maxAmount = 1 << 60

// amountPattern is narrower than a Kubernetes quantity. It has no fractional
// suffixes (500m is half a byte) and no exponents that take minutes to expand.
var amountPattern = regexp.MustCompile(`^[0-9]{1,20}(\.[0-9]{1,20})?([KMGTPE]i|[kMGTPE]|e\+?[0-9]{1,2})?$`)

// ParseAmount reads a whole number, such as 500Mi.
func ParseAmount(text string) (int64, error) {
	if !amountPattern.MatchString(text) {
		return 0, fmt.Errorf("%q is not an amount such as 500Mi, 10G or 1.5Ti", text)
	}
	q, err := resource.ParseQuantity(text)
	if err != nil || q.CmpInt64(maxAmount) > 0 {
		return 0, fmt.Errorf("%q is more than 1Ei", text)
	}
	// A bare fraction is a share with its percent sign forgotten.
	if _, err := strconv.ParseFloat(text, 64); err == nil && q.CmpInt64(q.Value()) != 0 {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return q.Value(), nil
}
