package main

import (
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/policy/chain"
	"kubestow.io/kubestow/internal/protocol/filelist"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
	"kubestow.io/kubestow/test/peers"
)

// twoCopies gives a Dataset of three shards whose origin is gone.
func twoCopies(t *testing.T) (*dataset, []*peers.Node, chain.Facts) {
	d := newDataset(t, startOrigin(t), "model").withPatience()
	d.putShards(3, mib)
	nodes := d.nodes(2)
	d.copyOn(chain.Facts{}, nodes...)
	d.Spec.ExpectDigest = d.finish(nodes...)[0].ContentDigest
	d.origin.Inject(origin.Fault{Status: http.StatusGone})
	return d, nodes, chain.Facts{List: nodes[0].List, Digest: d.Spec.ExpectDigest}
}

func TestPeersGoRoundARottenCopy(t *testing.T) {
	t.Parallel()
	d, copies, facts := twoCopies(t)
	flipByte(t, filepath.Join(copies[0].Data(), "shards/01"))
	facts.Servers = peers.Members(d.serve(copies[0]), d.serve(copies[1]))
	late := d.nodes(3)
	d.copyOn(facts, late...)
	wantSources(t, d.finish(late...)[0], moverapi.Sources{Peers: 4 * mib})
}

// Before any copy is published, a peer whose list agrees with its wrong bytes is found out only at the end.
func TestPeersAreOverruledByTheFirstMover(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "model").withPatience()
	d.putShards(3, mib)
	altered, _ := d.firstCopy()
	d.Spec.ExpectDigest = ""
	flipByte(t, filepath.Join(altered.Data(), "shards/01"))
	relist(t, altered, "")

	lift := d.origin.Inject(origin.Fault{Key: "model/shards/02", Stall: true, After: 1000})
	nodes, wrong := d.nodes(2), d.serve(altered)
	must(t, d.Assign(chain.Facts{Movers: peers.Members(nodes[0], wrong, nodes[1])}))
	must(t, nodes[0].Copy())
	must(t, nodes[1].Copy())
	d.until("the wrong copy is fetched", func() bool { return wrong.Link.Sent() > 3*mib })
	lift()
	wantSources(t, d.finish(nodes...)[1], moverapi.Sources{Peers: 4 * mib})
}

func TestPeersAreNotBelievedOnceTheFirstMoverIsGone(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "model").withPatience()
	d.putShards(3, mib)
	altered, _ := d.firstCopy()
	d.Spec.ExpectDigest = ""
	flipByte(t, filepath.Join(altered.Data(), "shards/01"))
	relist(t, altered, "")

	nodes, wrong := d.nodes(2), d.serve(altered)
	must(t, d.Assign(chain.Facts{Movers: peers.Members(nodes[0], wrong, nodes[1])}))
	must(t, nodes[1].Copy())
	d.until("the wrong copy is fetched", func() bool { return wrong.Link.Sent() > 3*mib })
	must(t, d.Assign(chain.Facts{Movers: peers.Members(nodes[1])}))
	d.finish(nodes[1])
}

func TestPeersForgetAListThatCannotBeFollowed(t *testing.T) {
	t.Parallel()
	d := newDataset(t, startOrigin(t), "model").withPatience()
	d.putShards(3, mib)
	altered, _ := d.firstCopy()
	relist(t, altered, "absent")

	n := d.nodes(1)[0]
	must(t, d.Assign(chain.Facts{Movers: peers.Members(d.serve(altered), n)}))
	must(t, n.Copy())
	_ = n.Wait(t.Context())
	// For a disk that cannot be written, the controller would delete a copy that is being repaired.
	if got, err := n.Result(); got.Reason != moverapi.ReasonNetwork {
		t.Errorf("got %+v, %v", got, err)
	}
	d.copyOn(chain.Facts{}, n)
	d.finish(n)
}

// relist gives a published copy's list the sums that its files have now, and calls each a hard link to target, if that is set.
func relist(t *testing.T, n *peers.Node, target string) {
	name := filepath.Join(n.Dir, "list")
	old, err := os.ReadFile(name)
	must(t, err)
	var list strings.Builder
	w := filelist.NewWriter(&list)
	for e, err := range filelist.NewReader(strings.NewReader(string(old))).All() {
		must(t, err)
		e.Sum, e.Target = sumOfFile(t, filepath.Join(n.Data(), e.Path)), target
		must(t, w.Write(e))
	}
	must(t, w.Close())
	must(t, os.WriteFile(name, []byte(list.String()), 0o644))
}

func TestPeersServeOnlyTheirOwnDatasetAndCopy(t *testing.T) {
	t.Parallel()
	d, copies, facts := twoCopies(t)
	// What a symlink in a damaged copy leads to is not part of it.
	outside, inside := filepath.Join(copies[0].Dir, "outside"), filepath.Join(copies[0].Data(), "shards/00")
	must(t, os.Rename(inside, outside))
	must(t, os.Symlink(outside, inside))
	server := d.serve(copies[0])
	facts.Servers = peers.Members(server)

	keyless := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	if response, err := keyless.Get("https://" + server.Link.Address() + "/v1/list"); err == nil {
		t.Errorf("a client with no key got %s, %v", response.Status, response.Body.Close())
	}
	other := newDataset(t, d.origin, "model")
	d.Spec.IdleTimeout = other.Spec.IdleTimeout
	for owner, problem := range map[*dataset]string{other: "this Dataset's key", d: "EOF"} {
		n := owner.nodes(1)[0]
		owner.copyOn(facts, n)
		_ = n.Wait(t.Context())
		if got, _ := n.Result(); got.Succeeded || got.Sources.Peers > 0 || !strings.Contains(got.PeerProblem, problem) {
			t.Errorf("got %+v, want a problem with %q", got, problem)
		}
	}
}
