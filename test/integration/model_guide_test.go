package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/cluster"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/docs"
	"kubestow.io/kubestow/test/hub"
	"kubestow.io/kubestow/test/origin"
)

// modelGuidesWork goes through the three pages in the order of a reader.
func modelGuidesWork(t *testing.T, c *cluster.Cluster) {
	const (
		serving, versions, sharing = "docs/guides/model.md", "docs/guides/model-versions.md", "docs/guides/model-sharing.md"
		token, file                = "hf_madeUpToken", "-rw-r--r-- "
	)
	r := newDatasetRig(t, c, "", 0, 0)
	r.addTaintedNodes("gpu", 2, map[string]string{"accelerator": "gpu"}, "nvidia.com/gpu")
	ds, next := guideObject[v1alpha1.Dataset](t, serving, "Dataset"), guideObject[v1alpha1.Dataset](t, versions, "Dataset")
	server, other := guideObject[appsv1.Deployment](t, serving, "Deployment"), newNamespace(t, c, "")
	namespaces := strings.NewReplacer("inference", r.ds.Namespace, "search", other)
	ds.Namespace, server.Namespace, r.ds = r.ds.Namespace, r.ds.Namespace, ds
	for _, shown := range []*v1alpha1.Dataset{ds, next} {
		source := shown.Spec.Source
		if _, onHub := moverapi.SplitHubURL(source.URL); !onHub || source.SecretRef == nil || *source.SecretRef != *ds.Spec.Source.SecretRef {
			t.Fatalf("no Secret can lead %+v to the stand-in", source)
		}
	}
	model, _ := moverapi.SplitHubURL(ds.Spec.Source.URL)
	nextModel, _ := moverapi.SplitHubURL(next.Spec.Source.URL)
	h, secret := startHub(t, r.server, metav1.ObjectMeta{Namespace: ds.Namespace, Name: ds.Spec.Source.SecretRef.Name})
	secret.StringData[moverapi.KeyHubToken] = token
	files := map[string]origin.Object{}
	for _, name := range []string{"README.md", "config.json", "model.safetensors", "original/params.json", "original/model.pth"} {
		files[name] = origin.Bytes([]byte(name))
	}
	commit := h.Push(model.Repository, model.Revision, files)
	files["config.json"] = origin.Bytes([]byte("changed"))
	h.Push(nextModel.Repository, nextModel.Revision, files)
	h.Restrict(model.Repository, hub.Access{Token: token, Gated: true})
	tree := map[string]string{".": "drwxr-xr-x", "config.json": file + "config.json", "model.safetensors": file + "model.safetensors"}

	r.create(secret, ds)
	r.await("Copied", "2 of 2")
	r.wantTree(tree)
	if r.ds.Status.Revision != commit {
		t.Errorf("the status is %+v, want the revision %s", r.ds.Status, commit)
	}
	r.wantRefusal(r.patch(r.ds.DeepCopy(), `{"spec":{"source":{"exclude":null}}}`), "include and exclude cannot change")
	r.create(server)
	kubectl(t, c, "rollout", "status", "-n", server.Namespace, "deployment/"+server.Name, "--timeout="+patience.String())

	wantNoDowntime := watchAvailability(t, c, server)
	var served []string
	followGuide(t, c, versions, namespaces, func(command string) {
		if strings.Contains(command, "rollout status") {
			served = append(served, r.claimOfServers(server))
		}
	})
	wantNoDowntime()
	if want := []string{next.Name, ds.Name}; !slices.Equal(served, want) {
		t.Errorf("the servers read %q, want %q", served, want)
	}
	r.wantTree(tree)

	followGuide(t, c, sharing, namespaces, func(string) {})
	ranker := guideObject[corev1.Pod](t, sharing, "Pod")
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: other, Name: ranker.Name}, ranker))
	if ranker.Status.Phase != corev1.PodRunning || !slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool { return n.Name == ranker.Spec.NodeName }) {
		t.Errorf("the other namespace's pod is %s on %s", ranker.Status.Phase, ranker.Spec.NodeName)
	}
}

var appliedFile = regexp.MustCompile(`-f (\S+\.yaml)`)

// followGuide runs each command of a page's sh blocks, and then after. The file that one applies is the last YAML block before it.
func followGuide(t *testing.T, c *cluster.Cluster, path string, names *strings.Replacer, after func(command string)) {
	t.Helper()
	pages, err := docs.Pages(repositoryFiles)
	must(t, err)
	dir, manifest := t.TempDir(), ""
	for _, block := range pages[slices.IndexFunc(pages, func(p docs.Page) bool { return p.Path == path })].Blocks {
		if block.Language == "yaml" {
			manifest = names.Replace(block.Text)
		}
		if block.Language != "sh" {
			continue
		}
		for command := range strings.Lines(names.Replace(block.Text)) {
			if file := appliedFile.FindStringSubmatch(command); file != nil {
				must(t, os.WriteFile(filepath.Join(dir, file[1]), []byte(manifest), 0o600))
			}
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			shell := exec.CommandContext(ctx, "/bin/sh", "-c", "exec "+command)
			// That has the cluster's own kubeconfig, and only its programs on the path.
			shell.Dir, shell.Env = dir, c.Command(ctx, "kubectl").Env
			_, err := process.Output(shell)
			if cancel(); err != nil {
				t.Fatalf("%s:%d: %v", path, block.Line, err)
			}
			after(command)
		}
	}
}

// claimOfServers waits until all of a Deployment's pods read one claim, and returns it.
func (r *datasetRig) claimOfServers(server *appsv1.Deployment) (claim string) {
	r.Helper()
	eventually(r.T, func(ctx context.Context) error {
		var pods corev1.PodList
		err := r.c.Client.List(ctx, &pods, client.InNamespace(server.Namespace), client.MatchingLabels(server.Spec.Selector.MatchLabels))
		var claims []string
		for _, pod := range pods.Items {
			claims = append(claims, pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName)
		}
		if claims = slices.Compact(claims); len(claims) != 1 {
			return errors.Join(err, fmt.Errorf("the servers read %q", claims))
		}
		claim = claims[0]
		return nil
	})
	return claim
}

// watchAvailability returns a check that the Deployment has had all its replicas available since.
func watchAvailability(t *testing.T, c *cluster.Cluster, server *appsv1.Deployment) (check func()) {
	t.Helper()
	changes, err := c.Clientset.AppsV1().Deployments(server.Namespace).Watch(t.Context(), metav1.ListOptions{})
	must(t, err)
	seen := make(chan []int32, 1)
	go func() {
		var available []int32
		for change := range changes.ResultChan() {
			if now, ok := change.Object.(*appsv1.Deployment); ok {
				available = append(available, now.Status.AvailableReplicas)
			}
		}
		seen <- available
	}()
	return func() {
		t.Helper()
		changes.Stop()
		if available := <-seen; len(available) < 2 || slices.Min(available) < *server.Spec.Replicas {
			t.Errorf("the available servers numbered %v, want never fewer than %d", available, *server.Spec.Replicas)
		}
	}
}
