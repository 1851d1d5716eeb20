package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/test/origin"
)

const secretInURL = "which the role view can read"

func importingTemplate(url string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      map[string]string{"app": "importing"},
			Annotations: map[string]string{v1alpha1.AnnotationImportFrom: url, v1alpha1.AnnotationImportInto: "data"},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "app", Image: "app"}}, Volumes: []corev1.Volume{{Name: "data"}},
			// It never starts, so nothing is fetched.
			NodeSelector: map[string]string{"test.example/no-such": "node"},
		},
	}
}

func importingDeployment(meta metav1.ObjectMeta, url string) *appsv1.Deployment {
	template := importingTemplate(url)
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template}}
}

func TestSecretInAURLIsRefused(t *testing.T) {
	c := sharedCluster(t)
	meta := metav1.ObjectMeta{Namespace: newNamespace(t, c, v1alpha1.DefaultProfileName), Name: "new"}
	for url, refused := range map[string]bool{
		"https://me:SECRET@images.example/a":                           true,
		"https://SECRET@images.example/a":                              true,
		"https://me:S/SECRET@images.example/a":                         true,
		"https://images.example/a?X-Amz-Date=1&X-Amz-Signature=SECRET": true,
		"https://images.example/a?x-goog-signature=SECRET":             true,
		"https://images.example/a?Expires=1&Signature=SECRET":          true,
		"https://images.example/a?sv=2024&sp=r&sig=SECRET":             true,
		"https://images.example/a?sig=SECRET&sv=2024":                  true,
		"https://images.example/a?private_token=SECRET":                true,
		"https://images.example:8443/a@v1?download=true":               false,
		"https://[2001:db8::1]:8443/a@v1":                              false,
		"https://images.example/a?file=tokenizer&page_token=2":         false,
		"s3://bucket/me:a@b?token=c":                                   false,
	} {
		source, template := v1alpha1.Source{URL: url}, importingTemplate(url)
		pod, job := &corev1.Pod{ObjectMeta: meta, Spec: template.Spec}, importingTemplate(url)
		pod.Annotations, job.Spec.RestartPolicy = template.Annotations, corev1.RestartPolicyNever
		for _, object := range []client.Object{
			&v1alpha1.Import{ObjectMeta: meta, Spec: v1alpha1.ImportSpec{Source: source, Target: v1alpha1.ImportTarget{ClaimName: "data"}}},
			&v1alpha1.Dataset{ObjectMeta: meta, Spec: v1alpha1.DatasetSpec{Source: v1alpha1.DatasetSource{Source: source}, Size: resource.MustParse("1Mi")}},
			pod, importingDeployment(meta, url),
			&batchv1.CronJob{ObjectMeta: meta, Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: job}}}},
		} {
			err := c.Client.Create(t.Context(), object, client.DryRunAll)
			if (err != nil) != refused || refused && (!strings.Contains(err.Error(), secretInURL) || strings.Contains(err.Error(), "SECRET")) {
				t.Errorf("%T from %s: got %v, want refused=%t and the secret not repeated", object, url, err, refused)
			}
		}
	}
}

