package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kubestow.io/kubestow/internal/policy/chain"
	"kubestow.io/kubestow/internal/protocol/moverapi"
	"kubestow.io/kubestow/test/origin"
	"kubestow.io/kubestow/test/peers"
)

const (
	// linkRate lets two cores encrypt, hash and write for 24 movers at once.
	linkRate      = 5 * mebibyte
	datasetShards = 20
	shardBytes    = 8 * mebibyte
	datasetBytes  = datasetShards * shardBytes
	manyFiles     = 200_000
)

// A bucket is an origin behind a link, with the checksum of each object.
type bucket struct {
	*origin.Server
	link *peers.Link
	// rate caps that link and every mover's, or is zero.
	rate int64
	sums map[string]string
}

func withBucket(rate int64, measure func(context.Context, *run, *bucket) ([]figure, error)) func(context.Context, *run) ([]figure, error) {
	return func(ctx context.Context, r *run) ([]figure, error) {
		server, err := origin.Start(origin.Options{})
		if err != nil {
			return nil, err
		}
		defer server.Close()
		link, err := peers.NewLink(strings.TrimPrefix(server.URL, "http://"), rate)
		if err != nil {
			return nil, err
		}
		defer link.Close()
		return measure(ctx, r, &bucket{Server: server, link: link, rate: rate, sums: map[string]string{}})
	}
}

func (b *bucket) put(prefix string, index int, seed uint64, size int64) {
	key, object := fmt.Sprintf("%s/%03d/%d", prefix, index/1000, index), origin.Generated(seed, size)
	b.Put(key, object)
	b.sums[key] = object.Checksum()
}

func (b *bucket) putShards(prefix string) {
	for i := range datasetShards {
		b.put(prefix, i, uint64(i+1), shardBytes)
	}
}

// copies is what making some copies cost.
type copies struct {
	nodes       []*peers.Node
	dir         string
	elapsed     time.Duration
	originBytes int64
	// storedBytes is the most that any mover wrote, and peakBytes the most memory that any took.
	storedBytes, peakBytes int64
}

// copy makes so many copies of a prefix at once, each beside one of base if there are any, and checks each.
func (b *bucket) copy(ctx context.Context, r *run, prefix string, count int, base []*peers.Node) (c copies, err error) {
	c.dir = filepath.Join(r.dir, fmt.Sprintf("%s-%d", prefix, count))
	d, err := peers.New("bin/stow-mover", c.dir, moverapi.ImportSpec{
		URL: "s3://" + origin.Bucket + "/" + prefix + "/", S3: moverapi.S3Options{Endpoint: "http://" + b.link.Address()}, BandwidthLimit: b.rate,
	})
	if err != nil {
		return c, err
	}
	defer d.Close()
	for i := range count {
		n, err := d.AddNode()
		if err == nil && i < len(base) {
			err = n.AddBase(base[i])
		}
		if err != nil {
			return c, err
		}
		c.nodes = append(c.nodes, n)
	}
	began, served := time.Now(), b.BytesServed()
	err = d.Assign(chain.Facts{Movers: peers.Members(c.nodes...)})
	for _, n := range c.nodes {
		err = errors.Join(err, n.Copy())
	}
	if err == nil {
		err = c.await(ctx, d)
	}
	c.elapsed, c.originBytes = time.Since(began), b.BytesServed()-served
	for _, n := range c.nodes {
		if err != nil {
			return c, err
		}
		c.peakBytes, err = max(c.peakBytes, n.PeakBytes()), b.check(prefix, n.Data())
	}
	r.logf("%d copies of %s: %.1f s, %d MiB from the origin, %d MiB peak", count, prefix, c.elapsed.Seconds(), c.originBytes>>20, c.peakBytes>>20)
	return c, err
}

// await publishes each copy. Once the first is, it is pinned and served for the rest, as the controller would have it.
func (c *copies) await(ctx context.Context, d *peers.Dataset) error {
	for i, n := range c.nodes {
		if err := n.Wait(ctx); err != nil {
			return err
		}
		stored, err := peers.BytesUnder(filepath.Dir(n.Staged()))
		if err := errors.Join(err, n.Publish()); err != nil {
			return err
		}
		if c.storedBytes = max(c.storedBytes, stored); i > 0 {
			continue
		}
		result, resultErr := n.Result()
		server, err := d.AddNode()
		if err := errors.Join(resultErr, err); err != nil {
			return err
		}
		facts := chain.Facts{Movers: peers.Members(c.nodes[1:]...), Servers: peers.Members(server), List: n.List, Digest: result.ContentDigest}
		if err := errors.Join(server.Serve(n), d.Assign(facts)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bucket) check(prefix, dir string) error {
	for key, want := range b.sums {
		name, under := strings.CutPrefix(key, prefix+"/")
		if !under {
			continue
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		h := sha256.New()
		_, err = io.Copy(h, file)
		if err := errors.Join(err, file.Close()); err != nil || fmt.Sprintf("sha256:%x", h.Sum(nil)) != want {
			return errors.Join(fmt.Errorf("%s is not its source", file.Name()), err)
		}
	}
	return nil
}

func bytesFigure(name string, ours, peer int64) figure {
	return figure{name: name, ours: float64(ours) / mebibyte, peer: float64(peer) / mebibyte, unit: "MiB", target: &target{ratio: 1.1, ceiling: true}}
}

func datasetFanOut(ctx context.Context, r *run, b *bucket) ([]figure, error) {
	b.putShards("model")
	made := map[int]copies{}
	var peak int64
	for _, count := range []int{1, 6, 24} {
		c, err := b.copy(ctx, r, "model", count, nil)
		if err := errors.Join(err, os.RemoveAll(c.dir)); err != nil {
			return nil, err
		}
		made[count], peak = c, max(peak, c.peakBytes)
	}
	return []figure{
		bytesFigure("origin-6", made[6].originBytes, datasetBytes),
		bytesFigure("origin-24", made[24].originBytes, datasetBytes),
		{name: "time-24", ours: made[24].elapsed.Seconds(), peer: made[1].elapsed.Seconds(), unit: "s", target: &target{ratio: 2, ceiling: true}},
		memoryFigure("memory", peak),
	}, nil
}

func datasetVersion(ctx context.Context, r *run, b *bucket) ([]figure, error) {
	b.putShards("v1")
	b.putShards("v2")
	b.put("v2", datasetShards/2, 1000, shardBytes)
	first, err := b.copy(ctx, r, "v1", 3, nil)
	var next copies
	if err == nil {
		next, err = b.copy(ctx, r, "v2", 3, first.nodes)
	}
	figures := []figure{bytesFigure("origin", next.originBytes, shardBytes), bytesFigure("disk", next.storedBytes, shardBytes)}
	return figures, errors.Join(err, os.RemoveAll(first.dir), os.RemoveAll(next.dir))
}

// datasetMemory has no caps, so that every buffer fills.
func datasetMemory(ctx context.Context, r *run, b *bucket) (figures []figure, err error) {
	b.put("large", 0, 1, largeObject)
	for i := range manyFiles {
		b.put("small", i, uint64(i), 100)
	}
	for _, prefix := range []string{"large", "small"} {
		c, err := b.copy(ctx, r, prefix, 2, nil)
		if err := errors.Join(err, os.RemoveAll(c.dir)); err != nil {
			return nil, err
		}
		figures = append(figures, memoryFigure(prefix, c.peakBytes))
	}
	return figures, nil
}
