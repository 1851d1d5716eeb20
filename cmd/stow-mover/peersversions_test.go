package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubestow.io/kubestow/internal/policy/chain"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/images"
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

// An artifact's files have digests beforehand. An image's are known only once it is unpacked.
func TestVersionsInARegistryStoreEachFileOnce(t *testing.T) {
	t.Parallel()
	server, registry := startOrigin(t), images.NewRegistry()
	address, err := server.ServeBeside(registry)
	must(t, err)
	registry.Put("one", images.Artifact(images.File("weights", "the same"), images.File("config", "one")))
	registry.Put("two", images.Image(images.Layer("weights=the same", "config=two")))
	var old *peers.Node
	for _, tag := range []string{"one", "two"} {
		d := newDataset(t, server, "unused").withPatience()
		d.Spec.URL, d.Spec.S3 = "oci://"+strings.TrimPrefix(address, "http://")+"/model:"+tag, moverapi.S3Options{}
		d.want = map[string]string{"weights": origin.Bytes([]byte("the same")).Checksum(), "config": origin.Bytes([]byte(tag)).Checksum()}
		nodes := d.nodes(2)
		if old != nil {
			must(t, errors.Join(nodes[0].AddBase(old), nodes[1].AddBase(old)))
		}
		d.copyOn(chain.Facts{}, nodes...)
		results := d.finish(nodes...)
		if old != nil {
			wantSources(t, results[0], moverapi.Sources{Origin: results[0].Sources.Origin, Base: 8})
			wantSources(t, results[1], moverapi.Sources{Peers: 3, Base: 8})
		}
		old = nodes[0]
	}
}
