package integration

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/controlplane"
	"kubestow.io/kubestow/test/cluster/process"
)

// webhookRig is a cluster with two managers. The first answers the mutating
// webhook and the second the validating one, so every admission needs both.
type webhookRig struct {
	*cluster.Cluster
	namespace string
	second    *process.Process
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, cluster.Options{Nodes: []cluster.NodeSpec{{Name: "only", NoAgent: true}}})
	rig := &webhookRig{Cluster: c, namespace: newNamespace(t, c, "default")}
	firstURL := *rig.hooks(t)[1].URL
	rig.startSecond(t)

	t.Run("a new certificate fails no admission", func(t *testing.T) {
		rig.rotate(t, func() error {
			return c.Client.Patch(t.Context(), certificateSecret(), mergePatchOf(`{"data":{"tls.crt":null}}`))
		})
	})
	t.Run("a new CA fails no admission", func(t *testing.T) {
		before := rig.hooks(t)[0].CABundle
		rig.rotate(t, func() error { return c.Client.Delete(t.Context(), certificateSecret()) })
		for _, hook := range rig.hooks(t) {
			if _, err := servedCertificate(t.Context(), *hook.URL, before); !errors.As(err, &x509.UnknownAuthorityError{}) {
				t.Errorf("%s with only the old CA trusted: got %v, want an unknown authority", *hook.URL, err)
			}
		}
	})
	t.Run("a wiped caBundle comes back", func(t *testing.T) {
		want := rig.hooks(t)[0].CABundle
		wipeCABundles(t, c)
		eventually(t, func(ctx context.Context) error {
			if slices.ContainsFunc(rig.hooks(t), func(h admissionv1.WebhookClientConfig) bool { return !bytes.Equal(h.CABundle, want) }) {
				return errors.New("a caBundle is not as it was")
			}
			return rig.admit(ctx)
		})
	})
	t.Run("nothing needed to start the webhook waits for it", func(t *testing.T) {
		rig.second.Stop()
		c.Manager.Stop()
		c.Scheduler.Stop()
		rig.pointValidatorAt(t, firstURL)
		must(t, c.Client.Delete(t.Context(), certificateSecret()))
		wipeCABundles(t, c)
		// Even an admin who opts in every namespace is not locked out.
		kubectl(t, c, "label", "--overwrite", "--all", "namespaces", "kubestow.io/profile=default")
		if err := rig.admit(t.Context()); err == nil {
			t.Fatal("a pod was admitted with no manager")
		}

		runStandInPod(t, c, standInPod(metav1.NamespaceSystem, "network"))
		replaceManagerPods(t, c)
		must(t, c.Manager.Start(t.Context()))
		eventually(t, rig.admit)
	})
	t.Run("a Helm upgrade keeps the certificate and caBundle", func(t *testing.T) {
		mutating, validating := webhookConfigurations()
		must(t, errors.Join(c.Client.Delete(t.Context(), mutating), c.Client.Delete(t.Context(), validating)))
		helmUpgrade(t, c, "--take-ownership", "--force-conflicts")
		before, after := certificateSecret(), certificateSecret()
		must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(before), before))
		published := func(context.Context) error {
			for _, hook := range rig.hooks(t) {
				if len(hook.CABundle) == 0 || !bytes.Equal(hook.CABundle, before.Data["ca.crt"]) {
					return errors.New("a caBundle is not the Secret's")
				}
			}
			return nil
		}
		eventually(t, published)

		c.Manager.Stop() // It would mend what the upgrade broke.
		helmUpgrade(t, c, "--set=manager.podAnnotations.upgraded=once")
		must(t, published(t.Context()))
		must(t, c.Client.Get(t.Context(), client.ObjectKeyFromObject(after), after))
		if !maps.EqualFunc(before.Data, after.Data, bytes.Equal) {
			t.Error("the upgrade changed the Secret's data")
		}
	})
}

func certificateSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "stow-manager-tls"}}
}

func webhookConfigurations() (*admissionv1.MutatingWebhookConfiguration, *admissionv1.ValidatingWebhookConfiguration) {
	meta := metav1.ObjectMeta{Name: "kubestow"}
	return &admissionv1.MutatingWebhookConfiguration{ObjectMeta: meta}, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: meta}
}

func wipeCABundles(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	wipe := client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]`))
	mutating, validating := webhookConfigurations()
	must(t, errors.Join(c.Client.Patch(t.Context(), mutating, wipe), c.Client.Patch(t.Context(), validating, wipe)))
}

// hooks returns how the API server reaches the mutating and the validating webhook.
func (r *webhookRig) hooks(t *testing.T) []admissionv1.WebhookClientConfig {
	t.Helper()
	mutating, validating := webhookConfigurations()
	must(t, r.Client.Get(t.Context(), client.ObjectKeyFromObject(mutating), mutating))
	must(t, r.Client.Get(t.Context(), client.ObjectKeyFromObject(validating), validating))
	return []admissionv1.WebhookClientConfig{mutating.Webhooks[0].ClientConfig, validating.Webhooks[0].ClientConfig}
}

func (r *webhookRig) pointValidatorAt(t *testing.T, address string) {
	t.Helper()
	_, validating := webhookConfigurations()
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/webhooks/0/clientConfig/url","value":%q}]`, address)
	must(t, r.Client.Patch(t.Context(), validating, client.RawPatch(types.JSONPatchType, patch)))
}

