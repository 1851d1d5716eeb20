package source

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// resolveAWS completes the options from the environment and finds credentials:
// the Secret's, or the SDK's usual chain, or none.
//
// The node's own role is used only on request. It is not the tenant's, and
// looking for it would delay every read of a public bucket outside EC2.
func resolveAWS(ctx context.Context, c *client, o moverapi.S3Options, s secret) (moverapi.S3Options, aws.CredentialsProvider, error) {
	nodeRole := strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false")
	shared := c.http1
	options := []func(*config.LoadOptions) error{
		config.WithRegion(o.Region),
		config.WithDefaultRegion(defaultRegion),
		// The mode "auto" would ask the metadata service for the region.
		config.WithDefaultsMode(aws.DefaultsModeStandard),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(moverapi.DefaultIdleTimeout).WithTransportOptions(func(t *http.Transport) {
			t.Proxy, t.TLSClientConfig = shared.Proxy, shared.TLSClientConfig.Clone()
		})),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }),
	}
	if !nodeRole {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	if s.hasAny(moverapi.KeyAccessKeyID) {
		options = append(options, config.WithCredentialsProvider(
			credentials.NewStaticCredentialsProvider(s[moverapi.KeyAccessKeyID], s[moverapi.KeySecretAccessKey], s[moverapi.KeySessionToken])))
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return o, nil, failure.New(moverapi.ReasonUnauthorized, "AWS configuration: %w", err)
	}
	o.Region = cfg.Region
	o.Endpoint = cmp.Or(o.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), aws.ToString(cfg.BaseEndpoint))
	if sdk, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		// The SDK has added AWS_CA_BUNDLE, if that is set.
		shared.TLSClientConfig.RootCAs = sdk.GetTransport().TLSClientConfig.RootCAs
	}
	if !nodeRole && aws.IsCredentialsProvider(cfg.Credentials, (*ec2rolecreds.Provider)(nil)) {
		return o, nil, nil
	}
	return o, cfg.Credentials, nil
}
