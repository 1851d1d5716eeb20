package source

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"oras.land/oras-go/v2/registry/remote/auth"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// An identity goes only to its own cloud's hosts, since a URL's author need not be its owner.
var (
	ecrHost    = regexp.MustCompile(`^[0-9]{12}\.dkr\.ecr\.([a-z0-9-]+)\.(amazonaws\.com(?:\.cn)?)$`)
	googleHost = regexp.MustCompile(`^(([a-z]+\.)?gcr\.io|[a-z0-9-]+-docker\.pkg\.dev)$`)
	acrHost    = regexp.MustCompile(`^[a-z0-9-]+\.azurecr\.(io|cn|us)$`)
)

// cloudIdentity logs in to a cloud's registry as the mover does to that cloud's
// buckets. It is nil for any other host. ORAS calls it again when a token has expired.
func cloudIdentity(c *client, host string) auth.CredentialFunc {
	var login func(context.Context, *client, string) (auth.Credential, error)
	switch {
	case ecrHost.MatchString(host):
		login = loginToECR
	case googleHost.MatchString(host):
		login = loginToGoogle
	case acrHost.MatchString(host) && hasAzureIdentity():
		login = loginToACR
	default:
		return nil
	}
	return func(ctx context.Context, _ string) (auth.Credential, error) {
		found, err := login(ctx, c, host)
		c.redactor.Add(found.Password)
		if _, passing := errors.AsType[transient](err); err != nil && !passing {
			err = failure.New(moverapi.ReasonUnauthorized, "the repository is private or does not exist, and workload identity failed: %v; give a Secret, or a service account that may pull", err)
		}
		return found, err
	}
}

func loginToGoogle(ctx context.Context, c *client, _ string) (auth.Credential, error) {
	tokens, err := googleTokens(context.WithValue(ctx, oauth2.HTTPClient, &c.Client), nil)
	if err != nil {
		return auth.EmptyCredential, err
	} else if tokens == nil {
		tokens = google.ComputeTokenSource("", gcsScope)
	}
	token, err := tokens.Token()
	if err != nil {
		return auth.EmptyCredential, err
	}
	return auth.Credential{Username: "oauth2accesstoken", Password: token.AccessToken}, nil
}

// loginToECR calls GetAuthorizationToken, for which the SDK's client would be a module of its own.
func loginToECR(ctx context.Context, c *client, host string) (auth.Credential, error) {
	match := ecrHost.FindStringSubmatch(host)
	region, domain := match[1], match[2]
	_, identity, err := resolveAWS(ctx, c, moverapi.S3Options{Region: region}, nil)
	if err != nil {
		return auth.EmptyCredential, err
	} else if identity == nil {
		return auth.EmptyCredential, errors.New("the mover has no AWS credentials")
	}
	keys, err := identity.Retrieve(ctx)
	if err != nil {
		return auth.EmptyCredential, err
	}
	c.redactor.Add(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken)
	const body = "{}"
	req, err := newPost(ctx, "https://api.ecr."+region+"."+domain+"/", "application/x-amz-json-1.1", body)
	if err != nil {
		return auth.EmptyCredential, err
	}
	req.Header.Set("X-Amz-Target", "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken")
	if err := v4.NewSigner().SignHTTP(ctx, keys, req, fmt.Sprintf("%x", sha256.Sum256([]byte(body))), "ecr", region, time.Now()); err != nil {
		return auth.EmptyCredential, err
	}
	var reply struct {
		AuthorizationData [1]struct{ AuthorizationToken []byte }
	}
	err = exchange(c, req, &reply)
	username, password, _ := strings.Cut(string(reply.AuthorizationData[0].AuthorizationToken), ":")
	return auth.Credential{Username: username, Password: password}, err
}

func loginToACR(ctx context.Context, c *client, host string) (auth.Credential, error) {
	identity, err := newAzureIdentity(c)
	if err != nil {
		return auth.EmptyCredential, err
	}
	token, err := identity.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://containerregistry.azure.net/.default"}})
	if err != nil {
		return auth.EmptyCredential, err
	}
	form := url.Values{"grant_type": {"access_token"}, "service": {host}, "access_token": {token.Token}}
	req, err := newPost(ctx, "https://"+host+"/oauth2/exchange", "application/x-www-form-urlencoded", form.Encode())
	if err != nil {
		return auth.EmptyCredential, err
	}
	var reply struct {
		Token string `json:"refresh_token"`
	}
	err = exchange(c, req, &reply)
	// This name tells the registry that the password is such a token.
	return auth.Credential{Username: "00000000-0000-0000-0000-000000000000", Password: reply.Token}, err
}

func newPost(ctx context.Context, address, contentType, body string) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", contentType)
	// Without a way to read the body again, no redirect can take it elsewhere.
	req.GetBody = nil
	return req, nil
}

func exchange[Reply any](c *client, req *http.Request, reply *Reply) error {
	resp, err := c.sendForPage(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	return json.NewDecoder(resp.Body).Decode(reply)
}
