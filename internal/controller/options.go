package controller

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kubestow.io/kubestow/internal/controller/failover"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/protocol/version"
)

// Options are the settings of the manager and its controllers.
type Options struct {
	namespace      string
	metricsAddress string
	healthAddress  string
	pprofAddress   string
	leaderElect    bool
	evictOverruns  bool
	moverImage     moverpod.Image
	failover       failover.Options
}

// AddFlags binds the settings to flags, with their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.namespace, "namespace", "kubestow-system", "The namespace that KubeStow is installed in.")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", ":8080", "Where to serve /metrics, or 0 for nowhere.")
	flags.StringVar(&o.healthAddress, "health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz, or 0 for nowhere.")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "Where to serve /debug/pprof, or 0 for nowhere. It asks for no credentials, so keep it to localhost.")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Let one replica at a time write. Every replica answers webhooks.")
	flags.BoolVar(&o.evictOverruns, "evict-overruns", true, "Evict a pod that writes past its kubestow.io/disk on a disk with no headroom. With false it is only warned.")
	flags.StringVar(&o.moverImage.Name, "mover-image", "localhost/kubestow:"+version.Version, "The image that holds stow-mover.")
	flags.StringVar((*string)(&o.moverImage.PullPolicy), "mover-image-pull-policy", string(corev1.PullIfNotPresent), "Always, IfNotPresent or Never. A Profile may override it.")
	flags.StringSliceVar(&o.moverImage.PullSecrets, "mover-image-pull-secrets", nil, "Names of Secrets, in each mover's own namespace, with which to pull that image.")
	o.failover.AddFlags(flags)
}

func (o *Options) validate() error {
	if len(validation.IsDNS1123Label(o.namespace)) > 0 {
		return fmt.Errorf("--namespace: %q is not a namespace name, such as kubestow-system", o.namespace)
	}
	if name := o.moverImage.Name; name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
		return fmt.Errorf("--mover-image: %q is not an image, such as registry.example/kubestow:v1", name)
	}
	if policy := o.moverImage.PullPolicy; !slices.Contains([]corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}, policy) {
		return fmt.Errorf("--mover-image-pull-policy: %q is not Always, IfNotPresent or Never", policy)
	}
	return o.failover.Validate()
}

// Namespace is the one that KubeStow is installed in.
func (o *Options) Namespace() string { return o.namespace }

// MoverImage is the image that has stow-mover.
func (o *Options) MoverImage() moverpod.Image { return o.moverImage }
