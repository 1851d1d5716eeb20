package main

import (
	"os"
	"path/filepath"
	"testing"

	"kubestow.io/kubestow/internal/policy/chain"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
	"kubestow.io/kubestow/test/peers"
)

// twoVersions differ in the content of one shard of four, and in the name of another.
func twoVersions(t *testing.T) (old *peers.Node, next *dataset) {
	server := startOrigin(t)
	first := newDataset(t, server, "v1")
	first.putShards(4, mib)
	old, _ = first.firstCopy()
	next = newDataset(t, server, "v2").withPatience()
	next.putShards(3, mib)
	next.put("shards/01", origin.Generated(99, mib))
	next.put("renamed", origin.Generated(4, mib))
	return old, next
}

func TestVersionsFetchAndStoreOnlyTheDifference(t *testing.T) {
	t.Parallel()
	old, d := twoVersions(t)
	nodes := d.nodes(3)
	must(t, nodes[0].AddBase(old))
	must(t, nodes[2].AddBase(old))
	d.copyOn(chain.Facts{}, nodes...)
	results := d.finish(nodes...)
	for i, want := range []moverapi.Sources{{Origin: mib, Base: 3 * mib}, {Peers: 4 * mib}, {Peers: mib, Base: 3 * mib}} {
		wantSources(t, results[i], want)
	}
	before, err := os.Stat(filepath.Join(old.Data(), "shards/03"))
	must(t, err)
	after, err := os.Stat(filepath.Join(nodes[2].Data(), "renamed"))
	must(t, err)
	if !os.SameFile(before, after) {
		t.Error("a shared file is stored twice")
	}
	first, err := old.Result()
	must(t, err)
	if got := first.Sample.Shared(results[0].Sample); got != 3*mib {
		t.Errorf("the samples share %d bytes", got)
	}
}

func TestVersionsTakeGoodFilesFromAnotherNode(t *testing.T) {
	t.Parallel()
	old, d := twoVersions(t)
	flipByte(t, filepath.Join(old.Data(), "shards/00"))
	bases, n := peers.Members(d.serve(old)), d.nodes(1)[0]
	bases[0].List = old.List
	d.copyOn(chain.Facts{Bases: bases}, n)
	wantSources(t, d.finish(n)[0], moverapi.Sources{Origin: 2 * mib, Peers: 3 * mib})
}

func TestVersionsTrustNeitherNameNorSize(t *testing.T) {
	t.Parallel()
	server := startOrigin(t)
	server.Inject(origin.Fault{NoValidators: true})
	first, next := newDataset(t, server, "unused"), newDataset(t, server, "unused")
	var old *peers.Node
	for seed, d := range []*dataset{first, next} {
		object, n := origin.Generated(uint64(seed), mib), d.nodes(1)[0]
		d.Spec.URL, d.want["latest"] = server.Put("latest", object), object.Checksum()
		if old != nil {
			must(t, n.AddBase(old))
		}
		d.copyOn(chain.Facts{}, n)
		wantSources(t, d.finish(n)[0], moverapi.Sources{Origin: mib})
		old = n
	}
}

func TestRepairFetchesOnlyWhatIsDamaged(t *testing.T) {
	t.Parallel()
	d, copies, facts := twoCopies(t)
	damaged, n := copies[0], d.nodes(1)[0]
	flipByte(t, filepath.Join(damaged.Data(), "shards/00"))
	must(t, os.Rename(filepath.Join(damaged.Data(), "shards/02"), filepath.Join(damaged.Data(), "extra")))
	must(t, n.AddBase(damaged))
	facts.Servers = peers.Members(d.serve(copies[1]))
	d.copyOn(facts, n)
	wantSources(t, d.finish(n)[0], moverapi.Sources{Peers: 2 * mib, Base: mib})
}
