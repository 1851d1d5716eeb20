package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/policy/chain"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
	"kubestow.io/kubestow/test/peers"
)

func TestPeersFeedEachOtherWhileTheOriginIsRead(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "model").withPatience()
	// The small files fill more than one block of the plan.
	const small = 1100
	for i := range small {
		d.put(fmt.Sprintf("a/%d/%d", i%7, i), origin.Generated(uint64(100+i), 10))
	}
	d.put("empty", origin.Bytes(nil))
	d.origin.Put("model/folder/", origin.Bytes(nil))
	d.want["folder"] = "empty"
	d.putShards(3, 3*mib)
	lift := d.origin.Inject(origin.Fault{Key: "model/shards/02", Stall: true, After: 1000})
	nodes := d.nodes(4)
	d.copyOn(chain.Facts{}, nodes...)
	// A mover passes over a peer that lags, so it is not known whose link carries the two whole shards.
	d.until("the other three have what the first has", func() bool {
		var sent int64
		for _, n := range nodes {
			sent += n.Link.Sent()
		}
		return sent > 3*6*mib
	})
	lift()

	results, size := d.finish(nodes...), int64(9*mib+10*small)
	for i, result := range results[1:] {
		if result.ContentDigest != results[0].ContentDigest || nodes[i+1].List != nodes[0].List || result.Sources.Origin != 0 || result.Bytes != size {
			t.Errorf("%s has %+v, and the first %+v", nodes[i+1].Name, result, results[0])
		}
	}
	if got := d.origin.BytesServed(); got > size*11/10 {
		t.Errorf("the origin served %d bytes of %d", got, size)
	}
	alone := []string{"import", d.Spec.URL, t.TempDir(), "--s3-endpoint", d.origin.URL}
	start(t, nil, alone...).wantExit(0, results[0].ContentDigest)
}

func TestPeersShareOneObject(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "unused").withPatience()
	object := origin.Generated(1, 5*mib)
	d.Spec.URL, d.want["model.gguf"] = d.origin.Put("model.gguf", object), object.Checksum()
	nodes := d.nodes(2)
	d.copyOn(chain.Facts{}, nodes...)
	results := d.finish(nodes...)
	wantSources(t, results[1], moverapi.Sources{Peers: 5 * mib})
	if results[1].ContentDigest != object.Checksum() {
		t.Errorf("got %+v", results[1])
	}
}

func TestPeersPublishNothingWithTheWrongChecksum(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "unused")
	d.Spec.URL, d.Spec.Checksum = d.origin.Put("file", origin.Generated(1, mib)), "md5:"+strings.Repeat("0", 32)
	nodes := d.nodes(2)
	d.copyOn(chain.Facts{}, nodes...)
	for _, n := range nodes {
		_ = n.Wait(t.Context())
		result, _ := n.Result()
		if _, err := os.Stat(n.Staged()); err == nil || result.Reason != moverapi.ReasonChecksumMismatch || result.ObservedDigest == "" {
			t.Errorf("%s: %+v", n.Name, result)
		}
	}
}

func TestPeersTakeOverFromTheFirst(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "model")
	d.putShards(2, 4*mib)
	lift := d.origin.Inject(origin.Fault{Key: "model/shards/01", Stall: true, After: mib})
	nodes := d.nodes(3)
	d.copyOn(chain.Facts{}, nodes...)
	d.until("the second shard is begun", func() bool { return nodes[1].Link.Sent() > 4*mib+mib/2 })
	nodes[0].Kill()
	lift()
	d.until("the second mover reads the origin", func() bool { return strings.Contains(nodes[1].Log(), "Reading the origin") })
	must(t, d.Assign(chain.Facts{Movers: peers.Members(nodes[1:]...)}))

	results := d.finish(nodes[1:]...)
	if got := results[0]; got.Sources.Origin == 0 || got.Sources.Origin >= 4*mib || !strings.Contains(got.PeerProblem, nodes[0].Name) {
		t.Errorf("the second mover has %+v", got)
	}
	if got := results[1]; got.Sources.Origin != 0 {
		t.Errorf("the third mover has %+v", got)
	}
}

func TestPeersThatAreBlockedLeaveTheOrigin(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "model")
	d.putShards(1, mib)
	nodes := d.nodes(2)
	nodes[0].Link.Cut()
	d.copyOn(chain.Facts{}, nodes...)
	results := d.finish(nodes...)
	if results[0].PeerProblem != "" || !strings.Contains(results[1].PeerProblem, "does not answer") || results[1].Sources.Origin != mib {
		t.Errorf("got %+v", results)
	}
}

func TestPeersGoRoundOneThatIsSlow(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "model").withPatience()
	d.putShards(2, 8*mib)
	nodes := d.nodes(3)
	nodes[0].Link.SetRate(2 * mib)
	nodes[1].Link.SetRate(200 << 10)
	d.copyOn(chain.Facts{}, nodes...)
	d.until("the third mover turns to the first", func() bool { return strings.Contains(nodes[2].Log(), "peer on "+nodes[0].Name) })
	nodes[0].Link.SetRate(1 << 30)
	if got := d.finish(nodes...)[2]; got.Sources.Origin != 0 || nodes[1].Link.Sent() > 8*mib {
		t.Errorf("got %+v, with %d bytes over the slow link", got, nodes[1].Link.Sent())
	}
}

