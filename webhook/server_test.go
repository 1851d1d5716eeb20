package webhook

import (
	"testing"

	"github.com/spf13/pflag"
)

func TestBadFlags(t *testing.T) {
	for flag, want := range map[string]string{
		"--extra-dns-name=127.0.0.1":  `--extra-dns-name: "127.0.0.1" is not a DNS name, such as localhost`,
		"--webhook-bind-address=9443": `--webhook-bind-address: "9443" is not an address with a port, such as :9443`,
		"--webhook-bind-address=:0":   `--webhook-bind-address: ":0" is not an address with a port, such as :9443`,
	} {
		var s Server
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		s.AddFlags(flags)
		if err := flags.Parse([]string{flag}); err != nil {
			t.Fatal(err)
		}
		if _, err := s.ManagerOptions("kubestow-system"); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", flag, err, want)
		}
	}
}
