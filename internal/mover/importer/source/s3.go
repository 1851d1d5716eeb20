package source

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

var s3Scheme = scheme{
	loginKeys:    []string{moverapi.KeyAccessKeyID, moverapi.KeySecretAccessKey},
	otherKeys:    []string{moverapi.KeySessionToken},
	loginInWords: moverapi.KeyAccessKeyID + " and " + moverapi.KeySecretAccessKey,
	connect:      connectS3,
}

const (
	regionHeader  = "X-Amz-Bucket-Region"
	defaultRegion = "us-east-1"
)

var regionName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)

// s3Store has the SDK address, sign and parse. Sending and retrying stay with this package.
// The SDK takes about 0.1 ms of CPU for each request, which is small beside a round trip to a store.
//
// Requester-pays buckets and customer-supplied keys are not supported, and a
// directory bucket cannot be a prefix, as it does not list in order.
type s3Store struct {
	api    *s3.Client
	client *client
	bucket string
	region atomic.Pointer[string]
	// identity is nil for anonymous requests.
	identity aws.CredentialsProvider
	// verifies is false if the user gives a checksum, which also gets past a store whose digests are wrong.
	verifies bool
}

func connectS3(ctx context.Context, c *client, spec moverapi.ImportSpec, secret secret) (location, error) {
	bucket, key, _ := moverapi.SplitBucketURL(spec.URL)
	o, identity, err := resolveAWS(ctx, c, spec.S3, secret)
	if err != nil {
		return location{}, err
	}
	if !regionName.MatchString(o.Region) {
		return location{}, failure.New(moverapi.ReasonInvalidSpec, "%.70q is not a region", o.Region)
	}
	options := s3.Options{
		// The SDK sees to an IP address itself. A bucket with a dot would not match a wildcard name.
		UsePathStyle: o.PathStyle || strings.Contains(bucket, "."),
		Retryer:      aws.NopRetryer{},
		APIOptions:   []func(*middleware.Stack) error{leaveEncodingUnsigned},
	}
	if o.Endpoint != "" {
		endpoint, err := url.Parse(o.Endpoint)
		if err != nil || endpoint.Host == "" {
			return location{}, failure.New(moverapi.ReasonInvalidSpec, "the S3 endpoint must be like https://s3.example")
		}
		options.BaseEndpoint = &o.Endpoint
		options.UsePathStyle = options.UsePathStyle || endpoint.Hostname() == "localhost"
	}
	// A signed request to another region must be signed again, not redirected.
	c.stopsAt = func(first *http.Request, redirect *http.Response) bool {
		return redirect.Header.Get(regionHeader) != "" && first.Header.Get("Authorization") != ""
	}
	store := &s3Store{api: s3.New(options), client: c, bucket: bucket, identity: identity, verifies: spec.Checksum == ""}
	store.region.Store(&o.Region)
	return location{store: store, root: "s3://" + bucket + "/", key: key}, nil
}

// leaveEncodingUnsigned leaves Accept-Encoding to client.send, which sets it after signing.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	_, err := stack.Finalize.Remove("DisableAcceptEncodingGzip")
	return err
}

func (s *s3Store) open(ctx context.Context, object Object, r byteRange) (part, error) {
	send := func(req *http.Request) (*http.Response, error) { return s.client.send(req, r) }
	out, err := callS3(ctx, s, s.api.GetObject, &s3.GetObjectInput{Bucket: &s.bucket, Key: &object.Key}, send, askForChecksums)
	if err != nil {
		return part{}, err
	}
	resp := awsmiddleware.GetRawResponse(out.ResultMetadata).(*smithyhttp.Response).Response
	p, err := partOf(resp, object.Key, unquote(out.ETag))
	if err == nil {
		p.Digest = s.digestOf(ctx, p, resp.Header)
	}
	return p, err
}

func (s *s3Store) list(ctx context.Context, prefix, token string) (page, error) {
	// XML cannot carry every character that a key may have.
	in := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
	if token != "" {
		in.ContinuationToken = &token
	}
	out, err := callS3(ctx, s, s.api.ListObjectsV2, in, s.client.sendForPage)
	if err != nil {
		return page{}, err
	}
	var p page
	switch {
	case out.IsTruncated == nil && len(out.Contents) == 0:
		// The SDK takes an empty reply, or any other document, for the last page.
		return p, networkError(errors.New("the reply is not a listing"))
	case aws.ToBool(out.IsTruncated):
		if p.next = aws.ToString(out.NextContinuationToken); p.next == "" {
			return p, networkError(errors.New("the listing is cut short with no way to go on; the store must support ListObjectsV2"))
		}
	}
	for _, listed := range out.Contents {
		key := aws.ToString(listed.Key)
		if out.EncodingType == types.EncodingTypeUrl {
			if key, err = url.QueryUnescape(key); err != nil {
				return page{}, networkError(err)
			}
		}
		p.objects = append(p.objects, Object{Key: key, Size: aws.ToInt64(listed.Size), Version: unquote(listed.ETag)})
	}
	return p, nil
}

// unquote is needed as stores differ on whether an ETag is quoted in a listing.
func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// callS3 runs an operation, and moves once to the region in which the store says that the bucket is.
func callS3[In, Out any](
	ctx context.Context, s *s3Store, operation func(context.Context, In, ...func(*s3.Options)) (*Out, error), in In, send smithyhttp.ClientDoFunc,
	steps ...func(*middleware.Stack) error,
) (*Out, error) {
	var signer aws.CredentialsProvider
	if s.identity != nil {
		keys, err := s.identity.Retrieve(ctx)
		if err != nil {
			return nil, failure.New(moverapi.ReasonUnauthorized, "AWS credentials: %w", err)
		}
		s.client.redactor.Add(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken)
		signer = credentials.StaticCredentialsProvider{Value: keys}
	}
	for moved := false; ; moved = true {
		region := *s.region.Load()
		out, err := operation(ctx, in, func(o *s3.Options) {
			o.HTTPClient, o.Credentials, o.Region = send, signer, region
			o.APIOptions = append(o.APIOptions, steps...)
			if o.BaseEndpoint != nil {
				// Another store's region only goes into the signature, and need not be a name that the SDK accepts.
				o.Region = defaultRegion
				s3.WithSigV4SigningRegion(region)(o)
			}
		})
		if err == nil {
			return out, nil
		}
		sent, ok := errors.AsType[*smithyhttp.RequestSendError](err)
		if !ok {
			return nil, networkError(err)
		}
		refused, _ := errors.AsType[refusal](sent.Err)
		actual := cmp.Or(refused.region, region)
		if moved || actual == region || !regionName.MatchString(actual) {
			return nil, sent.Err
		}
		s.region.Store(&actual)
	}
}
