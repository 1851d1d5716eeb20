package controller

import (
	"testing"

	"github.com/spf13/pflag"
)

func TestBadFlags(t *testing.T) {
	for flag, want := range map[string]string{
		"--mover-image=":               `--mover-image: "" is not an image, such as registry.example/kubestow:v1`,
		"--mover-image-pull-policy=x":  `--mover-image-pull-policy: "x" is not Always, IfNotPresent or Never`,
		"--namespace=":                 `--namespace: "" is not a namespace name, such as kubestow-system`,
		"--failover-max-lost-nodes=0":  `--failover-max-lost-nodes: "0" is not a count from 1 or a percentage from 1% to 100%`,
		"--failover-settle-time=-1s":   `--failover-settle-time: -1s is negative`,
		"--failover-pods-per-minute=0": `--failover-pods-per-minute: 0 is less than 1; to delete nothing, use --failover-dry-run`,
		"--failover-max-backoff=0":     `--failover-max-backoff: 0s is not a pause, such as 10m`,
	} {
		var o Options
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		o.AddFlags(flags)
		if err := flags.Parse([]string{flag}); err != nil {
			t.Fatal(err)
		}
		if err := o.validate(); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", flag, err, want)
		}
	}
}
