package source

import (
	"cmp"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

var azureScheme = scheme{
	loginKeys:    []string{moverapi.KeyAzureSAS, moverapi.KeyAzureKey, moverapi.KeyAzureConnection},
	loginInWords: moverapi.KeyAzureSAS + ", " + moverapi.KeyAzureKey + " or " + moverapi.KeyAzureConnection,
	connect:      connectAzure,
}

// azureVersion has all that is used here. The SDK's own is newer than many emulators and sovereign clouds accept.
const azureVersion = "2021-12-02"

var sasInKey = regexp.MustCompile(`\?(.*&)?sig=`)

// azureStore is a container of Azure Blob Storage. The SDK addresses, signs and
// parses, and sending and retrying stay with this package.
type azureStore struct {
	api       *container.Client
	anonymous bool
	// listing is how far that of the URL's prefix is. Of any other, only the first page can be had.
	prefix  string
	listing *azureListing
}

func connectAzure(_ context.Context, c *client, spec moverapi.ImportSpec, s secret) (location, error) {
	named, path, _ := moverapi.SplitBucketURL(spec.URL)
	name, key, _ := strings.Cut(path, "/")
	if sasInKey.MatchString(path) {
		return location{}, failure.New(moverapi.ReasonInvalidSpec, "the URL has a SAS token; give that in the credentials, as %s", moverapi.KeyAzureSAS)
	}
	account, err := findAzureAccount(named, s)
	if err != nil {
		return location{}, err
	}
	// Any other server may answer for whatever account it likes.
	if endpoint, _ := url.Parse(account.endpoint); s.hasAny(moverapi.KeyAzureConnection) && accountOfHost(endpoint.Host) != account.name {
		if err := checkEndpoint(spec, moverapi.KeyAzureConnection, endpoint); err != nil {
			return location{}, err
		}
	}
	store := &azureStore{prefix: key}
	if store.api, store.anonymous, err = account.open(c, name); err != nil {
		return location{}, err
	}
	return location{store: store, root: "az://" + named + "/" + name + "/", key: key}, nil
}

func azureOptions(send sender) azcore.ClientOptions {
	return azcore.ClientOptions{Transport: send, Retry: policy.RetryOptions{MaxRetries: -1}, Telemetry: policy.TelemetryOptions{Disabled: true}}
}

// azureVersionPolicy runs before a request is signed.
type azureVersionPolicy struct{}

func (azureVersionPolicy) Do(req *policy.Request) (*http.Response, error) {
	req.Raw().Header["x-ms-version"] = []string{azureVersion} //nolint:staticcheck // The SDK spells it so.
	return req.Next()
}

// open leaves the range to the SDK, as a shared key's signature covers it.
func (a *azureStore) open(ctx context.Context, object Object, r byteRange) (part, error) {
	var resp *http.Response
	out, err := a.api.NewBlobClient(object.Key).DownloadStream(policy.WithCaptureResponse(ctx, &resp),
		&blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: r.offset, Count: r.length}})
	if err != nil {
		return part{}, a.advise(err)
	}
	if resp.ContentLength == 0 && isAzureFolder(out.Metadata) {
		_ = resp.Body.Close()
		return part{}, failure.New(moverapi.ReasonNotFound, "it is a directory")
	}
	p, err := partOf(resp, object.Key, unquote((*string)(out.ETag)))
	// Beside a range, Content-MD5 would be that of the range.
	if p.Digest = azureDigest(out.BlobContentMD5); !p.Ranged {
		p.Digest = cmp.Or(p.Digest, azureDigest(out.ContentMD5))
	}
	return p, err
}

// azureDigest is empty for a large blob whose uploader set none, or set something else.
func azureDigest(sum []byte) string {
	if len(sum) != md5.Size {
		return ""
	}
	return fmt.Sprintf("md5:%x", sum)
}

// isAzureFolder knows the mark of a hierarchical namespace, which blobfuse and Hadoop set too.
func isAzureFolder(metadata map[string]*string) bool {
	for key, value := range metadata {
		if strings.EqualFold(key, "hdi_isfolder") && value != nil {
			return strings.EqualFold(*value, "true")
		}
	}
	return false
}

// advise says what to do about the refusals that have a code of Azure's.
func (a *azureStore) advise(err error) error {
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		return networkError(err)
	}
	const form = "check that the URL is az://ACCOUNT/CONTAINER/PATH"
	switch code := refused.code; {
	case code == "BlobArchived", code == "BlobBeingRehydrated":
		return refused.saying(moverapi.ReasonNotFound, "the blob is archived, so rehydrate it with `az storage blob set-tier --tier Hot`, which can take 15 hours")
	case code == "ContainerNotFound", code == "InvalidResourceName":
		return refused.saying(moverapi.ReasonNotFound, form)
	case a.anonymous && (code == "ResourceNotFound" || code == "PublicAccessNotPermitted" || failure.ReasonOf(err) == moverapi.ReasonUnauthorized):
		return refused.saying(moverapi.ReasonUnauthorized, fmt.Sprintf("it is private or does not exist, so %s, and give %s or use workload identity", form, moverapi.KeyAzureSAS))
	case code == "AuthorizationPermissionMismatch", code == "AuthorizationResourceTypeMismatch":
		return refused.saying(moverapi.ReasonUnauthorized, "a SAS token needs the permissions to read and list, and an identity the role Storage Blob Data Reader")
	case code == "AuthenticationFailed":
		return refused.saying(moverapi.ReasonUnauthorized, "check that the key or SAS token is this account's, is whole and has not expired")
	case code == "AuthorizationFailure":
		return refused.saying(moverapi.ReasonUnauthorized, "check the credentials, and that the account's firewall admits this node")
	}
	return refused
}
