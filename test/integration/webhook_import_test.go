package integration

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/test/origin"
)

const importManifest = `
---
apiVersion: kubestow.io/v1alpha1
kind: Import
metadata: {name: fill}
spec: {source: %s, target: {claimName: data}}
---
`

func originUntilTestEnds(t *testing.T) *origin.Server {
	t.Helper()
	server, err := origin.Start(origin.Options{})
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

func TestWebhookGatesPodsOfAnImport(t *testing.T) {
	c := sharedCluster(t)
	server := originUntilTestEnds(t)
	source := fmt.Sprintf("{url: %q}", server.Put("disk.img", origin.Bytes([]byte("disk"))))
	release := server.Inject(origin.Fault{Stall: true})

	namespace := newNamespace(t, c, "default")
	wantWarnings(t, c, fmt.Sprintf(importManifest, source)+injectedClaim+"\n---\napiVersion: v1\nkind: Pod"+restrictedOnClaim, "create --filename=- --namespace="+namespace)
	var pods corev1.PodList
	must(t, c.Client.List(t.Context(), &pods, client.InNamespace(namespace)))
	app := &corev1.Pod{}
	for i := range pods.Items {
		if pods.Items[i].GenerateName == "app-" {
			app = &pods.Items[i]
		}
	}
	if got := fmt.Sprint(app.Spec.SchedulingGates); got != "[{kubestow.io/import}]" {
		t.Fatalf("the application has the gates %s", got)
	}

	const cause = `Import "fill" has not filled claim "data" yet`
	wantInvalid(t, c.Client.Patch(t.Context(), app, mergePatchOf(`{"spec":{"schedulingGates":null}}`)), cause, "goes by itself")
	pinned := fromYAML[corev1.Pod](t, restrictedOnClaim)
	pinned.Namespace, pinned.Spec.NodeName = namespace, "node-1"
	wantInvalid(t, c.Client.Create(t.Context(), pinned, client.DryRunAll), cause, "spec.nodeName")

	release()
	eventually(t, func(ctx context.Context) error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(app), app); err != nil || app.Status.Phase != corev1.PodRunning {
			return errors.Join(err, fmt.Errorf("the application has %+v", app.Status))
		}
		return nil
	})
	must(t, c.Client.Create(t.Context(), pinned, client.DryRunAll))
}

func TestWebhookWarnsOfSources(t *testing.T) {
	c := sharedCluster(t)
	const (
		apply  = "apply --dry-run=server --filename=- --namespace="
		limits = `importer: {allowedSources: ["s3://sets/"]}`
	)
	enforced, warned := namespaceUnder(t, c, "sources", limits), namespaceUnder(t, c, "sources-warn", "{mode: Warn, "+limits+"}")
	from := func(source string) string { return fmt.Sprintf(importManifest, source) }
	wantWarnings(t, c, from(`{url: "s3://sets/a"}`), apply+enforced)
	wantWarnings(t, c, from(`{url: "https://other.example/a?sig=1"}`), apply+enforced, `the Import will wait: spec.source: the source "https://other.example/a" is not under`)
	wantWarnings(t, c, from(`{url: "s3://sets/a", s3: {endpoint: "https://other.example"}}`), apply+warned, `spec.source: the S3 endpoint "https://other.example" is not under`)
	wantWarnings(t, c, from(`{url: "s3://sets/a"}`), apply+newNamespace(t, c, "absent"), `the Import will wait: the namespace's label`)
}
