package source

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// azureAccountName also takes an account's host name, in the clouds that are Azure's own.
var azureAccountName = regexp.MustCompile(`^([a-z0-9]{3,24})(?:\.(?:blob|dfs)\.(core\.(?:windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)))?$`)

// azureAccount is where a storage account is, and how to log in to it.
type azureAccount struct {
	name, endpoint string
	key, sas       string
	// mayUseIdentity is false if the Secret has a say in the endpoint.
	mayUseIdentity bool
}

// findAzureAccount reads all settings from the Secret, or else all from the
// environment, so that no endpoint of the one gets a credential of the other.
func findAzureAccount(named string, s secret) (azureAccount, error) {
	match := azureAccountName.FindStringSubmatch(strings.ToLower(named))
	if match == nil {
		return azureAccount{}, failure.New(moverapi.ReasonInvalidSpec,
			"%.70q is no storage account, whose name is 3 to 24 letters and digits; the URL is az://ACCOUNT/CONTAINER/PATH", named)
	}
	a := azureAccount{name: match[1], mayUseIdentity: !s.hasAny(moverapi.KeyAzureSAS, moverapi.KeyAzureKey, moverapi.KeyAzureConnection)}
	setting := func(key string) string {
		value := s[key]
		if a.mayUseIdentity {
			value = os.Getenv(key)
		}
		// The az command prints its values in quotes.
		return strings.Trim(value, "\"' \t\r\n")
	}
	connection, err := parseConnectionString(setting(moverapi.KeyAzureConnection))
	if err != nil {
		return a, err
	}
	a.endpoint = cmp.Or(connection["blobendpoint"],
		cmp.Or(connection["defaultendpointsprotocol"], "https")+"://"+a.name+".blob."+cmp.Or(connection["endpointsuffix"], match[2], "core.windows.net"))
	u, err := url.Parse(a.endpoint)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || strings.ContainsAny(a.endpoint, "?#") {
		return a, badCredentials("the endpoint in %s must be like https://ACCOUNT.blob.core.windows.net", moverapi.KeyAzureConnection)
	}
	// With a path, an endpoint at Azure would choose the container.
	if accountOfHost(u.Host) != "" {
		a.endpoint = u.Scheme + "://" + u.Host
	}
	if meantFor := cmp.Or(strings.ToLower(connection["accountname"]), accountOfHost(u.Host)); meantFor != "" && meantFor != a.name {
		return a, badCredentials("%s is for the account %.24q, and the URL names %q; the URL is az://ACCOUNT/CONTAINER/PATH", moverapi.KeyAzureConnection, meantFor, a.name)
	}
	a.key = cmp.Or(connection["accountkey"], setting(moverapi.KeyAzureKey))
	a.sas, err = parseSAS(cmp.Or(connection["sharedaccesssignature"], setting(moverapi.KeyAzureSAS)))
	return a, err
}

// accountOfHost is empty for a host that is not Azure's.
func accountOfHost(host string) string {
	if match := azureAccountName.FindStringSubmatch(strings.TrimSuffix(host, ":443")); match != nil && match[2] != "" {
		return match[1]
	}
	return ""
}

// parseConnectionString returns the settings by their names in lower case. The
// SDK's parser does not say whose account it is, nor take an endpoint alone.
func parseConnectionString(text string) (map[string]string, error) {
	settings := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, found := strings.Cut(field, "=")
		if !found && strings.TrimSpace(field) != "" {
			return nil, badCredentials("%s must be like AccountName=NAME;AccountKey=KEY", moverapi.KeyAzureConnection)
		}
		settings[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	if text != "" && settings["accountname"]+settings["blobendpoint"] == "" {
		return nil, badCredentials("%s has neither AccountName nor BlobEndpoint", moverapi.KeyAzureConnection)
	}
	return settings, nil
}

// parseSAS takes a token with or without its "?", or the whole link that the portal shows beside it.
func parseSAS(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	// No value has a space, so a plus is that of a signature that was unescaped on the way.
	query, err := url.ParseQuery(strings.ReplaceAll(text[strings.Index(text, "?")+1:], "+", "%2B"))
	if err != nil || query.Get("sig") == "" {
		return "", badCredentials("the SAS token must be like sv=…&sig=…; in a shell, put it in single quotes")
	}
	return query.Encode(), nil
}

// open returns the client of one container.
func (a azureAccount) open(c *client, name string) (api *container.Client, anonymous bool, err error) {
	query, _ := url.ParseQuery(a.sas)
	c.redactor.Add(a.key, query.Get("sig"), url.QueryEscape(query.Get("sig")))
	options := &container.ClientOptions{ClientOptions: azureOptions(func(req *http.Request) (*http.Response, error) {
		if req.URL.Query().Get("comp") == "list" {
			return c.sendForPage(req)
		}
		return c.send(req, byteRange{})
	})}
	options.PerCallPolicies = []policy.Policy{azureVersionPolicy{}}
	address := strings.TrimSuffix(a.endpoint, "/") + "/" + url.PathEscape(name)
	switch {
	case a.sas != "":
		api, err = container.NewClientWithNoCredential(address+"?"+a.sas, options)
	case a.key != "":
		key, keyErr := container.NewSharedKeyCredential(a.name, a.key)
		if keyErr != nil {
			return nil, false, badCredentials("the account's key is not in base64; a SAS token goes in %s, and a connection string in %s", moverapi.KeyAzureSAS, moverapi.KeyAzureConnection)
		}
		api, err = container.NewClientWithSharedKeyCredential(address, key, options)
	case a.mayUseIdentity && hasAzureIdentity():
		identity, identityErr := newAzureIdentity(c)
		if identityErr != nil {
			return nil, false, identityErr
		}
		api, err = container.NewClient(address, identity, options)
	default:
		anonymous = true
		api, err = container.NewClientWithNoCredential(address, options)
	}
	return api, anonymous, err
}

// hasAzureIdentity looks for what the webhook of Azure's workload identity gives a pod.
func hasAzureIdentity() bool { return os.Getenv("AZURE_FEDERATED_TOKEN_FILE") != "" }

// azureIdentity trades the service account's token at Microsoft Entra. The SDK's
// default chain is not used: it would ask the metadata address, and run programs.
type azureIdentity struct {
	credential azcore.TokenCredential
	redactor   *Redactor
}

func newAzureIdentity(c *client) (azureIdentity, error) {
	options := azureOptions(c.Transport.RoundTrip)
	// Source's retries do not cover these requests, so the SDK makes its own.
	options.Retry = policy.RetryOptions{}
	credential, err := azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	if err != nil {
		return azureIdentity{}, badCredentials("Azure workload identity: %w", err)
	}
	return azureIdentity{credential, c.redactor}, nil
}

func (i azureIdentity) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := i.credential.GetToken(ctx, options)
	i.redactor.Add(token.Token)
	if failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && failed.RawResponse != nil {
		// The SDK's own text is the whole exchange.
		reason := refusalOf(failed.RawResponse, i.redactor)
		return token, badCredentials("Azure workload identity: %v", reason.saying(moverapi.ReasonUnauthorized, "check that the identity has a federated credential for this service account"))
	} else if err != nil {
		return token, badCredentials("Azure workload identity: %v", err)
	}
	return token, nil
}
