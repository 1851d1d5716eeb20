package integration

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"kubestow.io/kubestow/test/cluster/process"
)

func pairSecret(s *syncScene, name string) *corev1.Secret {
	s.t.Helper()
	secret := &corev1.Secret{}
	must(s.t, s.c.Client.Get(s.t.Context(), s.key(name), secret))
	return secret
}

// pairContexts writes a kubeconfig with a context for each namespace, and no current one.
func pairContexts(t *testing.T, admin string, namespaces ...string) string {
	config, err := clientcmd.LoadFromFile(admin)
	must(t, err)
	for _, namespace := range namespaces {
		config.Contexts[namespace] = config.Contexts[config.CurrentContext].DeepCopy()
		config.Contexts[namespace].Namespace = namespace
	}
	config.CurrentContext = ""
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, path))
	return path
}

func TestPairedMoversSyncAndOthersGetNothing(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	from, to := newSyncScene(t, c, newNamespace(t, c, "")), newSyncScene(t, c, newNamespace(t, c, ""))
	kubeconfig := pairContexts(t, c.Kubeconfig, from.namespace, to.namespace)
	pair := func(args ...string) string {
		return kubectl(t, c, append([]string{"stow", "pair", "--kubeconfig", kubeconfig, "--sender-context", from.namespace, "--receiver-context", to.namespace}, args...)...)
	}
	said := pair("uploads")
	key := pairSecret(from, "uploads-sender").Data[corev1.TLSPrivateKeyKey]
	if strings.Contains(said, "PRIVATE") || strings.Contains(said, base64.StdEncoding.EncodeToString(key)) {
		t.Error("the output has a key")
	}

	// The stranger is given the receiver's CA, so that it is the receiver that must refuse.
	pair("other")
	stranger := pairSecret(from, "other-sender")
	stranger.Data["ca.crt"] = pairSecret(to, "uploads-receiver").Data["ca.crt"]
	must(t, c.Client.Update(t.Context(), stranger))

	in := to.sync("in", "source: {listen: {secretRef: {name: uploads-receiver}}}, target: {claimName: target}")
	to.awaitReason(in, "WaitingForPeer")
	send := func(name, secret string) {
		sync := from.sync(name, fmt.Sprintf("source: {claimName: source}, target: {remote: {address: %q, serverName: uploads.kubestow.internal, secretRef: {name: %s}}}", in.Status.Address, secret))
		from.runningPod("sync-" + sync.Name + "-sender")
	}
	send("stranger", stranger.Name)
	from.write("file", "paired")
	pod := from.runningPod("sync-stranger-sender")
	eventually(t, func(context.Context) error {
		if log := process.Tail(c.PodLog(pod, pod.Spec.Containers[0].Name)); !strings.Contains(log, "remote error: tls") {
			return fmt.Errorf("the receiver has not refused the stranger:\n%s", log)
		}
		return nil
	})
	if _, err := os.Stat(to.path("target", "file")); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("the stranger's file arrived (error: %v)", err)
	}
	kubectl(t, c, "delete", "sync", "stranger", "-n", from.namespace)

	send("out", "uploads-sender")
	to.awaitCopy("file", "paired")

	pair("uploads", "--renew", "--overlap", "2s")
	if bytes.Equal(key, pairSecret(from, "uploads-sender").Data[corev1.TLSPrivateKeyKey]) {
		t.Error("the renewal kept the key")
	}
	// Only a new connection uses the new keys.
	kubectl(t, c, "delete", "sync", "out", "-n", from.namespace)
	from.awaitNoPod("sync-out-sender")
	send("renewed", "uploads-sender")
	from.write("file", "renewed")
	to.awaitCopy("file", "renewed")
}

func TestPairOverwritesNothing(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	s := &syncScene{t, c, newNamespace(t, c, "")}
	elsewhere := newNamespace(t, c, "")
	kubectl(t, c, "stow", "pair", "a", "-n", s.namespace)
	kubectl(t, c, "stow", "pair", "a", "-n", elsewhere)
	s.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "b-receiver"}})
	before := pairSecret(s, "a-sender").ResourceVersion

	for args, want := range map[string]string{
		"a": "use --renew",
		"a --renew --receiver-namespace " + elsewhere: "are not a pair",
		"a --replace --receiver-namespace absent":     `"absent" not found`,
		"b --replace":                   "did not make it",
		"c --renew":                     "to renew",
		"c --receiver-namespace absent": `"absent" not found`,
		"c --as visitor":                "forbidden",
	} {
		out, err := c.Kubectl(t.Context(), strings.Fields("stow pair -n "+s.namespace+" "+args)...)
		if err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%s: got %q, %v; want the error %q", args, out, err, want)
		}
	}
	if pairSecret(s, "a-sender").ResourceVersion != before {
		t.Error("a refused command changed a-sender")
	}
	for _, name := range []string{"b-sender", "c-sender"} {
		if err := c.Client.Get(t.Context(), s.key(name), &corev1.Secret{}); !apierrors.IsNotFound(err) {
			t.Errorf("a refused command left %s (error: %v)", name, err)
		}
	}
}
