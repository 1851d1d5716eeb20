package pair

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"kubestow.io/kubestow/internal/cli/internal/clitest"
	"kubestow.io/kubestow/internal/cli/internal/sides"
	"kubestow.io/kubestow/internal/protocol/peercert"
)

// runPair names a kubeconfig that does not exist, so that it can reach no cluster.
func runPair(t *testing.T, args ...string) (out, errOut string, err error) {
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	err = clitest.Execute(t.Context(), NewCommand, streams, filepath.Join(t.TempDir(), "absent"), append([]string{"pair"}, args...)...)
	return stdout.String(), stderr.String(), err
}

func TestPairRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"../a":                           "invalid name",
		"a --server-name host:9181":      "with no port",
		"a --validity 0s":                "from 1h",
		"a --validity 90000h":            "from 1h",
		"a --receiver-context=":          "--receiver-context is empty",
		"a -n A":                         "invalid namespace",
		"a --overlap 1s":                 "only for --renew",
		"a --renew --overlap -1s":        "0s or more",
		"a --renew --replace":            "none of the others",
		"a --renew -o yaml":              "none of the others",
		"a -o wide":                      "use -o json or -o yaml",
		"a -o yaml --sender-context b":   "contact no cluster",
		"a --token t --sender-context b": "--token does not go with",
	} {
		if out, _, err := runPair(t, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%s: got %q, %v; want the error %q", args, out, err, want)
		}
	}
}

func TestPairPrintsManifests(t *testing.T) {
	out, notes, err := runPair(t, strings.Fields("a -o yaml -n x --receiver-namespace y --server-name copy.example,192.0.2.1 --validity 48h")...)
	if err != nil {
		t.Fatal(err)
	}
	var secrets [2]corev1.Secret
	for side, text := range strings.Split(out, "---\n") {
		if err := yaml.UnmarshalStrict([]byte(text), &secrets[side]); err != nil {
			t.Fatal(err)
		}
	}
	from, to := &secrets[sides.Sender], &secrets[sides.Receiver]
	got := append([]string{from.Namespace, from.Name, to.Namespace, to.Name}, sides.ServerNamesIn(to)...)
	if diff := cmp.Diff([]string{"x", "a-sender", "y", "a-receiver", "copy.example", "192.0.2.1"}, got); diff != "" {
		t.Error(diff)
	}
	if !sides.Trusts(from, to) || !sides.Trusts(to, from) || len(from.Data) != 3 || len(to.Data) != 3 {
		t.Error("want two Secrets that trust each other, with three keys each")
	}
	if left := lasts(t, to); left < 47*time.Hour || left > 48*time.Hour {
		t.Errorf("the certificate lasts %s, want 48h", left)
	}
	if _, err := (peercert.KeyPair{Cert: from.Data[corev1.TLSCertKey], Key: from.Data[corev1.TLSPrivateKeyKey]}).TLS(); err != nil {
		t.Error(err)
	}
	if !strings.Contains(notes, `serverName: "copy.example"`) {
		t.Errorf("the notes do not give the server name:\n%s", notes)
	}
}

// lasts is how long it is until any of a Secret's certificates expires.
func lasts(t *testing.T, s *corev1.Secret) time.Duration {
	leaf, err := peercert.ParseCertificate(s.Data[corev1.TLSCertKey])
	if err != nil {
		t.Fatal(err)
	}
	left := time.Until(leaf.NotAfter)
	for _, ca := range peercert.ParseBundle(s.Data["ca.crt"]) {
		left = min(left, time.Until(ca.NotAfter))
	}
	return left
}

func TestPairPrintsAListAsJSON(t *testing.T) {
	out, _, err := runPair(t, "a", "-o", "json", "-n", "x")
	var list corev1.SecretList
	if err != nil || json.Unmarshal([]byte(out), &list) != nil || list.Kind != "List" || len(list.Items) != 2 {
		t.Fatalf("got %q, %v; want a List of two", out, err)
	}
	if s := &list.Items[sides.Sender]; s.Kind != "Secret" || s.Namespace != "x" || !sides.Trusts(s, &list.Items[sides.Receiver]) {
		t.Errorf("the first is not the sender's half of the pair: %v", s.ObjectMeta)
	}
}

func TestPairWritesPrivateFilesAndOverwritesNone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	if _, _, err := runPair(t, "a", "--output-dir", dir); err != nil {
		t.Fatal(err)
	}
	from, to := filepath.Join(dir, "a-sender.yaml"), filepath.Join(dir, "a-receiver.yaml")
	if info, err := os.Stat(to); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("got %v, %v; want mode 0600", info, err)
	}
	before, err := os.ReadFile(to)
	if err := errors.Join(err, os.Remove(from)); err != nil {
		t.Fatal(err)
	}
	if _, _, err := runPair(t, "a", "--output-dir", dir); !errors.Is(err, os.ErrExist) {
		t.Errorf("got %v, want a refusal", err)
	}
	if after, err := os.ReadFile(to); err != nil || !bytes.Equal(before, after) {
		t.Errorf("the receiver's file has changed (error: %v)", err)
	}
	if _, err := os.Stat(from); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("half a new pair is left (error: %v)", err)
	}
}

