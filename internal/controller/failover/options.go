package failover

import (
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubestow.io/kubestow/internal/policy/retry"
)

// Options are the limits on failover. None of them touches the gate.
type Options struct {
	dryRun        bool
	maxLostNodes  string
	settleTime    time.Duration
	podsPerMinute int
	backoff       retry.Backoff
}

// AddFlags binds the options to flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.dryRun, "failover-dry-run", false, "Only report the pods that would be failed over. Held pods are gated all the same.")
	flags.StringVar(&o.maxLostNodes, "failover-max-lost-nodes", "34%", "Fail nothing over with more nodes unreachable: a count, or a percentage, which allows at least one.")
	flags.DurationVar(&o.settleTime, "failover-settle-time", 20*time.Second, "The least wait after a start, an API outage, or a time with too many nodes unreachable.")
	flags.IntVar(&o.podsPerMinute, "failover-pods-per-minute", 120, "How many pods may be failed over in a minute, and at once.")
	flags.DurationVar(&o.backoff.Initial, "failover-initial-backoff", 30*time.Second, "The pause before a workload's replacement pod is failed over too. It doubles each time.")
	flags.DurationVar(&o.backoff.Max, "failover-max-backoff", 10*time.Minute, "The longest such pause.")
}

var countOrPercentage = regexp.MustCompile(`^([1-9][0-9]{0,5}|([1-9][0-9]?|100)%)$`)

// Validate names the first flag with a bad value.
func (o *Options) Validate() error {
	switch {
	case !countOrPercentage.MatchString(o.maxLostNodes):
		return fmt.Errorf("--failover-max-lost-nodes: %q is not a count from 1 or a percentage from 1%% to 100%%", o.maxLostNodes)
	case o.settleTime < 0:
		return fmt.Errorf("--failover-settle-time: %s is negative", o.settleTime)
	case o.podsPerMinute < 1:
		return fmt.Errorf("--failover-pods-per-minute: %d is less than 1; to delete nothing, use --failover-dry-run", o.podsPerMinute)
	case o.backoff.Initial <= 0:
		return fmt.Errorf("--failover-initial-backoff: %s is not a pause, such as 30s", o.backoff.Initial)
	case o.backoff.Max <= 0:
		return fmt.Errorf("--failover-max-backoff: %s is not a pause, such as 10m", o.backoff.Max)
	}
	return nil
}

// allowedLost is how many of so many nodes may be lost without the brake.
func (o *Options) allowedLost(nodes int) int {
	// Validate has refused what would fail.
	allowed, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(o.maxLostNodes)), nodes, false)
	return max(allowed, 1)
}
