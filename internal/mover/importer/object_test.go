package importer

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha512"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/mover/importer/pipeline"
	"kubestow.io/kubestow/internal/mover/importer/unpack"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
)

func TestObjectsOfEverySize(t *testing.T) {
	for _, size := range []int64{0, 1, unpack.HeadBytes, unpack.HeadBytes + 1, pipeline.MinPieceBytes, 8*pipeline.MaxPieceBytes + 1, pipeline.WindowBytes + 3*mib + 7} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			f := newFixture(t)
			data := content(1, size)
			f.serve("dir/a b%.bin", data)
			if got := f.succeed(); got.Bytes != size || got.Files != 1 || got.ContentDigest != digestOf(data) {
				t.Errorf("got %+v", got)
			}
			f.contains(map[string]string{"a b%.bin": string(data)})
			if n := f.scratch(); n != 0 {
				t.Errorf("%d bytes of scratch are left", n)
			}
		})
	}
}

func TestEachChecksumSurvivesResumingAndCatchesWrongBytes(t *testing.T) {
	data := content(2, 3*mib)
	for _, checksum := range []string{
		strings.ToUpper(digestOf(data)), fmt.Sprintf("sha512:%x", sha512.Sum512(data)),
		fmt.Sprintf("sha1:%x", sha1.Sum(data)), fmt.Sprintf("md5:%x", md5.Sum(data)),
	} {
		t.Run(checksum[:6], func(t *testing.T) {
			f := newFixture(t)
			f.spec.Checksum = checksum
			f.serve("file", content(3, 3*mib))
			f.fail(moverapi.ReasonChecksumMismatch, strings.ToLower(checksum))
			f.contains(nil)
			if n := f.scratch(); n != 0 {
				t.Errorf("%d wrong bytes were kept", n)
			}
			f.serve("file", data)
			f.interruptObject(100_001)
			f.wantResumedAt(100_001)
			f.contains(map[string]string{"file": string(data)})
		})
	}
}

func TestBrokenResponseGoesOnFromItsOffset(t *testing.T) {
	for name, fault := range map[string]origin.Fault{
		"silent":  {Stall: true, After: 100_000, Times: 5},
		"dropped": {Drop: true, After: 10_000},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			data := content(4, 2*mib)
			f.serve("file", data)
			f.spec.IdleTimeout, f.spec.Connections = time.Second, 1
			f.origin.Inject(fault)
			f.origin.Inject(origin.Fault{Status: 503, Skip: 1, Times: 3})
			f.succeed()
			if !slices.ContainsFunc(f.origin.Log(), func(r origin.Request) bool {
				return strings.HasPrefix(r.Header.Get("Range"), fmt.Sprintf("bytes=%d-", fault.After))
			}) {
				t.Errorf("no request went on from byte %d", fault.After)
			}
			f.contains(map[string]string{"file": string(data)})
			if !strings.Contains(f.log.String(), "Retrying") {
				t.Errorf("the log tells of no retry: %s", &f.log)
			}
		})
	}
}

func TestSlowTransferIsNeverCut(t *testing.T) {
	f := newFixture(t)
	data := content(5, 60_000)
	f.serve("file", data)
	f.spec.IdleTimeout = time.Second
	f.origin.Inject(origin.Fault{BytesPerSecond: 20_000})
	f.succeed()
	f.contains(map[string]string{"file": string(data)})
	if n := f.origin.Requests(); n != 1 {
		t.Errorf("made %d requests, want one: %s", n, &f.log)
	}
}

func TestBandwidthLimitAppliesOverAllConnections(t *testing.T) {
	f := newFixture(t)
	f.serve("file", content(6, 2*mib))
	f.spec.BandwidthLimit = 2 * mib
	start := time.Now()
	f.succeed()
	if took := time.Since(start); took < 900*time.Millisecond {
		t.Errorf("a second's worth took %s", took)
	}
}

func TestStartsCleanWhenPartsCannotBeJoined(t *testing.T) {
	old, fresh := content(7, 3*mib), content(8, 3*mib)
	for name, c := range map[string]struct {
		fault    origin.Fault
		checksum string
	}{
		"object changed":                  {},
		"range ignored":                   {fault: origin.Fault{IgnoreRange: true}},
		"range ignored after the probe":   {fault: origin.Fault{IgnoreRange: true, Skip: 1}},
		"range ignored and dropped":       {fault: origin.Fault{IgnoreRange: true, Drop: true, After: mib, Times: 2}},
		"no validators":                   {fault: origin.Fault{NoValidators: true}},
		"no validators, with a checksum ": {fault: origin.Fault{NoValidators: true}, checksum: digestOf(fresh)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.spec.Checksum = c.checksum
			f.serve("file", old)
			if c.checksum != "" {
				f.origin.Inject(c.fault)
			}
			f.interruptObject(100_000)
			f.serve("file", fresh)
			f.origin.Inject(c.fault)
			f.succeed()
			f.contains(map[string]string{"file": string(fresh)})
		})
	}
}

func TestObjectReplacedDuringTheRun(t *testing.T) {
	f := newFixture(t)
	f.serve("file", content(9, 12*mib))
	f.spec.Connections = 1
	lift := f.origin.Inject(origin.Fault{Stall: true, Drop: true, After: mib, Times: 1})
	im, wait, _ := f.start()
	f.await("the first bytes", func() bool { return im.Progress().BytesDone == mib })
	fresh := content(10, 12*mib)
	f.serve("file", fresh)
	lift()
	if got := wait(); got.ContentDigest != digestOf(fresh) {
		t.Errorf("got %+v", got)
	}
	f.contains(map[string]string{"file": string(fresh)})
}

