package source

import (
	"context"
	"net/http"
	"strings"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// askForChecksums goes round the SDK's own option, with which it would hash each response as well.
var askForChecksums = smithyhttp.SetHeaderValue("X-Amz-Checksum-Mode", "ENABLED")

// digestOf takes an object's digest from the response that has its start. A
// checksum that comes with a range may be that of a part, so it takes another request.
func (s *s3Store) digestOf(ctx context.Context, p part, h http.Header) string {
	switch {
	case !s.verifies || p.start > 0:
		return ""
	case !p.Ranged:
		return s3Digest(h)
	case md5OfETag(h) != "":
		return md5OfETag(h)
	}
	out, err := callS3(ctx, s, s.api.HeadObject, &s3.HeadObjectInput{Bucket: &s.bucket, Key: &p.Key}, s.client.sendForPage, askForChecksums)
	// A store that will not say is like one that has no checksums.
	if err != nil || unquote(out.ETag) != p.Version {
		return ""
	}
	return s3Digest(awsmiddleware.GetRawResponse(out.ResultMetadata).(*smithyhttp.Response).Header)
}

// s3Digest takes the headers of a whole object, and prefers the digest that costs least to check.
func s3Digest(h http.Header) string {
	// The checksum of a multipart upload is one of its parts' checksums, unless it is said not to be.
	kind := h.Get("X-Amz-Checksum-Type")
	if kind == "FULL_OBJECT" || kind == "" && !strings.Contains(h.Get("ETag"), "-") {
		for _, algorithm := range []string{"sha256", "crc32c", "crc32", "crc64nvme", "sha1"} {
			if digest := base64Digest(algorithm, h.Get("X-Amz-Checksum-"+algorithm)); digest != "" {
				return digest
			}
		}
	}
	return md5OfETag(h)
}

// md5OfETag is empty for a multipart upload, for any key but the store's own, and in a directory bucket.
func md5OfETag(h http.Header) string {
	etag, encryption := strings.Trim(h.Get("ETag"), `"`), h.Get("X-Amz-Server-Side-Encryption")
	if !isHex(etag, md5Digits) || encryption != "" && encryption != "AES256" || h.Get("X-Amz-Server-Side-Encryption-Customer-Algorithm") != "" ||
		strings.HasPrefix(h.Get("X-Amz-Storage-Class"), "EXPRESS") {
		return ""
	}
	return "md5:" + etag
}
