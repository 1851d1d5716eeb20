package origin

import (
	"cmp"
	"encoding/hex"
	"encoding/xml"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxKeys = 1000

type listing struct {
	XMLName               xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ ListBucketResult"`
	Name, Prefix          string
	EncodingType          string `xml:",omitempty"`
	KeyCount, MaxKeys     int
	IsTruncated           bool
	NextMarker            string `xml:",omitempty"`
	NextContinuationToken string `xml:",omitempty"`
	Contents              []listedObject
	CommonPrefixes        []listedPrefix
}

type listedObject struct {
	Key, ETag    string
	Size         int64
	LastModified time.Time
}

type listedPrefix struct{ Prefix string }

// list answers both versions of ListObjects.
func (s *Server) list(w http.ResponseWriter, query url.Values) {
	token, err := hex.DecodeString(query.Get("continuation-token"))
	if err != nil {
		refuseS3(w, http.StatusBadRequest)
		return
	}
	after := cmp.Or(string(token), query.Get("start-after"), query.Get("marker"))
	prefix, delimiter := query.Get("prefix"), query.Get("delimiter")
	page := listing{Name: Bucket, MaxKeys: maxKeys, EncodingType: query.Get("encoding-type")}
	if n, err := strconv.Atoi(query.Get("max-keys")); err == nil && n >= 0 {
		page.MaxKeys = min(n, maxKeys)
	}
	encode := func(name string) string { return name }
	if page.EncodingType == "url" {
		encode = url.QueryEscape
	}
	page.Prefix = encode(prefix)

	s.mu.Lock()
	if s.sortedKeys == nil {
		s.sortedKeys = slices.Sorted(maps.Keys(s.objects))
	}
	start, _ := slices.BinarySearch(s.sortedKeys, max(prefix, after))
	for _, name := range s.sortedKeys[start:] {
		rest, ok := strings.CutPrefix(name, prefix)
		if !ok {
			break
		}
		directory, _, nested := strings.Cut(rest, delimiter)
		if nested = nested && delimiter != ""; nested {
			name = prefix + directory + delimiter
		}
		if name <= after {
			continue
		}
		if page.KeyCount == page.MaxKeys {
			page.IsTruncated, page.NextMarker, page.NextContinuationToken = true, encode(after), hex.EncodeToString([]byte(after))
			break
		}
		if nested {
			page.CommonPrefixes = append(page.CommonPrefixes, listedPrefix{encode(name)})
		} else {
			object := s.objects[name]
			page.Contents = append(page.Contents, listedObject{encode(name), object.etag, object.size, object.modified})
		}
		page.KeyCount, after = page.KeyCount+1, name
	}
	s.mu.Unlock()

	w.Header().Set("Content-Type", "application/xml")
	_ = xml.NewEncoder(w).Encode(page) // The client has gone.
}

var s3Codes = map[int]string{
	http.StatusBadRequest:         "InvalidArgument",
	http.StatusForbidden:          "AccessDenied",
	http.StatusNotFound:           "NoSuchKey",
	http.StatusMethodNotAllowed:   "MethodNotAllowed",
	http.StatusServiceUnavailable: "SlowDown",
}

func refuseS3(w http.ResponseWriter, status int) {
	type Error struct{ Code, Message string }
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).Encode(Error{cmp.Or(s3Codes[status], "InternalError"), http.StatusText(status)}) // The client has gone.
}