func TestOddServers(t *testing.T) {
	data := content(11, 12*mib)
	var requests atomic.Int64
	for name, handler := range map[string]http.HandlerFunc{
		"no length": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) },
		"a new ETag each time": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", fmt.Sprintf(`"%d"`, requests.Add(1)))
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
		},
		"short ranges": func(w http.ResponseWriter, r *http.Request) {
			var first, last int
			_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last)
			r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", first, min(last, first+50_000)))
			http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(data))
		},
		"parts with the status 200": func(w http.ResponseWriter, r *http.Request) {
			first, last := 0, len(data)-1
			_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last)
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, len(data)))
			_, _ = w.Write(data[first : last+1])
		},
		"the whole with the range echoed": func(w http.ResponseWriter, r *http.Request) {
			if span, ok := strings.CutPrefix(r.Header.Get("Range"), "bytes="); ok {
				w.Header().Set("Content-Range", fmt.Sprintf("bytes %s/%d", span, len(data)))
			}
			_, _ = w.Write(data)
		},
		"the whole as a chunked range": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"one"`)
			if span, ok := strings.CutPrefix(r.Header.Get("Range"), "bytes="); ok {
				w.Header().Set("Content-Range", fmt.Sprintf("bytes %s/%d", span, len(data)))
				w.WriteHeader(http.StatusPartialContent)
				_, _ = w.Write(data)
				return
			}
			w.Header().Set("Accept-Ranges", "bytes")
			w.Header().Set("Content-Length", fmt.Sprint(len(data)))
			// The further connections get ahead of this one.
			for piece := range slices.Chunk(data, len(data)/20) {
				_, _ = w.Write(piece)
				time.Sleep(20 * time.Millisecond)
			}
		},
		"stored with a content encoding": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(data)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.serveBy(handler)
			f.succeed()
			f.contains(map[string]string{"file": string(data)})
		})
	}
}

func TestZerosBecomeHoles(t *testing.T) {
	f := newFixture(t)
	data := make([]byte, 32*mib)
	copy(data[5*mib:], "in the middle")
	f.serve("disk", data)
	f.succeed()
	f.contains(map[string]string{"disk": string(data)})
	info, err := os.Stat(filepath.Join(f.spec.Dir, "disk"))
	f.must(err)
	if used := info.Sys().(*syscall.Stat_t).Blocks * 512; used > 16*mib {
		t.Errorf("the file takes %d bytes", used)
	}
}

func TestSizeLimit(t *testing.T) {
	t.Run("known size", func(t *testing.T) {
		f := newFixture(t)
		f.serve("file", content(12, mib))
		f.spec.MaxSize = mib - 1
		// The refusal waits for none of the content.
		lift := f.origin.Inject(origin.Fault{Stall: true, After: 1})
		f.fail(moverapi.ReasonTooLarge, "1048576", "1048575")
		lift()
		f.spec.MaxSize = mib
		f.succeed()
	})
	t.Run("endless body", func(t *testing.T) {
		f := newFixture(t)
		f.serveBy(func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(bytes.Repeat([]byte("x"), 4096))
			}
		})
		f.spec.MaxSize = mib
		f.fail(moverapi.ReasonTooLarge)
		if n := f.scratch(); n != 0 {
			t.Errorf("%d bytes are left", n)
		}
	})
	t.Run("scratch counts", func(t *testing.T) {
		f := newFixture(t)
		packed := gzipped(content(13, mib))
		f.serve("file.gz", packed)
		f.spec.Unpack, f.spec.MaxSize = true, int64(len(packed))+mib-1
		f.fail(moverapi.ReasonTooLarge)
		f.contains(nil)
		f.spec.MaxSize++
		if got := f.served(func() { f.succeed() }); got > unpack.HeadBytes {
			t.Errorf("fetched %d bytes again", got)
		}
	})
}

func TestKnownWrongVersionIsNotFetchedAgain(t *testing.T) {
	f := newFixture(t)
	good, bad := content(14, mib), content(15, mib)
	f.serve("file", bad)
	f.spec.Checksum = digestOf(good)
	first := f.fail(moverapi.ReasonChecksumMismatch)
	if first.ObservedDigest != digestOf(bad) || first.SourceVersion == "" {
		t.Fatalf("got %+v", first)
	}
	f.spec.RejectVersion = first.SourceVersion
	if got := f.served(func() { f.fail(moverapi.ReasonVersionRejected) }); got > unpack.HeadBytes {
		t.Errorf("fetched %d bytes", got)
	}

	f.spec.RejectVersion, f.spec.Init = "", true
	f.fail(moverapi.ReasonChecksumMismatch)
	f.fail(moverapi.ReasonChecksumMismatch)
	f.fail(moverapi.ReasonVersionRejected, digestOf(bad))

	f.spec.RejectVersion = first.SourceVersion
	f.serve("file", good)
	f.succeed()
}

func TestFailuresOfTheSource(t *testing.T) {
	for status, reason := range map[int]moverapi.Reason{
		404: moverapi.ReasonNotFound, 401: moverapi.ReasonUnauthorized, 403: moverapi.ReasonUnauthorized,
		400: moverapi.ReasonNetwork, 500: moverapi.ReasonNetwork,
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			f := newFixture(t)
			f.serve("file", []byte("x"))
			f.spec.URL = strings.Replace(f.spec.URL, "://", "://user:hunter2@", 1) + "?Signature=hunter3"
			lift := f.origin.Inject(origin.Fault{Status: status})
			result := f.fail(reason, fmt.Sprint(status), "/file")
			if text := string(result.Encode()) + f.log.String(); strings.Contains(text, "hunter") {
				t.Errorf("a secret is in %s", text)
			}
			f.contains(nil)
			lift()
			f.succeed()
		})
	}
}