func TestStoredSecretInAURLGoesOnWorking(t *testing.T) {
	s := newImportScene(t)
	s.origin.Require(origin.Credentials{Username: "me", Password: "new"})
	withPassword := func(password string) string { return strings.Replace(s.url, "://", "://me:"+password+"@", 1) }
	im := s.importInto("stored", "data")
	im.Spec.Source = v1alpha1.Source{URL: withPassword("old")}

	// The earlier release's schema lacked the rule for new objects, and had no policy.
	const crd, rule = "crd/imports.kubestow.io", "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/source/properties/url/x-kubernetes-validations/2"
	last := kubectl(t, s.c, "get", crd, "--output=jsonpath={.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.source.properties.url.x-kubernetes-validations[2]}")
	kubectl(t, s.c, "patch", crd, "--type=json", "--patch", fmt.Sprintf(`[{"op":"remove","path":%q}]`, rule))
	eventually(t, func(ctx context.Context) error { return s.c.Client.Create(ctx, im) })
	kubectl(t, s.c, "patch", crd, "--type=json", "--patch", fmt.Sprintf(`[{"op":"add","path":%q,"value":%s}]`, rule, last))
	plain := newNamespace(t, s.c, "")
	deployment := importingDeployment(metav1.ObjectMeta{Namespace: plain, Name: "stored"}, withPassword("old"))
	deployment.Spec.Replicas = new(int32(0))
	s.create(deployment)
	kubectl(t, s.c, "label", "namespace", plain, v1alpha1.LabelProfile+"="+v1alpha1.DefaultProfileName)
	eventually(t, func(ctx context.Context) error {
		for _, object := range []client.Object{&v1alpha1.Import{ObjectMeta: s.meta("new"), Spec: im.Spec}, importingDeployment(metav1.ObjectMeta{Namespace: plain, Name: "new"}, withPassword("old"))} {
			if err := s.c.Client.Create(ctx, object, client.DryRunAll); err == nil || !strings.Contains(err.Error(), secretInURL) {
				return errors.Join(fmt.Errorf("a new %T is not refused", object), err)
			}
		}
		return nil
	})

	s.create(s.claim("data"))
	s.awaitReason(im, "Unauthorized", "401")
	s.patch(im, `{"spec":{"source":{"url":%q}}}`, withPassword("new"))
	s.awaitReason(im, "Imported", "")
	s.patch(im, `{"spec":{"source":{"url":%q}}}`, s.url)
	wantInvalid(t, s.c.Client.Patch(t.Context(), im, mergePatchOf(fmt.Sprintf(`{"spec":{"source":{"url":%q}}}`, withPassword("new")))), secretInURL)

	s.patch(deployment, `{"spec":{"replicas":1}}`)
	eventually(t, func(ctx context.Context) error {
		var pods corev1.PodList
		if err := s.c.Client.List(ctx, &pods, client.InNamespace(plain)); err != nil || len(pods.Items) == 0 {
			return errors.Join(errors.New("the stored Deployment has no pod"), err)
		}
		return nil
	})
}

func TestSignedLinkStaysInItsSecret(t *testing.T) {
	const signature = "c2lnbmF0dXJlLW9mLXRoZS1saW5r"
	var strays atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	t.Cleanup(other.Close)
	signed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("X-Amz-Signature") != signature {
			http.Error(w, r.URL.String(), http.StatusForbidden)
			return
		}
		_, _ = w.Write([]byte("content"))
	}))
	t.Cleanup(signed.Close)

	s := newImportScene(t)
	link := func(server, signature string) string { return server + "/file?X-Amz-Signature=" + signature }
	secret := &corev1.Secret{ObjectMeta: s.meta("link"), StringData: map[string]string{"url": link(other.URL, signature)}}
	im := s.importInto("signed", "data")
	im.Spec.Source = v1alpha1.Source{URL: signed.URL + "/file", SecretRef: &v1alpha1.SecretReference{Name: secret.Name}}
	s.create(secret, s.claim("data"), im)
	wantHidden := func() {
		t.Helper()
		seen := kubectl(t, s.c, "get", "imports,pods,events,persistentvolumeclaims", "--output=yaml", "--namespace", im.Namespace)
		logs, _ := filepath.Glob(filepath.Join(s.c.Dir, "logs/pods", im.Namespace, "*/*.log"))
		for _, name := range append(logs, s.c.Manager.LogPath) {
			text, err := os.ReadFile(name)
			must(t, err)
			seen += string(text)
		}
		if len(logs) == 0 || strings.Contains(seen, signature) {
			t.Errorf("the signature shows, or none of %d logs is a mover's", len(logs))
		}
	}
	s.awaitReason(im, "Unauthorized", "another scheme, host or port")
	wantHidden()
	s.patch(secret, `{"stringData":{"url":%q}}`, link(signed.URL, signature+"-expired"))
	s.awaitReason(im, "Unauthorized", "may have expired")
	wantHidden()
	s.patch(secret, `{"stringData":{"url":%q}}`, link(signed.URL, signature))
	s.awaitReason(im, "Imported", "")
	s.wantContent("data", "file", []byte("content"))
	wantHidden()
	if n := strays.Load(); n != 0 {
		t.Errorf("a server that the spec does not name got %d requests", n)
	}
}
