package failover

import (
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/pflag"

	"kubestow.io/kubestow/internal/policy/nodeloss"
)

// Options are the flags that set the limits on failover.
type Options struct{ nodeloss.Limits }

// AddFlags binds the options to flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.DryRun, "failover-dry-run", false, "Only report the pods that would be failed over. Held pods are gated all the same.")
	flags.StringVar(&o.MaxLostNodes, "failover-max-lost-nodes", "34%", "Fail nothing over with more nodes unreachable: a count, or a percentage, which allows at least one.")
	flags.DurationVar(&o.SettleTime, "failover-settle-time", 20*time.Second, "The least wait after a start, an API outage, or a time with too many nodes unreachable.")
	flags.IntVar(&o.PodsPerMinute, "failover-pods-per-minute", 120, "How many pods may be failed over in a minute, and at once.")
	flags.DurationVar(&o.Backoff.Initial, "failover-initial-backoff", 30*time.Second, "The pause before a workload's replacement pod is failed over too. It doubles each time.")
	flags.DurationVar(&o.Backoff.Max, "failover-max-backoff", 10*time.Minute, "The longest such pause.")
}

var countOrPercentage = regexp.MustCompile(`^([1-9][0-9]{0,5}|([1-9][0-9]?|100)%)$`)

// Validate names the first flag with a bad value.
func (o *Options) Validate() error {
	switch {
	case !countOrPercentage.MatchString(o.MaxLostNodes):
		return fmt.Errorf("--failover-max-lost-nodes: %q is not a count from 1 or a percentage from 1%% to 100%%", o.MaxLostNodes)
	case o.SettleTime < 0:
		return fmt.Errorf("--failover-settle-time: %s is negative", o.SettleTime)
	case o.PodsPerMinute < 1:
		return fmt.Errorf("--failover-pods-per-minute: %d is less than 1; to delete nothing, use --failover-dry-run", o.PodsPerMinute)
	case o.Backoff.Initial <= 0:
		return fmt.Errorf("--failover-initial-backoff: %s is not a pause, such as 30s", o.Backoff.Initial)
	case o.Backoff.Max <= 0:
		return fmt.Errorf("--failover-max-backoff: %s is not a pause, such as 10m", o.Backoff.Max)
	}
	return nil
}
