// Package webhook is stow-manager's admission server and its routes.
//
// A request goes one way. Its handler, in admit.go, decodes it. internal/lookup
// reads what is needed of the cluster. With no further I/O, internal/mutate changes
// the pod, or internal/rules judges it. route.go answers.
package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/spf13/pflag"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/webhook/cert"
	"kubestow.io/kubestow/webhook/internal/lookup"
	"kubestow.io/kubestow/webhook/internal/rules"
)

// The chart's names for what the server may touch.
const (
	serviceName       = "stow-manager"
	secretName        = "stow-manager-tls"
	configurationName = "kubestow"
)

// Server serves the webhooks and keeps their certificate. Set it up with
// AddFlags, make a manager with its ManagerOptions, and Register it there.
type Server struct {
	address           string
	rotateCertificate bool
	extraDNSNames     []string
	poolClasses       []string
	installation      rules.Installation
	certificate       cert.Source
}

// AddFlags binds the settings to flags, with their defaults.
func (s *Server) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.address, "webhook-bind-address", ":9443", "Where to serve the webhooks.")
	flags.BoolVar(&s.rotateCertificate, "rotate-certificate", true, "Issue and renew the certificate in the Secret "+secretName+". Turn it off if something else does.")
	flags.StringSliceVar(&s.extraDNSNames, "extra-dns-name", nil, "A name for the certificate beside the Service's. May be repeated.")
	flags.StringSliceVar(&s.installation.Pools, "pools", []string{v1alpha1.NodePool, "data"}, "The pools that the agents measure. A pod that names another gets a warning.")
	flags.StringSliceVar(&s.poolClasses, "pool-storage-classes", nil, "The storage classes that provision from pools. Pods with such claims are routed.")
	flags.StringSliceVar(&s.installation.SchedulerNames, "scheduler-names", []string{v1alpha1.DefaultSchedulerName}, "The names that stow-scheduler answers to.")
}

// ManagerOptions checks the settings, and returns what they ask of a manager that
// runs in namespace. Its cache selects by name where RBAC grants by name.
func (s *Server) ManagerOptions(namespace string) (manager.Options, error) {
	for _, name := range s.extraDNSNames {
		// A name that cannot be verified would have the certificate reissued without end.
		if len(validation.IsDNS1123Subdomain(name)) > 0 || net.ParseIP(name) != nil {
			return manager.Options{}, fmt.Errorf("--extra-dns-name: %q is not a DNS name, such as localhost", name)
		}
	}
	host, portText, splitErr := net.SplitHostPort(s.address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || port == 0 {
		return manager.Options{}, fmt.Errorf("--webhook-bind-address: %q is not an address with a port, such as :9443", s.address)
	}
	named := func(name string) fields.Selector { return fields.OneTermEqualSelector(metav1.ObjectNameField, name) }
	return manager.Options{
		WebhookServer: webhookserver.NewServer(webhookserver.Options{
			Host: host, Port: int(port),
			TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.GetCertificate = s.certificate.GetCertificate }},
		}),
		Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{
			&corev1.Secret{}: {Namespaces: map[string]cache.Config{namespace: {FieldSelector: named(secretName)}}},
			&admissionregistrationv1.MutatingWebhookConfiguration{}:   {Field: named(configurationName)},
			&admissionregistrationv1.ValidatingWebhookConfiguration{}: {Field: named(configurationName)},
		}},
	}, nil
}

// Register adds the routes, their metrics and their readiness checks to a manager
// that has not started yet. Its cache must have the indexes that lookup.Lookup names.
func (s *Server) Register(ctx context.Context, mgr manager.Manager, namespace string, mover moverpod.Image) error {
	secret := client.ObjectKey{Namespace: namespace, Name: secretName}
	if s.rotateCertificate {
		names := append([]string{serviceName + "." + namespace + ".svc"}, s.extraDNSNames...)
		if err := cert.Rotate(mgr, cert.Rotation{Secret: secret, Configuration: configurationName, DNSNames: names}); err != nil {
			return err
		}
	}

	server, scheme := hangUp(mgr.GetWebhookServer()), mgr.GetScheme()
	admissions, injections := newAdmissionCounter(), newInjectionCounter()
	a := &admitter{
		scheme: scheme, decoder: admission.NewDecoder(scheme), installation: s.installation, mover: mover,
		lookup: lookup.Lookup{Cached: mgr.GetCache(), Live: mgr.GetAPIReader(), Searched: mgr.GetCache(), PoolClasses: s.poolClasses},
	}
	for name, handle := range map[string]handler{
		// Each is served twice. The chart says which pods wait for an answer, and which go on without.
		"mutate-pods":    a.mutatePod,
		"mutate-if-up":   a.mutatePod,
		"validate-pods":  a.validatePod,
		"validate-if-up": a.validatePod,
		"guard-pods":     a.guardPod,
		"guard-if-up":    a.guardPod,

		"warn-workloads":  bestEffort(a.judgeWorkload),
		"warn-namespaces": bestEffort(a.judgeNamespace),
		"warn-profiles":   bestEffort(a.judgeProfile),
		"warn-imports":    bestEffort(a.judgeImport),
		"warn-datasets":   bestEffort(a.judgeDataset),
	} {
		server.Register("/"+name, route{name, handle, admissions})
	}
	server.Register("/inject-sidecars", admission.WithDefaulter(scheme, &sidecarInjector{mgr.GetCache(), mgr.GetAPIReader(), injections}))
	server.Register("/validate-sidecars", admission.WithValidator(scheme, sidecarValidator{namespace}))

	return errors.Join(
		s.certificate.Watch(ctx, mgr, secret),
		s.awaitCaches(ctx, mgr),
		metrics.Registry.Register(admissions),
		metrics.Registry.Register(injections),
		mgr.AddReadyzCheck("certificate", s.certificate.Ready),
		mgr.AddReadyzCheck("webhook-server", server.StartedChecker()),
	)
}

// awaitCaches keeps a replica unready until it has listed the kinds that the routes read.
func (s *Server) awaitCaches(ctx context.Context, mgr manager.Manager) error {
	watched := map[string]client.Object{
		"namespaces":             &corev1.Namespace{},
		"profiles":               &v1alpha1.Profile{},
		"limitranges":            &corev1.LimitRange{},
		"priorityclasses":        &schedulingv1.PriorityClass{},
		"persistentvolumeclaims": &corev1.PersistentVolumeClaim{},
		"imports":                &v1alpha1.Import{},
		"ondemandsidecars":       &v1alpha1.OnDemandSidecar{},
	}
	if len(s.poolClasses) > 0 {
		watched["storageclasses"] = &storagev1.StorageClass{}
	}
	for name, kind := range watched {
		informer, err := mgr.GetCache().GetInformer(ctx, kind)
		if err != nil {
			return fmt.Errorf("watching %s: %w", name, err)
		}
		err = mgr.AddReadyzCheck(name, func(*http.Request) error {
			if !informer.HasSynced() {
				return fmt.Errorf("still listing %s", name)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
