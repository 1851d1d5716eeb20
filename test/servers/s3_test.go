//go:build servers

package servers

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/cluster/process"
)

const (
	s3KeyID  = "test-key-id"
	s3Secret = "test/secret+key"
)

// seaweed is SeaweedFS with the buckets "private" and "public".
type seaweed struct {
	endpoint string
	api      *s3.Client
}

func startSeaweed(t *testing.T) seaweed {
	dir := files{"s3.json": fmt.Sprintf(`{"identities": [
		{"name": "anonymous", "actions": ["Read:public", "List:public"]},
		{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, s3KeyID, s3Secret)}.write(t)
	port := freePort(t)
	args := []string{
		"server", "-dir=.", "-ip=" + loopback, "-ip.bind=" + loopback, "-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=40",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", fmt.Sprint("-s3.port=", port),
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, fmt.Sprintf("-%s=%d", flag, freePort(t)))
	}
	s := seaweed{endpoint: "http://" + startServer(t, dir, port, "weed", args...).address}
	s.api = s3.New(s3.Options{
		BaseEndpoint: &s.endpoint, Region: "us-east-1", UsePathStyle: true, HTTPClient: &http.Client{Transport: &http.Transport{}},
		Credentials: credentials.NewStaticCredentialsProvider(s3KeyID, s3Secret, ""),
	})
	for _, bucket := range []string{"private", "public"} {
		must(t, process.Poll(t.Context(), time.Minute, func(ctx context.Context) error {
			_, err := s.api.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket})
			return err
		}))
	}
	return s
}

func (s seaweed) put(t *testing.T, bucket, prefix string, objects files) files {
	t.Helper()
	for name, content := range objects {
		_, err := s.api.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: aws.String(prefix + name), Body: strings.NewReader(content)})
		must(t, err)
	}
	return objects
}

// putInParts gives the object an ETag that is not its MD5.
func (s seaweed) putInParts(t *testing.T, key, content string) {
	t.Helper()
	const partSize = 5 << 20
	upload, err := s.api.CreateMultipartUpload(t.Context(), &s3.CreateMultipartUploadInput{Bucket: aws.String("private"), Key: &key})
	must(t, err)
	var parts types.CompletedMultipartUpload
	for offset := 0; offset < len(content); offset += partSize {
		number := aws.Int32(int32(len(parts.Parts) + 1))
		part, err := s.api.UploadPart(t.Context(), &s3.UploadPartInput{
			Bucket: upload.Bucket, Key: &key, UploadId: upload.UploadId, PartNumber: number,
			Body: strings.NewReader(content[offset:min(offset+partSize, len(content))]),
		})
		must(t, err)
		parts.Parts = append(parts.Parts, types.CompletedPart{ETag: part.ETag, PartNumber: number})
	}
	_, err = s.api.CompleteMultipartUpload(t.Context(), &s3.CompleteMultipartUploadInput{
		Bucket: upload.Bucket, Key: &key, UploadId: upload.UploadId, MultipartUpload: &parts,
	})
	must(t, err)
}

func (s seaweed) importOf(url string) *importRun {
	return &importRun{
		url: url, flags: []string{"--s3-endpoint", s.endpoint},
		secret: files{moverapi.KeyAccessKeyID: s3KeyID, moverapi.KeySecretAccessKey: s3Secret},
	}
}

// oddNames have characters that URLs, signatures and XML each treat in their own way.
func oddNames() files {
	odd := files{}
	for _, name := range []string{"a b", "a+b", "100%", "a%20b", "why?", "#1", "x&y=z", "<tag>", "naïve/模型", "~(it's)*!,;:@$", "trailing "} {
		odd[name] = "the content of " + name
	}
	return odd
}

func TestS3(t *testing.T) {
	t.Parallel()
	s := startSeaweed(t)
	small := s.put(t, "private", "small/", files{"a": "first", "dir/b": "second", "empty": ""})
	s.put(t, "private", "smaller/", files{"c": "beside the prefix"})

	t.Run("a prefix and an object", func(t *testing.T) {
		s.importOf("s3://private/small/").run(t).wantFiles(small)
		s.importOf("s3://private/small/dir/b").run(t).wantFiles(files{"b": "second"})
		s.importOf("s3://private/small/empty").run(t).wantFiles(files{"empty": ""})
	})
	t.Run("credentials", func(t *testing.T) {
		wrong := s.importOf("s3://private/small/")
		wrong.secret[moverapi.KeySecretAccessKey] = "another-secret"
		wrong.run(t).wantFailure(moverapi.ReasonUnauthorized, "SignatureDoesNotMatch")
		anonymous := s.importOf("s3://private/small/")
		anonymous.secret = nil
		anonymous.run(t).wantFailure(moverapi.ReasonUnauthorized, "AccessDenied")
		anonymous.url = "s3://public/"
		open := s.put(t, "public", "", files{"open": "to all"})
		anonymous.run(t).wantFiles(open)
	})
	t.Run("what is missing", func(t *testing.T) {
		s.importOf("s3://private/nothing").run(t).wantFailure(moverapi.ReasonNotFound, "NoSuchKey")
		s.importOf("s3://private/nothing/").run(t).wantFailure(moverapi.ReasonNotFound)
		s.importOf("s3://nowhere/a/").run(t).wantFailure(moverapi.ReasonNotFound, "NoSuchBucket")
	})
	t.Run("odd keys", func(t *testing.T) {
		odd := s.put(t, "private", "odd +%/", oddNames())
		s.importOf("s3://private/odd +%/").run(t).wantFiles(odd)
		s.importOf("s3://private/odd +%/a%20b").run(t).wantFiles(files{"a%20b": odd["a%20b"]})
	})
	t.Run("several pages", func(t *testing.T) {
		many := files{}
		for i := range 1100 {
			many[fmt.Sprintf("%d/%d", i%7, i)] = fmt.Sprint(i)
		}
		s.put(t, "private", "many/", many)
		s.importOf("s3://private/many/").run(t).wantFiles(many)
	})
	t.Run("a multipart object resumes", func(t *testing.T) {
		large := files{"large": noise(t, 1, 48<<20+1)}
		s.putInParts(t, "parts/large", large["large"])
		for _, url := range []string{"s3://private/parts/large", "s3://private/parts/"} {
			again := s.importOf(url)
			again.interrupt(t)
			again.run(t).wantFiles(large).wantResumed()
		}
	})
}
