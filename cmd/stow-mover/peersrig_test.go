package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/policy/chain"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
	"kubestow.io/kubestow/test/peers"
)

// dataset is a Dataset's movers, with what a test knows of their source.
type dataset struct {
	*testing.T
	*peers.Dataset
	origin *origin.Server
	// want is what describeCopy gives for a right copy.
	want map[string]string
}

// newDataset copies the prefix NAME/ of a server. Its movers leave peers that fail after two seconds.
func newDataset(t *testing.T, server *origin.Server, name string) *dataset {
	rig, err := peers.New(binary, t.TempDir(), moverapi.ImportSpec{
		URL: "s3://" + origin.Bucket + "/" + name + "/", S3: moverapi.S3Options{Endpoint: server.URL}, IdleTimeout: 4 * time.Second,
	})
	must(t, err)
	t.Cleanup(rig.Close)
	return &dataset{T: t, Dataset: rig, origin: server, want: map[string]string{}}
}

// withPatience is for a test in which no mover may go to the origin, however busy the machine is.
func (d *dataset) withPatience() *dataset {
	d.Spec.IdleTimeout = 0
	return d
}

func (d *dataset) put(name string, object origin.Object) {
	d.origin.Put(strings.TrimPrefix(d.Spec.URL, "s3://"+origin.Bucket+"/")+name, object)
	d.want[name] = object.Checksum()
}

func (d *dataset) putShards(count int, size int64) {
	for i := range count {
		d.put(fmt.Sprintf("shards/%02d", i), origin.Generated(uint64(i+1), size))
	}
}

func (d *dataset) nodes(count int) (nodes []*peers.Node) {
	for range count {
		n, err := d.AddNode()
		must(d.T, err)
		nodes = append(nodes, n)
		d.Cleanup(func() {
			if d.Failed() {
				d.Logf("The mover on %s said:\n%s", n.Name, n.Log())
			}
		})
	}
	return nodes
}

// copyOn starts movers in one chain.
func (d *dataset) copyOn(facts chain.Facts, nodes ...*peers.Node) {
	facts.Movers = peers.Members(nodes...)
	must(d.T, d.Assign(facts))
	for _, n := range nodes {
		must(d.T, n.Copy())
	}
}

// finish waits for the movers, publishes their copies and checks them.
func (d *dataset) finish(nodes ...*peers.Node) (results []moverapi.Result) {
	d.Helper()
	ctx, cancel := context.WithTimeout(d.Context(), 2*time.Minute)
	defer cancel()
	for _, n := range nodes {
		must(d.T, n.Wait(ctx))
		result, err := n.Result()
		must(d.T, err)
		must(d.T, n.Publish())
		if diff := cmp.Diff(d.want, describeCopy(d.T, n.Data())); diff != "" {
			d.Fatalf("%s (-want +got):\n%s", n.Name, diff)
		}
		results = append(results, result)
	}
	return results
}

// firstCopy makes one from the origin, and returns what the controller then pins.
func (d *dataset) firstCopy() (*peers.Node, chain.Facts) {
	d.Helper()
	n := d.nodes(1)[0]
	d.copyOn(chain.Facts{}, n)
	d.Spec.ExpectDigest = d.finish(n)[0].ContentDigest
	return n, chain.Facts{List: n.List, Digest: d.Spec.ExpectDigest}
}

// serve starts a server with this Dataset's key.
func (d *dataset) serve(published *peers.Node) *peers.Node {
	n := d.nodes(1)[0]
	must(d.T, n.Serve(published))
	d.until("the server listens", func() bool { return strings.Contains(n.Log(), "Serving") })
	return n
}

func (d *dataset) until(what string, condition func() bool) {
	d.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); <-time.After(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("timed out until %s", what)
		}
	}
}

// describeCopy has each file's checksum, each symlink's target, and each empty directory.
func describeCopy(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		switch full := filepath.Join(dir, name); entry.Type() {
		case fs.ModeDir:
			if entries, _ := os.ReadDir(full); len(entries) == 0 {
				found[name] = "empty"
			}
		case fs.ModeSymlink:
			found[name], err = os.Readlink(full)
		default:
			data, err := os.ReadFile(full)
			must(t, err)
			info, err := entry.Info()
			must(t, err)
			if found[name] = fmt.Sprintf("sha256:%x", sha256.Sum256(data)); info.Mode()&0o100 != 0 {
				found[name] += " executable"
			}
		}
		return err
	}))
	return found
}

func flipByte(t *testing.T, name string) {
	data, err := os.ReadFile(name)
	must(t, err)
	data[len(data)/2] ^= 1
	must(t, os.WriteFile(name, data, 0o644))
}

func wantSources(t *testing.T, got moverapi.Result, want moverapi.Sources) {
	t.Helper()
	if got.Sources != want {
		t.Errorf("the bytes came from %+v, want %+v", got.Sources, want)
	}
}

func sumOfFile(t *testing.T, name string) [sha256.Size]byte {
	data, err := os.ReadFile(name)
	must(t, err)
	return sha256.Sum256(data)
}