func (r *webhookRig) admit(ctx context.Context) error {
	return r.Client.Create(ctx, gatedPod(r.namespace, annotatedDisk("1Gi")), client.DryRunAll)
}

// startSecond runs another manager, with the chart's arguments and rights.
func (r *webhookRig) startSecond(t *testing.T) {
	t.Helper()
	var deployment appsv1.Deployment
	must(t, r.Client.Get(t.Context(), client.ObjectKey{Namespace: cluster.Namespace, Name: "stow-manager"}, &deployment))
	pod := deployment.Spec.Template.Spec
	config := rest.AnonymousClientConfig(r.Config)
	config.BearerToken = strings.TrimSpace(kubectl(t, r.Cluster, "create", "token", "-n", cluster.Namespace, pod.ServiceAccountName))
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, controlplane.WriteKubeconfig(kubeconfig, config))

	var ports process.Ports
	t.Cleanup(ports.Release)
	port, err := ports.Reserve(controlplane.Loopback)
	must(t, err)
	r.second, err = process.Start(process.Spec{
		Path: filepath.Join(r.Root, "bin", "stow-manager"),
		Args: append(pod.Containers[0].Args, "--kubeconfig="+kubeconfig, "--extra-dns-name=localhost",
			"--webhook-bind-address="+process.Address(controlplane.Loopback, port), "--metrics-bind-address=0", "--health-probe-bind-address=0"),
		LogPath: filepath.Join(r.Dir, "logs", "stow-manager-2.log"),
	})
	must(t, err)
	t.Cleanup(func() {
		r.second.Kill()
		must(t, r.second.Err())
	})

	address, bundle := fmt.Sprintf("https://localhost:%d/validate-pods", port), r.hooks(t)[1].CABundle
	must(t, r.second.WaitReady(t.Context(), func(ctx context.Context) error {
		_, err := servedCertificate(ctx, address, bundle)
		return err
	}))
	r.pointValidatorAt(t, address)
	eventually(t, r.admit)
}

// rotate admits pods from the trigger until both replicas serve a new
// certificate. The API server reuses its connections, which would hide a
// certificate that it does not trust, so each round also shakes hands afresh.
func (r *webhookRig) rotate(t *testing.T, trigger func() error) {
	t.Helper()
	hook := r.hooks(t)[0]
	old, err := servedCertificate(t.Context(), *hook.URL, hook.CABundle)
	must(t, err)
	must(t, trigger())
	eventually(t, func(ctx context.Context) (pending error) {
		for _, hook := range r.hooks(t) {
			served, err := servedCertificate(ctx, *hook.URL, hook.CABundle)
			must(t, err)
			if served.Equal(old) {
				pending = fmt.Errorf("%s still serves the old certificate", *hook.URL)
			}
		}
		must(t, r.admit(ctx))
		return pending
	})
}

// servedCertificate connects to a webhook as an API server would.
func servedCertificate(ctx context.Context, address string, caBundle []byte) (*x509.Certificate, error) {
	where, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caBundle)
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: roots, ServerName: "stow-manager." + cluster.Namespace + ".svc", MinVersion: tls.VersionTLS12}}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(controlplane.Loopback, where.Port()))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	defer func() { _ = conn.Close() }()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

// replaceManagerPods deletes the pods of the manager's Deployment, and waits until new ones run.
func replaceManagerPods(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	namespace, labels := client.InNamespace(cluster.Namespace), client.MatchingLabels{"app.kubernetes.io/component": "manager"}
	must(t, c.Client.DeleteAllOf(t.Context(), &corev1.Pod{}, namespace, labels))
	eventually(t, func(ctx context.Context) error {
		var pods corev1.PodList
		if err := c.Client.List(ctx, &pods, namespace, labels); err != nil {
			return err
		}
		if !slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp == nil && p.Status.Phase == corev1.PodRunning }) {
			return fmt.Errorf("none of the manager's %d pods is new and running", len(pods.Items))
		}
		return nil
	})
}

// helmUpgrade installs or upgrades the release with Helm itself, which takes over what the harness created.
func helmUpgrade(t *testing.T, c *cluster.Cluster, flags ...string) {
	t.Helper()
	args := []string{"upgrade", "--install", "kubestow", "manifests/chart", "--namespace", cluster.Namespace, "--values=test/cluster/values.yaml"}
	if out, err := c.Command(t.Context(), "helm", append(args, flags...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
