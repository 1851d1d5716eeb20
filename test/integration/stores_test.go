package integration

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/images"
)

// startPrivateRegistry serves a manifest, and returns its URL. The namespace gets the pull Secret "pull".
func startPrivateRegistry(t *testing.T, namespace string, m images.Manifest) string {
	registry := images.NewRegistry()
	registry.Put("1", m)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "let-me-in" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	kubectl(t, sharedCluster(t), "create", "secret", "docker-registry", "pull", "--namespace", namespace,
		"--docker-server", host, "--docker-username", "me", "--docker-password", "let-me-in")
	return "oci://" + host + "/team/data:1"
}

func TestRegistryFillsClaims(t *testing.T) {
	t.Parallel()
	s := newImportScene(t)
	disk := images.Image(images.Layer("disk/debian.raw.gz=" + string(images.Gzip([]byte("a disk")))))
	url := startPrivateRegistry(t, s.namespace, disk)
	im := s.importInto("disk", "imported")
	im.Spec.Source = v1alpha1.Source{URL: url, Unpack: v1alpha1.UnpackAuto, SecretRef: &v1alpha1.SecretReference{Name: "pull"}}
	im.Spec.Target.Path = "disk.img"
	pod := s.application("app", "injected")
	pod.Annotations = map[string]string{
		v1alpha1.AnnotationImportFrom: url, v1alpha1.AnnotationImportInto: pod.Spec.Volumes[0].Name,
		v1alpha1.AnnotationImportSecret: "pull", v1alpha1.AnnotationImportUnpack: "Auto",
	}
	s.create(s.claim("imported"), im, s.claim("injected"), pod)

	s.awaitReason(im, "Imported", "")
	s.wantContent("imported", "disk.img", []byte("a disk"))
	if want := disk.Descriptor().Digest.String(); im.Status.Revision != want {
		t.Errorf("the status is %+v, want the revision %s", im.Status, want)
	}
	s.awaitRunning(pod.Name)
	s.wantContent("injected", "debian.raw", []byte("a disk"))
}

func TestRegistryFillsADataset(t *testing.T) {
	t.Parallel()
	const group = "modelcar"
	r := newDatasetRig(t, sharedCluster(t), group, 0, 2)
	r.addTaintedNodes(group, 2, map[string]string{datasetGroup: group}, group)
	car := images.Image(images.Layer("bin/sh=shell"), images.Layer("models/a.json=1", "models/README=2"))
	r.ds.Spec.Pod.Tolerations = []v1alpha1.Toleration{{Key: group, Operator: corev1.TolerationOpExists}}
	r.ds.Spec.Source.Source = v1alpha1.Source{
		URL: startPrivateRegistry(t, r.ds.Namespace, images.Index(car.For("linux/s390x"))), Include: []string{"*.json"}, SecretRef: &v1alpha1.SecretReference{Name: "pull"},
	}
	r.create(r.ds)
	r.await("Copied", "2 of 2")
	r.wantTree(map[string]string{".": "drwxr-xr-x", "a.json": "-rw-r--r-- 1"})
	if want := car.Descriptor().Digest.String(); r.ds.Status.Revision != want {
		t.Errorf("the status is %+v, want the revision %s", r.ds.Status, want)
	}
}

func TestAzureFillsAClaim(t *testing.T) {
	t.Parallel()
	s := newImportScene(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/acct/models/a.bin" || r.FormValue("sig") != "let-me-in" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, "weights")
	}))
	t.Cleanup(server.Close)
	secret := &corev1.Secret{ObjectMeta: s.meta("azure"), StringData: map[string]string{
		moverapi.KeyAzureConnection: "BlobEndpoint=" + server.URL + "/acct", moverapi.KeyAzureSAS: "?sp=r&sig=let-me-in",
	}}
	im := s.importInto("model", "data")
	im.Spec.Source = v1alpha1.Source{URL: "az://acct/models/a.bin", SecretRef: &v1alpha1.SecretReference{Name: secret.Name}}
	s.create(secret, s.claim("data"), im)
	s.awaitReason(im, "Imported", "")
	s.wantContent("data", "a.bin", []byte("weights"))
}
