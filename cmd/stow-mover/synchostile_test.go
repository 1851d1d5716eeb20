package main

import (
	"bytes"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/mover/sync/link"
	"kubestow.io/kubestow/internal/mover/sync/rsync"
	listed "kubestow.io/kubestow/internal/mover/sync/tree"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// deaf keeps a real rsync from hearing that the receiver excludes its state.
type deaf struct{ net.Conn }

func (d deaf) Read(p []byte) (int, error) {
	n, err := d.Conn.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte(moverapi.StateDir), []byte(strings.ToUpper(moverapi.StateDir))))
	return n, err
}

// lie plays a sender that has the right certificate, lists what it likes, and
// has rsync send the source whatever it has listed. It returns nil if it is thrown out.
func (r *rig) lie(entries ...listed.Entry) *link.Outcome {
	r.Helper()
	r.eventually(func() string { return unless(r.receiverAddress.Load() != nil, "the receiver does not listen") })
	program, err := rsync.Find(r.Context())
	must(r.T, err)
	session, err := link.Credentials{Dir: r.send.TLSDir, PeerName: serverName}.Dial(r.Context(), r.send.Target, func(int) {})
	must(r.T, err)
	defer session.Close(net.ErrClosed)
	go func() {
		if stream, purpose, err := session.Accept(); err == nil {
			_ = program.Serve(session.Context, deaf{stream}, r.src, *purpose.Rsync, nil)
		}
	}()
	listing := listed.Entry{Kind: listed.Directory, Whole: true}.Append(nil)
	for _, e := range entries {
		listing = e.Append(listing)
	}
	must(r.T, session.Send(link.Message{Hello: &link.Hello{Version: link.Version, Run: "liar"}}))
	must(r.T, session.Send(link.Message{Offer: &link.Offer{}}))
	for m := range session.Messages {
		if m.Begin != nil {
			for _, reply := range []link.Message{{Listing: &link.Listing{Full: true, SourceID: "x"}}, {Entries: listing}, {End: &link.End{}}} {
				_ = session.Send(reply)
			}
		}
		if m.Outcome != nil {
			return m.Outcome
		}
	}
	return nil
}

func TestReceiverRefusesListingsThatLeaveTheTree(t *testing.T) {
	r := newRig(t)
	r.receive.Deletion.Mirror = true
	r.put(r.dst+"/a", "kept")
	r.put(r.dir+"/outside/a", "kept")
	must(t, os.Symlink("../outside", r.dst+"/link"))
	receiver := r.startReceiver()
	dir := func(name string) listed.Entry {
		return listed.Entry{Depth: 1, Name: name, Kind: listed.Directory, Whole: true}
	}
	for name, entries := range map[string][]listed.Entry{
		"the parent":      {dir("..")},
		"a path":          {dir("../outside")},
		"the state":       {dir(moverapi.StateDir)},
		"under a symlink": {{Depth: 1, Name: "link", Kind: listed.Other}, {Depth: 2, Name: "a"}},
		"twice":           {dir("b"), dir("b")},
		"a second root":   {{Kind: listed.Directory}},
	} {
		if outcome := r.lie(entries...); outcome != nil {
			t.Errorf("%s: the listing was taken: %+v", name, outcome)
		}
	}
	receiver.until("the complaint", fails(moverapi.ReasonIncompatiblePeer))
	r.arrives("a", "kept")
	r.arrives("link/a", "kept")
	r.lie(listed.Entry{Depth: 1, Name: "a", Kind: listed.Regular}, dir("link"))
	r.arrives("../outside/a", "kept")
}

func TestRsyncCannotDoWhatTheListingHid(t *testing.T) {
	r := newRig(t)
	r.receive.Deletion.Retain = true
	r.put(r.dst+"/tree/a", "kept")
	r.put(r.dst+"/other", "kept")
	r.put(r.dir+"/outside/a", "kept")
	must(t, os.Symlink("../outside", r.dst+"/out"))
	must(t, os.Symlink(".kubestow/sync", r.dst+"/state"))
	outside := describeTree(r.dir + "/outside")
	r.startReceiver()

	for _, name := range []string{"tree", "out/a", "state/planted"} {
		r.put(r.src+"/"+name, "the sender's")
	}
	r.lie()
	r.arrives("out/a", "the sender's")
	r.put(r.src+"/.kubestow/sync/planted", "the sender's")
	if outcome := r.lie(); outcome == nil || outcome.Problem == nil {
		t.Errorf("a transfer into the state gave %+v", outcome)
	}

	r.arrives("tree/a", "kept")
	r.arrives("other", "kept")
	if _, err := os.Lstat(r.dst + "/.kubestow/sync/planted"); err == nil {
		t.Error("the sender has written among the state")
	}
	if diff := cmp.Diff(outside, describeTree(r.dir+"/outside")); diff != "" {
		t.Errorf("the sender has reached outside:\n%s", diff)
	}
}
