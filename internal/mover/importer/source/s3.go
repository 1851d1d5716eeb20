package source

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const (
	regionHeader = "X-Amz-Bucket-Region"
	// emptyPayload is the SHA-256 of no bytes.
	emptyPayload = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
)

var (
	regionName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)
	// A bucket with a dot would not match a wildcard certificate.
	hostLabel = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$`)
)

type s3Store struct {
	client *http.Client
	bucket string
	// endpoint is nil for Amazon's own.
	endpoint  *url.URL
	pathStyle bool
	region    atomic.Pointer[string]
	// credentials is nil for anonymous requests.
	credentials aws.CredentialsProvider
	signer      *v4.Signer
	redactor    *Redactor
}

func newS3Store(ctx context.Context, client *http.Client, bucket string, o moverapi.S3Options, s secret, redactor *Redactor) (*s3Store, error) {
	o, credentials, err := resolveAWS(ctx, client, o, s)
	if err != nil {
		return nil, err
	}
	store := &s3Store{
		client: client, bucket: bucket, pathStyle: o.PathStyle, credentials: credentials, redactor: redactor,
		signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }),
	}
	region := cmp.Or(o.Region, "us-east-1")
	if !regionName.MatchString(region) {
		return nil, failure.New(moverapi.ReasonInvalidSpec, "%.70q is not a region", region)
	}
	store.region.Store(&region)
	if o.Endpoint != "" {
		if store.endpoint, err = url.Parse(o.Endpoint); err != nil || store.endpoint.Host == "" {
			return nil, failure.New(moverapi.ReasonInvalidSpec, "the S3 endpoint must be like https://s3.example")
		}
	}
	return store, nil
}

func (s *s3Store) url(region, key string, query url.Values) *url.URL {
	u := url.URL{Scheme: "https", Host: "s3." + region + ".amazonaws.com"}
	if s.endpoint != nil {
		u = url.URL{Scheme: s.endpoint.Scheme, Host: s.endpoint.Host, Path: strings.TrimSuffix(s.endpoint.Path, "/")}
	} else if strings.HasPrefix(region, "cn-") {
		u.Host += ".cn"
	}
	if host := u.Hostname(); s.pathStyle || host == "localhost" || net.ParseIP(host) != nil || !hostLabel.MatchString(s.bucket) {
		u.Path += "/" + s.bucket
	} else {
		u.Host = s.bucket + "." + u.Host
	}
	if key != "" || u.Path == "" {
		u.Path += "/" + key
	}
	u.RawPath = httpbinding.EscapePath(u.Path, false)
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return &u
}

// do moves once to the region in which the store says that the bucket is.
func (s *s3Store) do(ctx context.Context, key string, query url.Values, byteRange string) (*http.Response, error) {
	for moved := false; ; moved = true {
		region := *s.region.Load()
		req := newGet(ctx, s.url(region, key, query))
		if err := s.sign(req, region); err != nil {
			return nil, failure.New(moverapi.ReasonUnauthorized, "AWS credentials: %w", err)
		}
		resp, err := send(s.client, req, byteRange)
		if err != nil {
			return nil, err
		}
		actual := resp.Header.Get(regionHeader)
		if moved || resp.StatusCode < 300 || actual == region || !regionName.MatchString(actual) {
			return resp, nil
		}
		_ = resp.Body.Close()
		s.region.Store(&actual)
	}
}

func (s *s3Store) sign(req *http.Request, region string) error {
	if s.credentials == nil {
		return nil
	}
	keys, err := s.credentials.Retrieve(req.Context())
	if err != nil {
		return err
	}
	s.redactor.Add(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken)
	req.Header.Set("X-Amz-Content-Sha256", emptyPayload)
	return s.signer.SignHTTP(req.Context(), keys, req, emptyPayload, "s3", region, time.Now())
}

func (s *s3Store) get(ctx context.Context, key, byteRange string) (*http.Response, error) {
	return s.do(ctx, key, nil, byteRange)
}

// Stores differ on whether an ETag is quoted in a listing.
func (s *s3Store) version(h http.Header) string { return strings.Trim(h.Get("ETag"), `"`) }

func (s *s3Store) list(ctx context.Context, prefix, token string) (*http.Response, error) {
	// XML cannot carry every character that a key may have.
	query := url.Values{"list-type": {"2"}, "prefix": {prefix}, "encoding-type": {"url"}}
	if token != "" {
		query.Set("continuation-token", token)
	}
	return s.do(ctx, "", query, "")
}

func (s *s3Store) parsePage(r io.Reader) ([]Object, string, error) {
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		EncodingType          string
		IsTruncated           bool
		NextContinuationToken string
		Contents              []struct {
			Key, ETag string
			Size      int64
		}
	}
	if err := xml.NewDecoder(r).Decode(&page); err != nil {
		return nil, "", err
	}
	if !page.IsTruncated {
		page.NextContinuationToken = ""
	} else if page.NextContinuationToken == "" {
		return nil, "", errors.New("the listing is cut short with no way to go on; the store must support ListObjectsV2")
	}
	objects := make([]Object, len(page.Contents))
	for i, c := range page.Contents {
		objects[i] = Object{Key: c.Key, Size: c.Size, Version: strings.Trim(c.ETag, `"`)}
		if page.EncodingType == "url" {
			var err error
			if objects[i].Key, err = url.QueryUnescape(c.Key); err != nil {
				return nil, "", err
			}
		}
	}
	return objects, page.NextContinuationToken, nil
}
