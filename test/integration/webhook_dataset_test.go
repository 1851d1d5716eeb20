package integration

import (
	"fmt"
	"testing"
)

func TestWebhookWarnsOfDatasets(t *testing.T) {
	c := sharedCluster(t)
	namespace := namespaceUnder(t, c, "dataset-warnings", `importer: {allowedSources: ["http://127.0.0.1:1/"], maxDatasetStorage: 10Mi}`)
	apply := "apply --filename=- --namespace=" + namespace
	// No node matches, so nothing is fetched.
	dataset := func(name, url, amounts string) string {
		return fmt.Sprintf("apiVersion: kubestow.io/v1alpha1\nkind: Dataset\nmetadata: {name: %s}\nspec: {source: {url: %q}, nodeSelector: {absent: label}, %s}", name, url, amounts)
	}
	const allowed = "http://127.0.0.1:1/a"
	wantWarnings(t, c, dataset("a", allowed, "size: 3Mi, replicas: 2"), apply)
	apply += " --dry-run=server"
	wantWarnings(t, c, dataset("a", allowed, "size: 5Mi, replicas: 2"), apply)
	wantWarnings(t, c, dataset("b", allowed, "size: 4Mi"), apply)
	wantWarnings(t, c, dataset("b", "s3://other/a", "size: 1Mi, replicas: 5"), apply,
		`the Dataset will wait: spec.source: the source "s3://other/a"`,
		`the Dataset will wait: spec.size: its copies ask for at least 5Mi and the namespace's other Datasets for 6Mi, but Profile "dataset-warnings" allows 10Mi`)
}