// pairClusters are two fake clusters that honour dry runs, and tell onWrite of each real write.
type pairClusters struct {
	clients [2]*fake.Clientset
	onWrite func(side int, s *corev1.Secret) error
}

func newPairClusters() *pairClusters {
	c := &pairClusters{}
	for side := range c.clients {
		c.clients[side] = fake.NewClientset()
		c.clients[side].PrependReactor("*", "secrets", func(action clienttesting.Action) (bool, runtime.Object, error) {
			var object runtime.Object
			var dryRun []string
			switch a := action.(type) {
			case clienttesting.CreateActionImpl:
				object, dryRun = a.Object, a.CreateOptions.DryRun
			case clienttesting.UpdateActionImpl:
				object, dryRun = a.Object, a.UpdateOptions.DryRun
			}
			secret, writes := object.(*corev1.Secret)
			if !writes || len(dryRun) > 0 {
				return writes, object, nil
			}
			err := c.onWrite(side, secret.DeepCopy())
			return err != nil, nil, err
		})
	}
	return c
}

func (c *pairClusters) apply(t *testing.T, o options) error {
	o.name = "a"
	var ends sideSecrets
	for side, client := range c.clients {
		ends[side] = &sideSecret{secrets: client.CoreV1().Secrets("x"), namespace: "x", name: sides.SecretName(o.name, side)}
	}
	return o.apply(t.Context(), ends, io.Discard)
}

func TestPairRenewalNeverBreaksTrust(t *testing.T) {
	c := newPairClusters()
	var versions [2][]*corev1.Secret
	c.onWrite = func(side int, s *corev1.Secret) error {
		versions[side] = append(versions[side], s)
		return nil
	}
	if err := errors.Join(c.apply(t, options{serverNames: []string{"copy.example"}, validity: time.Hour}), c.apply(t, options{renew: true})); err != nil {
		t.Fatal(err)
	}
	if len(versions[sides.Sender]) != 4 || len(versions[sides.Receiver]) != 4 {
		t.Fatalf("got %d and %d writes, want 4 of each", len(versions[sides.Sender]), len(versions[sides.Receiver]))
	}
	// Either kubelet may be a step behind the other.
	for i, from := range versions[sides.Sender] {
		for j, to := range versions[sides.Receiver] {
			if max(i-j, j-i) <= 1 && (!sides.Trusts(from, to) || !sides.Trusts(to, from)) {
				t.Errorf("the sender's version %d and the receiver's %d cannot connect", i, j)
			}
		}
	}
	old, renewed := versions[sides.Receiver][0], versions[sides.Receiver][3]
	if bytes.Equal(old.Data[corev1.TLSPrivateKeyKey], renewed.Data[corev1.TLSPrivateKeyKey]) || !cmp.Equal(sides.ServerNamesIn(renewed), []string{"copy.example"}) {
		t.Errorf("want a new key for the old name, got the names %v", sides.ServerNamesIn(renewed))
	}
	if sides.Trusts(renewed, versions[sides.Sender][0]) {
		t.Error("the old key is still trusted")
	}
	if left := min(lasts(t, renewed), lasts(t, versions[sides.Sender][3])); left < 200*365*24*time.Hour {
		t.Errorf("the renewed pair lasts only %s", left)
	}

	if err := c.apply(t, options{replace: true}); err != nil {
		t.Fatal(err)
	}
	if sides.Trusts(versions[sides.Receiver][4], versions[sides.Sender][3]) || !sides.Trusts(versions[sides.Receiver][4], versions[sides.Sender][4]) {
		t.Error("after --replace, want only the new sender trusted")
	}
}

func TestPairLeavesNoHalf(t *testing.T) {
	c, lost := newPairClusters(), errors.New("connection lost")
	c.onWrite = func(side int, _ *corev1.Secret) error { return [2]error{sides.Receiver: lost}[side] }
	if err := c.apply(t, options{}); !errors.Is(err, lost) {
		t.Errorf("got %v, want %v", err, lost)
	}
	if left, err := c.clients[sides.Sender].CoreV1().Secrets("x").List(t.Context(), metav1.ListOptions{}); err != nil || len(left.Items) > 0 {
		t.Errorf("the sender's Secret is left (error: %v)", err)
	}
}
