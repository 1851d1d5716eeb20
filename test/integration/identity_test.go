package integration

import (
	"context"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/internal/controller/moverrun/moverclient"
	"kubestow.io/kubestow/test/cluster/admin"
	"kubestow.io/kubestow/test/cluster/process"
)

// The chart's objects go into a namespace of the test's, so that the real manager keeps its identity.
func TestManagerReplicasShareOneIdentity(t *testing.T) {
	c := sharedCluster(t)
	namespace := newNamespace(t, c, "")
	manifest, err := process.Output(c.Command(t.Context(), "helm", "template", "kubestow", admin.ChartDir,
		"--namespace", namespace, "--show-only", "templates/manager/identity.yaml"))
	must(t, err)
	install := func() {
		apply := c.Command(t.Context(), "kubectl", "apply", "--server-side", "--filename", "-")
		apply.Stdin = strings.NewReader(manifest)
		_, err := process.Output(apply)
		must(t, err)
	}
	install()
	manager := managerClient(t, c, namespace)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "stow-manager-identity"}}
	eventually(t, func(ctx context.Context) error { return manager.Get(ctx, client.ObjectKeyFromObject(secret), secret) })
	if err := manager.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "other"}, &corev1.Secret{}); !apierrors.IsForbidden(err) {
		t.Errorf("reading another Secret: %v", err)
	}

	startReplicas := func() string {
		t.Helper()
		var group errgroup.Group
		var certificates [3]string
		for i := range certificates {
			group.Go(func() (err error) {
				certificates[i], err = moverclient.New(manager, manager, namespace).Certificate(t.Context())
				return err
			})
		}
		must(t, group.Wait())
		if first := certificates[0]; certificates != [3]string{first, first, first} || !strings.Contains(first, "CERTIFICATE") {
			t.Fatalf("the replicas have %q", certificates)
		}
		return certificates[0]
	}
	first := startReplicas()
	install()
	if startReplicas() != first {
		t.Error("an upgrade changed the identity")
	}
	must(t, c.Client.Delete(t.Context(), secret))
	second := startReplicas()
	kubectl(t, c, "patch", "secret", secret.Name, "-n", namespace, "-p", `{"stringData":{"tls.key":"damaged"}}`)
	if third := startReplicas(); second == first || third == second {
		t.Error("a deleted or damaged identity was not replaced")
	}
}
