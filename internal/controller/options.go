package controller

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/controller/failover"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/version"
	"kubestow.io/kubestow/webhook"
)

// Options are stow-manager's settings.
type Options struct {
	namespace         string
	webhookAddress    string
	metricsAddress    string
	healthAddress     string
	pprofAddress      string
	leaderElect       bool
	rotateCertificate bool
	extraDNSNames     []string
	moverImage        moverpod.Image
	installation      webhook.Installation
	failover          failover.Options
}

// AddFlags binds the settings to flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.namespace, "namespace", "kubestow-system", "The namespace that KubeStow is installed in.")
	flags.StringVar(&o.webhookAddress, "webhook-bind-address", ":9443", "Where to serve the webhooks.")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", ":8080", "Where to serve /metrics, or 0 for nowhere.")
	flags.StringVar(&o.healthAddress, "health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz, or 0 for nowhere.")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "Where to serve /debug/pprof, or 0 for nowhere. It asks for no credentials, so keep it to localhost.")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Let one replica at a time write. Every replica answers webhooks.")
	flags.BoolVar(&o.rotateCertificate, "rotate-certificate", true, "Issue and renew the certificate in the Secret "+secretName+". Turn it off if something else does.")
	flags.StringSliceVar(&o.extraDNSNames, "extra-dns-name", nil, "A name for the certificate beside the Service's. May be repeated.")
	flags.StringVar(&o.moverImage.Name, "mover-image", "localhost/kubestow:"+version.Version, "The image that holds stow-mover.")
	flags.StringVar((*string)(&o.moverImage.PullPolicy), "mover-image-pull-policy", string(corev1.PullIfNotPresent), "Always, IfNotPresent or Never. A Profile may override it.")
	flags.StringSliceVar(&o.moverImage.PullSecrets, "mover-image-pull-secrets", nil, "Names of Secrets, in each mover's own namespace, with which to pull that image.")
	flags.StringSliceVar(&o.installation.Pools, "pools", []string{v1alpha1.NodePool, "data"}, "The pools that the agents measure. A pod that names another gets a warning.")
	flags.StringSliceVar(&o.installation.StorageClasses, "pool-storage-classes", nil, "The storage classes that provision from pools. Pods with such claims are routed.")
	flags.StringSliceVar(&o.installation.SchedulerNames, "scheduler-names", []string{v1alpha1.DefaultSchedulerName}, "The names that stow-scheduler answers to.")
	o.failover.AddFlags(flags)
}

func (o *Options) validate() error {
	if len(validation.IsDNS1123Label(o.namespace)) > 0 {
		return fmt.Errorf("--namespace: %q is not a namespace name, such as kubestow-system", o.namespace)
	}
	for _, name := range o.extraDNSNames {
		// A name that cannot be verified would have the certificate reissued without end.
		if len(validation.IsDNS1123Subdomain(name)) > 0 || net.ParseIP(name) != nil {
			return fmt.Errorf("--extra-dns-name: %q is not a DNS name, such as localhost", name)
		}
	}
	if name := o.moverImage.Name; name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
		return fmt.Errorf("--mover-image: %q is not an image, such as registry.example/kubestow:v1", name)
	}
	if policy := o.moverImage.PullPolicy; !slices.Contains([]corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}, policy) {
		return fmt.Errorf("--mover-image-pull-policy: %q is not Always, IfNotPresent or Never", policy)
	}
	if _, _, err := o.webhookHostPort(); err != nil {
		return err
	}
	return o.failover.Validate()
}

func (o *Options) webhookHostPort() (string, int, error) {
	host, portText, splitErr := net.SplitHostPort(o.webhookAddress)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || port == 0 {
		return "", 0, fmt.Errorf("--webhook-bind-address: %q is not an address with a port, such as :9443", o.webhookAddress)
	}
	return host, int(port), nil
}
