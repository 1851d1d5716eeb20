//go:build servers

package servers

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

var azureKey = base64.StdEncoding.EncodeToString([]byte("the key of the test's account"))

// azurite has the account "acct", with the containers "private" and "public".
type azurite struct {
	endpoint        string
	private, public *container.Client
}

func startAzurite(t *testing.T) azurite {
	port := freePort(t)
	s := startServer(t, t.TempDir(), port, "env", "AZURITE_ACCOUNTS=acct:"+azureKey,
		program(t, "azurite-blob"), "--blobHost", loopback, "--blobPort", fmt.Sprint(port), "--disableTelemetry", "--inMemoryPersistence", "--silent")
	a := azurite{endpoint: "http://" + s.address + "/acct"}
	key, err := container.NewSharedKeyCredential("acct", azureKey)
	must(t, err)
	create := func(name string, access *container.PublicAccessType) *container.Client {
		options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: &http.Client{Transport: &http.Transport{}}}}
		c, err := container.NewClientWithSharedKeyCredential(a.endpoint+"/"+name, key, options)
		must(t, err)
		_, err = c.Create(t.Context(), &container.CreateOptions{Access: access})
		must(t, err)
		return c
	}
	a.private, a.public = create("private", nil), create("public", new(container.PublicAccessTypeContainer))
	return a
}

func putBlobs(t *testing.T, c *container.Client, prefix string, blobs files, options *blockblob.UploadOptions) files {
	t.Helper()
	for name, content := range blobs {
		_, err := c.NewBlockBlobClient(prefix+name).Upload(t.Context(), streaming.NopCloser(strings.NewReader(content)), options)
		must(t, err)
	}
	return blobs
}

func (a azurite) importOf(path string) *importRun {
	return &importRun{url: "az://acct/" + path, secret: files{moverapi.KeyAzureConnection: "AccountName=acct;AccountKey=" + azureKey + ";BlobEndpoint=" + a.endpoint}}
}

// importWith gives a login apart from the endpoint.
func (a azurite) importWith(path, key, value string) *importRun {
	return &importRun{url: "az://acct/" + path, secret: files{moverapi.KeyAzureConnection: "BlobEndpoint=" + a.endpoint, key: value}}
}

func (a azurite) token(t *testing.T, permissions sas.ContainerPermissions, validFor time.Duration) string {
	link, err := a.private.GetSASURL(permissions, time.Now().Add(validFor), nil)
	must(t, err)
	return link[strings.Index(link, "?"):]
}

func TestAzure(t *testing.T) {
	t.Parallel()
	a := startAzurite(t)
	small := putBlobs(t, a.private, "small/", files{"a": "first", "dir/b": "second", "dir.txt": "third", "empty": ""}, nil)
	putBlobs(t, a.private, "", files{"small": "", "small/dir": "", "small/vacant": ""}, &blockblob.UploadOptions{Metadata: map[string]*string{"hdi_isfolder": new("true")}})

	t.Run("a prefix with folder markers, and a blob", func(t *testing.T) {
		a.importOf("private/small/").run(t).wantFiles(small)
		a.importOf("private/small/dir/b").run(t).wantFiles(files{"b": "second"})
		a.importOf("private/small/empty").run(t).wantFiles(files{"empty": ""})
		a.importOf("private/small").run(t).wantFailure(moverapi.ReasonNotFound, "directory", "slash")
	})
	t.Run("credentials", func(t *testing.T) {
		with := func(key, value string) imported { return a.importWith("private/small/", key, value).run(t) }
		with(moverapi.KeyAzureKey, azureKey).wantFiles(small)
		with(moverapi.KeyAzureSAS, a.token(t, sas.ContainerPermissions{Read: true, List: true}, time.Hour)).wantFiles(small)
		with(moverapi.KeyAzureSAS, a.token(t, sas.ContainerPermissions{Read: true}, time.Hour)).wantFailure(moverapi.ReasonUnauthorized, "read and list")
		with(moverapi.KeyAzureSAS, a.token(t, sas.ContainerPermissions{Read: true, List: true}, -time.Hour)).wantFailure(moverapi.ReasonUnauthorized)
		with(moverapi.KeyAzureKey, "YW5vdGhlciBrZXk=").wantFailure(moverapi.ReasonUnauthorized)
		with(moverapi.KeyAzureKey, "").wantFailure(moverapi.ReasonUnauthorized, "private or does not exist")
		open := putBlobs(t, a.public, "", files{"open": "to all"}, nil)
		(&importRun{url: "az://acct/public", env: []string{moverapi.KeyAzureConnection + "=BlobEndpoint=" + a.endpoint}}).run(t).wantFiles(open)
	})
	t.Run("what is missing", func(t *testing.T) {
		a.importOf("private/nothing").run(t).wantFailure(moverapi.ReasonNotFound, "BlobNotFound")
		a.importOf("nowhere/a/").run(t).wantFailure(moverapi.ReasonNotFound, "az://ACCOUNT/CONTAINER")
	})
	t.Run("odd names", func(t *testing.T) {
		odd := putBlobs(t, a.private, "odd +%/", oddNames(), nil)
		a.importOf("private/odd +%/").run(t).wantFiles(odd)
		a.importOf("private/odd +%/a%20b").run(t).wantFiles(files{"a%20b": odd["a%20b"]})
	})
	t.Run("a wrong Content-MD5", func(t *testing.T) {
		putBlobs(t, a.private, "wrong/", files{"a": noise(t, 1, 6<<20)}, nil)
		sum := md5.Sum([]byte("other content"))
		_, err := a.private.NewBlobClient("wrong/a").SetHTTPHeaders(t.Context(), blob.HTTPHeaders{BlobContentMD5: sum[:]}, nil)
		must(t, err)
		a.importOf("private/wrong/a").run(t).wantFailure(moverapi.ReasonChecksumMismatch, fmt.Sprintf("md5:%x", sum))
		a.importOf("private/wrong/").run(t).wantFailure(moverapi.ReasonChecksumMismatch, fmt.Sprintf("md5:%x", sum))
	})
	t.Run("an archived blob", func(t *testing.T) {
		putBlobs(t, a.private, "cold/", files{"a": "frozen"}, &blockblob.UploadOptions{Tier: new(blob.AccessTierArchive)})
		a.importOf("private/cold/a").run(t).wantFailure(moverapi.ReasonNotFound, "rehydrate")
		a.importOf("private/cold/").run(t).wantFailure(moverapi.ReasonNotFound, "cold/a", "rehydrate")
	})
	t.Run("a blob resumes, unless it has changed", func(t *testing.T) {
		large := putBlobs(t, a.private, "", files{"large": noise(t, 2, 40<<20)}, nil)
		same, changed := a.importOf("private/large"), a.importOf("private/large")
		same.interrupt(t)
		same.run(t).wantFiles(large).wantResumed()
		changed.interrupt(t)
		large = putBlobs(t, a.private, "", files{"large": noise(t, 3, 40<<20)}, nil)
		changed.run(t).wantFiles(large)
	})
}
