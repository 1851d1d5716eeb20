package importer

import (
	"context"
	"crypto/sha256"

	"kubestow.io/kubestow/internal/mover/importer/journal"
	"kubestow.io/kubestow/internal/mover/importer/pipeline"
)

const (
	// shardBytes is the least size of a file that is worth a connection of its own.
	shardBytes = 16 << 20
	// maxOpenShards keeps their positions within the journal's slot.
	maxOpenShards = 16
)

// copyShards comes before the ordered copy, if a plan has so many large files that
// each can have a connection and a hash of its own. It takes them in the plan's
// order, so their progress is one index and the positions of those that are open.
// The ordered copy then completes whatever is left.
func (t *treeCopy) copyShards(ctx context.Context, pending int) error {
	connections := min(t.connections, maxOpenShards)
	fewest := max(connections/2, 2)
	if min(pending, connections) < fewest {
		return nil
	}
	plan, err := readPlan(t.im.work.dir, t.progress)
	if err != nil {
		return err
	}
	defer plan.close()
	t.progress.Shards.Open = map[int64]journal.Position{}
	open := map[int64]*treeFile{}
	defer func() {
		for _, f := range open {
			// All that counts has been flushed.
			_ = f.close()
		}
	}()
	p := &pipeline.Pipeline{Source: t.im.source, Connections: connections, Received: &t.im.bytesDone, Checkpoint: t.checkpoint}
	return p.RunTransfers(ctx, fewest, func() (*pipeline.Transfer, error) {
		for plan.current != nil && !plan.current.isPendingShard() {
			if err := plan.next(); err != nil {
				return nil, err
			}
		}
		if plan.current == nil {
			return nil, nil
		}
		transfer := t.transferOf(plan.current, plan.index-1, open)
		return transfer, plan.next()
	})
}

func (t *treeCopy) transferOf(e *entry, index int64, open map[int64]*treeFile) *pipeline.Transfer {
	f, shards := t.fileOf(e), &t.progress.Shards
	shards.Next, shards.Open[index], open[index] = index+1, e.At, f
	return &pipeline.Transfer{
		Object: f.object(), Offset: e.At.Offset, Write: f.append,
		Wrote: func() error {
			shards.Open[index] = f.digester.position()
			return nil
		},
		Done: func() error {
			if err := f.finish(); err != nil {
				return err
			}
			delete(shards.Open, index)
			delete(open, index)
			_, err := t.sumsFile.WriteAt(e.Sum, index*sha256.Size)
			return err
		},
	}
}