func TestPeersResumeAfterAKill(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "model").withPatience()
	d.putShards(2, 4*mib)
	lift := d.origin.Inject(origin.Fault{Key: "model/shards/01", Stall: true, After: 100_000})
	nodes := d.nodes(2)
	d.copyOn(chain.Facts{}, nodes...)
	for _, n := range nodes {
		d.until("a position is saved", func() bool {
			names, _ := filepath.Glob(filepath.Join(n.Dir, "staging", moverapi.StateDir, "work-*", "copy", "journal"))
			data, _ := os.ReadFile(strings.Join(names, ""))
			return bytes.Contains(data, []byte(`"done":1,"at":{"offset":`))
		})
	}
	nodes[1].Kill()
	nodes[0].Kill()
	lift()
	d.copyOn(chain.Facts{}, nodes...)
	for i, result := range d.finish(nodes...) {
		if got := result.Sources.Origin + result.Sources.Peers; got >= 4*mib {
			t.Errorf("%s fetched %d bytes again:\n%s", nodes[i].Name, got, nodes[i].Log())
		}
	}
}

func TestPeersTakeUpAnOrdinaryImport(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "unused")
	object, n := origin.Generated(1, mib), d.nodes(1)[0]
	d.Spec.URL, d.want["file"] = d.origin.Put("file", object), object.Checksum()
	alone := d.Spec
	alone.Peers, alone.Dir = moverapi.PeerOptions{}, filepath.Dir(n.Staged())
	lift := d.origin.Inject(origin.Fault{Stall: true, After: 100_000})
	first := start(t, nil, alone.Args()...)
	d.until("a position is saved", func() bool { return journalHas(alone.Dir, []byte(`"offset":100000,`)) })
	must(t, first.cmd.Process.Kill())
	<-first.ended
	lift()

	d.copyOn(chain.Facts{}, n)
	wantSources(t, d.finish(n)[0], moverapi.Sources{Origin: mib - 100_000})
}

func TestPeersFillALateNodeFromAnArchiveThatIsGone(t *testing.T) {
	t.Parallel()
	var archive bytes.Buffer
	w, content, modified := tar.NewWriter(&archive), []byte("#!/bin/sh\n"), time.Unix(1_600_000_000, 0)
	for _, h := range []tar.Header{
		{Name: "bin/run", Mode: 0o755, Size: int64(len(content)), ModTime: modified},
		{Name: "bin/same", Typeflag: tar.TypeLink, Linkname: "bin/run"},
		{Name: "bin-latest", Typeflag: tar.TypeSymlink, Linkname: "bin"},
		{Name: "cache/", Typeflag: tar.TypeDir, Mode: 0o755},
	} {
		must(t, w.WriteHeader(&h))
		_, err := w.Write(content[:h.Size])
		must(t, err)
	}
	must(t, w.Close())
	d := newDataset(t, startOrigin(t), "unused").withPatience()
	d.Spec.URL, d.Spec.Unpack = d.origin.Put("tools.tar", origin.Bytes(archive.Bytes())), true
	script := origin.Bytes(content).Checksum() + " executable"
	d.want = map[string]string{"bin/run": script, "bin/same": script, "bin-latest": "bin", "cache": "empty"}
	early := d.nodes(2)
	d.copyOn(chain.Facts{}, early...)
	results := d.finish(early...)
	wantSources(t, results[1], moverapi.Sources{Peers: int64(len(content))})

	d.origin.Inject(origin.Fault{Status: http.StatusGone})
	late, requests := d.nodes(2), d.origin.Requests()
	d.Spec.ExpectDigest = results[0].ContentDigest
	facts := chain.Facts{List: early[1].List, Digest: results[0].ContentDigest, Pending: true}
	d.copyOn(facts, late...)
	facts.Movers, facts.Servers, facts.Pending = peers.Members(late...), peers.Members(d.serve(early[1])), false
	must(t, d.Assign(facts))
	if got := d.finish(late...)[1]; got.ContentDigest != results[0].ContentDigest || d.origin.Requests() != requests {
		t.Errorf("got %+v, after %d requests to the origin", got, d.origin.Requests()-requests)
	}
	run, err := os.Stat(filepath.Join(late[1].Data(), "bin/run"))
	must(t, err)
	same, err := os.Stat(filepath.Join(late[1].Data(), "bin/same"))
	must(t, err)
	if !os.SameFile(run, same) || !run.ModTime().Equal(modified) {
		t.Errorf("the hard link or the time %s was lost", run.ModTime())
	}
}

func TestMeasuringAndATooSmallSizeDownloadNothing(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "model")
	d.putShards(5, mib)
	measure := []string{"import", d.Spec.URL, t.TempDir(), "--s3-endpoint", d.origin.URL, "--measure-only"}
	start(t, nil, measure...).wantExit(0, fmt.Sprintln(5*mib))
	d.Spec.MaxSize = 2 * mib
	n := d.nodes(1)[0]
	d.copyOn(chain.Facts{}, n)
	_ = n.Wait(t.Context())
	got, _ := n.Result()
	if got.Reason != moverapi.ReasonTooLarge || got.Size != 5*mib || !strings.Contains(got.Message, fmt.Sprint(5*mib)) || d.origin.BytesServed() > 0 {
		t.Errorf("got %+v, and %d bytes", got, d.origin.BytesServed())
	}
	measure[1] = d.origin.ObjectURL("model/shards/00")
	start(t, nil, measure...).wantExit(0, fmt.Sprintln(mib))
	start(t, nil, append(measure, "--unpack=auto")...).wantExit(0, "unknown")
}
