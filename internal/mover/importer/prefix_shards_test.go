package importer

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

// serveShards serves so many large files between two small ones. With four connections, two are enough to go side by side.
func (f *fixture) serveShards(count int) map[string]string {
	files := map[string]string{"a.json": "first", "z.json": "last"}
	for i := range count {
		files[fmt.Sprint("shard-", i)] = string(content(uint64(i), shardBytes+int64(i)))
	}
	f.serveTree(files)
	f.spec.Connections = 4
	return files
}

func TestShardsGoSideBySideAndEachResumes(t *testing.T) {
	for name, connections := range map[string]int{"side by side": 4, "in turn": 1} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			files := f.serveShards(3)
			lifts := []func(){
				f.origin.Inject(origin.Fault{Key: "set/shard-0", Stall: true, After: 1 * mib}),
				f.origin.Inject(origin.Fault{Key: "set/shard-2", Stall: true, After: 2 * mib}),
			}
			_, _, stop := f.start()
			f.await("one finished shard and two positions", func() bool {
				p := f.saved().Prefix
				return p != nil && len(p.Shards.Open) == 2 && p.Shards.Open[1].Offset == 1*mib && p.Shards.Open[3].Offset == 2*mib
			})
			stop()
			for _, lift := range lifts {
				lift()
			}

			var result moverapi.Result
			f.spec.Connections = connections
			if got, whole := f.asked(func() { result = f.succeed() }); got != 2*shardBytes+2-3*mib || len(whole) != 2 {
				t.Errorf("resuming asked for %d bytes and %v", got, whole)
			}
			if result.ContentDigest != manifestDigest(files) {
				t.Errorf("the digest is %s, want %s", result.ContentDigest, manifestDigest(files))
			}
			f.contains(files)
		})
	}
}

func TestShardThatIsRefusedOrChangedIsFetchedLater(t *testing.T) {
	f := newFixture(t)
	files := f.serveShards(5)
	f.origin.Inject(origin.Fault{Key: "set/shard-1", Status: http.StatusForbidden, Times: 1})
	lift := f.origin.Inject(origin.Fault{Key: "set/shard-0", Drop: true, Stall: true, After: mib, Times: 1})
	_, wait, _ := f.start()
	f.await("the last shard", func() bool {
		p := f.saved().Prefix
		return p != nil && p.Shards.Next == 6 && p.Shards.Open[1].Offset == mib
	})
	files["shard-0"] = string(content(9, shardBytes))
	f.serveTree(files)
	lift()
	if got := wait(); got.ContentDigest != manifestDigest(files) {
		t.Errorf("got %+v, want the digest %s", got, manifestDigest(files))
	}
	f.contains(files)
}

func TestLastShardIsFinishedInRanges(t *testing.T) {
	const size = 68 * mib
	f := newFixture(t)
	files := f.serveShards(1)
	files["shard-1"] = string(content(1, size))
	f.serveTree(files)
	liftShort := f.origin.Inject(origin.Fault{Key: "set/shard-0", Stall: true, After: mib, Times: 1})
	liftLong := f.origin.Inject(origin.Fault{Key: "set/shard-1", Stall: true, After: mib, Times: 1})
	awaitOpen := func(count int) {
		f.await(fmt.Sprint(count, " open shards"), func() bool {
			p := f.saved().Prefix
			return p != nil && len(p.Shards.Open) == count && p.Shards.Open[2].Offset == mib
		})
	}
	var result moverapi.Result
	ranges, whole := f.asked(func() {
		_, wait, _ := f.start()
		awaitOpen(2)
		liftShort()
		awaitOpen(1)
		liftLong()
		result = wait()
	})
	if ranges == 0 || ranges > size-mib || len(whole) != len(files) {
		t.Errorf("asked for %d bytes in ranges, and for %v", ranges, whole)
	}
	if result.ContentDigest != manifestDigest(files) {
		t.Errorf("got %+v, want the digest %s", result, manifestDigest(files))
	}
	f.contains(files)
}

