//go:build servers

package servers

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/cluster/process"
	"kubestow.io/kubestow/test/images"
)

const registryUser, registryPassword = "puller", "pass:word 123"

// registry is the CNCF's Distribution, behind a password.
type registry struct{ address, storage string }

func startRegistry(t *testing.T) registry {
	hash, err := bcrypt.GenerateFromPassword([]byte(registryPassword), bcrypt.MinCost)
	must(t, err)
	port := freePort(t)
	dir := files{"users": registryUser + ":" + string(hash), "config.yml": fmt.Sprintf(`version: 0.1
log: {level: warn}
storage: {filesystem: {rootdirectory: storage}}
auth: {htpasswd: {realm: test, path: users}}
http: {addr: %q}
`, process.Address(loopback, port))}.write(t)
	return registry{startServer(t, dir, port, "docker-registry", "serve", "config.yml").address, filepath.Join(dir, "storage")}
}

// pullSecret is what `kubectl create secret docker-registry` writes.
func (r registry) pullSecret(password string) files {
	pair := base64.StdEncoding.EncodeToString([]byte(registryUser + ":" + password))
	return files{moverapi.KeyDockerConfig: fmt.Sprintf(`{"auths":{%q:{"username":%q,"password":%q,"auth":%q}}}`, r.address, registryUser, password, pair)}
}

func (r registry) importOf(name string, flags ...string) *importRun {
	return &importRun{url: "oci://" + r.address + "/" + name, flags: flags, secret: r.pullSecret(registryPassword)}
}

// oras runs the real client in dir, and returns what it prints.
func (r registry) oras(t *testing.T, dir, verb, name string, args ...string) string {
	t.Helper()
	cmd := command(t, nil, "oras", append([]string{verb, "--plain-http", "-u", registryUser, "-p", registryPassword, r.address + "/" + name}, args...)...)
	cmd.Dir = dir
	out, err := process.Output(cmd)
	must(t, err)
	return strings.TrimSpace(out)
}

func (r registry) push(t *testing.T, name string, m images.Manifest) {
	t.Helper()
	repository, err := remote.NewRepository(r.address + "/" + name)
	must(t, err)
	repository.PlainHTTP, repository.Client = true, &auth.Client{
		Client: &http.Client{Transport: &http.Transport{}}, Cache: auth.NewCache(),
		Credential: auth.StaticCredential(r.address, auth.Credential{Username: registryUser, Password: registryPassword}),
	}
	for _, inner := range m.Manifests {
		r.push(t, name, inner)
	}
	for _, b := range m.Blobs {
		must(t, repository.Push(t.Context(), b.Descriptor(), bytes.NewReader(b.Data)))
	}
	must(t, repository.PushReference(t.Context(), m.Descriptor(), bytes.NewReader(m.Data), repository.Reference.ReferenceOrDefault()))
}

func TestRegistry(t *testing.T) {
	t.Parallel()
	r := startRegistry(t)
	model := files{"config.json": "{}", "a b+%.bin": noise(t, 1, 9<<20), "empty": "", "sub/copy.json": "{}", "docs/README": "read me", "docs/deep/more": "more"}
	source := model.write(t)
	must(t, os.Symlink("README", filepath.Join(source, "docs/link")))
	r.oras(t, source, "push", "model:files", "config.json", "a b+%.bin", "empty", "sub/copy.json")
	r.oras(t, source, "push", "model:mixed", "config.json", "a b+%.bin", "docs")
	r.oras(t, source, "push", "model:whole", ".")

	for _, tag := range []string{"files", "mixed", "whole"} {
		t.Run("an artifact is what oras pulls/"+tag, func(t *testing.T) {
			pulled := t.TempDir()
			r.oras(t, pulled, "pull", "model:"+tag)
			got := r.importOf("model:" + tag).run(t).wantSameAs(pulled)
			if want := r.oras(t, pulled, "resolve", "model:"+tag); got.Revision != want {
				t.Errorf("the revision is %s, want %s", got.Revision, want)
			}
			r.importOf("model@"+got.Revision, "--checksum", got.ContentDigest).run(t).wantSameAs(pulled)
		})
	}
	t.Run("include and exclude", func(t *testing.T) {
		r.importOf("model:mixed", "--include", "*.json", "--include", "docs/", "--exclude", "docs/[lR]*").run(t).
			wantFiles(files{"config.json": "{}", "docs/deep/more": "more"})
		r.importOf("model:files", "--include", "*.gguf").run(t).wantFailure(moverapi.ReasonNotFound, "select no file")
	})
	t.Run("refusals", func(t *testing.T) {
		r.importOf("model:none").run(t).wantFailure(moverapi.ReasonNotFound, "MANIFEST_UNKNOWN", "tag")
		denied := r.importOf("model:files")
		denied.secret = r.pullSecret("another password")
		denied.run(t).wantFailure(moverapi.ReasonUnauthorized, "login is current")
		denied.secret = registry{address: "other.example"}.pullSecret(registryPassword)
		denied.run(t).wantFailure(moverapi.ReasonUnauthorized, "only for", "other.example")
		denied.secret = nil
		denied.run(t).wantFailure(moverapi.ReasonUnauthorized, "kubectl create secret docker-registry")
	})
	t.Run("a modelcar in an index", func(t *testing.T) {
		car := images.Image(images.Layer("bin/sh=shell"), images.Layer("models/a=1", "models/b=2"), images.Layer("models/.wh.b=", "models/c=3"))
		r.push(t, "car", images.Index(images.Image(images.Layer("models/a=other")).For("linux/s390x"), car.For("linux/"+runtime.GOARCH)))
		r.importOf("car").run(t).wantFiles(files{"a": "1", "c": "3"})
	})
	t.Run("a containerDisk", func(t *testing.T) {
		raw := files{"disk.img": noise(t, 2, 1<<20) + strings.Repeat("\x00", 7<<20)}
		dir := raw.write(t)
		_, err := process.Output(command(t, nil, "qemu-img", "convert", "-O", "qcow2", filepath.Join(dir, "disk.img"), filepath.Join(dir, "qcow2")))
		must(t, err)
		qcow2, err := os.ReadFile(filepath.Join(dir, "qcow2"))
		must(t, err)
		r.push(t, "disk:1", images.Image(images.Layer("disk/", "disk/debian.qcow2="+string(qcow2))))
		r.importOf("disk:1", "--unpack", "auto", "--path", "disk.img").run(t).wantFiles(raw)
		r.importOf("disk:1").run(t).wantFiles(files{"debian.qcow2": string(qcow2)})
	})
	t.Run("a layer resumes, though the tag has moved", func(t *testing.T) {
		large := noise(t, 3, 40<<20)
		r.push(t, "large", images.Image(images.Layer("models/large="+large)))
		again := r.importOf("large")
		again.interrupt(t)
		r.push(t, "large", images.Image(images.Layer("models/large=newer")))
		again.run(t).wantFiles(files{"large": large}).wantResumed()
	})
	t.Run("a blob that rots in the registry", func(t *testing.T) {
		blob := images.File("a", "right")
		r.push(t, "rotten", images.Artifact(blob))
		sum := blob.Descriptor().Digest.Encoded()
		must(t, os.WriteFile(filepath.Join(r.storage, "docker/registry/v2/blobs/sha256", sum[:2], sum, "data"), []byte("wrong"), 0o644))
		r.importOf("rotten").run(t).wantFailure(moverapi.ReasonChecksumMismatch, sum)
	})
}