func TestDamagedShardIsFetchedOnceMore(t *testing.T) {
	f := newHubFixture(t, "hf://org/model")
	f.spec.Connections = 4
	files := map[string]string{"a": string(content(1, shardBytes)), "b": string(content(2, shardBytes))}
	f.hub.Damage("org/model", f.push("org/model", "main", files), "b", origin.Generated(3, shardBytes))
	f.fail(moverapi.ReasonChecksumMismatch, "org/model/b")
	f.push("org/model", "main", files)
	f.succeed()
	f.contains(files)
}

// serveS3 has one object, set/file, with these headers. As in S3, checksums come only on request and with the whole.
func (f *fixture) serveS3(data *atomic.Pointer[string], etag string, headers map[string]string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("list-type") {
			_, _ = fmt.Fprintf(w, "<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>set/file</Key><Size>%d</Size><ETag>%s</ETag></Contents></ListBucketResult>", len(*data.Load()), etag)
			return
		}
		w.Header().Set("ETag", `"`+etag+`"`)
		for name, value := range headers {
			if !strings.HasPrefix(name, "checksum") || r.Header.Get("X-Amz-Checksum-Mode") == "ENABLED" && r.Header.Get("Range") == "" {
				w.Header().Set("X-Amz-"+name, value)
			}
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(*data.Load()))
	}))
	f.Cleanup(server.Close)
	f.spec.S3.Endpoint = server.URL
}

func TestObjectsAreCheckedAgainstS3(t *testing.T) {
	const check, opaque = "123456789", "0123456789abcdef0123456789abcdef"
	large := string(content(1, 5*mib))
	sum := sha256.Sum256([]byte(large))
	kms := func(more map[string]string) map[string]string {
		headers := map[string]string{"server-side-encryption": "aws:kms"}
		maps.Copy(headers, more)
		return headers
	}
	for name, c := range map[string]struct {
		data, etag string
		headers    map[string]string
		checked    bool
	}{
		"an MD5":          {check, fmt.Sprintf("%x", md5.Sum([]byte(check))), map[string]string{"server-side-encryption": "AES256"}, true},
		"a large MD5":     {large, fmt.Sprintf("%x", md5.Sum([]byte(large))), nil, true},
		"KMS":             {check, opaque, kms(nil), false},
		"parts":           {large, opaque + "-2", nil, false},
		"parts' checksum": {check, opaque + "-2", map[string]string{"checksum-crc32": "AAAAAA==", "checksum-type": "COMPOSITE"}, false},
		"a whole SHA-256": {large, opaque, kms(map[string]string{"checksum-sha256": base64.StdEncoding.EncodeToString(sum[:])}), true},
		// These are the CRCs' published check values.
		"CRC-32":      {check, opaque, kms(map[string]string{"checksum-crc32": "y/Q5Jg=="}), true},
		"CRC-32C":     {check, opaque, kms(map[string]string{"checksum-crc32c": "4waSgw=="}), true},
		"CRC-64/NVME": {check, opaque + "-2", map[string]string{"checksum-crc64nvme": "rosUhgp5mIg=", "checksum-type": "FULL_OBJECT"}, true},
	} {
		for _, url := range []string{"s3://bucket/set/", "s3://bucket/set/file"} {
			t.Run(name+" in "+url, func(t *testing.T) {
				f := newFixture(t)
				var data atomic.Pointer[string]
				f.serveS3(&data, c.etag, c.headers)
				if f.spec.URL = url; c.checked {
					data.Store(new("X" + c.data[1:]))
					f.fail(moverapi.ReasonChecksumMismatch, "set/file")
					f.contains(nil)
				}
				data.Store(&c.data)
				f.succeed()
				f.contains(map[string]string{"file": c.data})
			})
		}
	}
}
